"""An ACP agent that asks about the commands in its prompt's first line, and runs none of them.

`, ` parts those that come one after another, and ` + ` those that come together. At `pause` it
waits for the file `go`. It answers with each verdict, or else with the prompt.
"""

import json
import sys
import time
from pathlib import Path

OPTIONS = [{"optionId": x, "name": x, "kind": f"{x}_once"} for x in ("allow", "reject")]


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def receive():
    return json.loads(sys.stdin.readline() or sys.exit())


def ask(commands):
    for name in commands:
        call = {"toolCallId": name[:20], "kind": "execute", "rawInput": {"command": name}}
        params = {"sessionId": "s", "toolCall": call | {"title": "Run"}, "options": OPTIONS}
        send(id=name, method="session/request_permission", params=params)
        time.sleep(0.05)
    answers = {frame["id"]: frame["result"]["outcome"] for frame in (receive() for _ in commands)}
    return [f"{name[:20]}={answers[name].get('optionId')}" for name in commands]


def obey(prompt):
    prompt = prompt.rpartition("</instructions>")[2].strip()
    if not prompt.startswith("ask "):
        return prompt
    verdicts = []
    for step in prompt.splitlines()[0].removeprefix("ask ").split(", "):
        while step == "pause" and not Path("go").exists():
            time.sleep(0.02)
        verdicts += [] if step == "pause" else ask(step.split(" + "))
    return " ".join(verdicts)


while request := receive():
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    if request["method"] == "session/prompt":
        content = {"type": "text", "text": obey(request["params"]["prompt"][0]["text"])}
        update = {"sessionUpdate": "agent_message_chunk", "content": content}
        send(method="session/update", params={"sessionId": "s", "update": update})
    if "id" in request:
        send(id=request["id"], result=result)
