"""An ACP agent that runs a shell script, and answers with what that prints.

The script is a message's first line, unless that begins with one of the `CUES`. In it, `tool NAME
JSON` calls a tool, `hold NAME` waits for the file ~/NAME, and `$PROMPT` is all that the agent was
told. A last line of output such as `ask COMMAND` becomes a request for permission.
"""

import http.client
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

FINDING = {"severity": "major", "file": "notes", "line": 1, "text": "It is only a draft."}
OBJECTION = {"verdict": "request_changes", "summary": "Not yet.", "findings": [FINDING]}
APPROVAL = {"verdict": "approve", "summary": "Looks right."}
ANSWER = {"number": 1, "answer": "fixed", "note": "Mended."}
CUES = {
    "The subtask that you dispatched": 'echo "$PROMPT"',
    "Review commit": f"""
        if grep -qs draft notes; then tool submit_review '{json.dumps(OBJECTION)}'
        else tool submit_review '{json.dumps(APPROVAL)}'; fi
    """,
    "Your commit was reviewed": f"""
        echo final > notes; tool answer_finding '{json.dumps(ANSWER)}'; hold killed
    """,
}
FUNCTIONS = f"""
    exec 2>&1
    tool() {{ {shlex.join((sys.executable, "-IS", __file__))} "$@"; }}
    hold() {{ echo >> ~/held; until [ -e ~/$1 ]; do sleep 0.1; done; }}
"""


def call_tool(name, arguments="{}"):
    server = json.loads(os.environ["TOOLS"])
    url, params = urlsplit(server["url"]), {"name": name, "arguments": json.loads(arguments)}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path, body, {h["name"]: h["value"] for h in server["headers"]})
    last = connection.getresponse().read().strip().splitlines()[-1]
    print(json.loads(last.removeprefix(b"data: "))["result"]["content"][0]["text"])


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def ask(command):
    call = {"toolCallId": "2", "title": "Run", "kind": "execute", "rawInput": {"command": command}}
    options = [{"optionId": x, "name": x, "kind": f"{x}_once"} for x in ("allow", "reject")]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    send(id="ask", method="session/request_permission", params=params)
    answer = next(frame for frame in map(json.loads, sys.stdin) if frame.get("id") == "ask")
    return f"The answer was {answer['result']['outcome'].get('optionId')}."


def update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def take_turn(prompt):
    line = prompt.rpartition("</instructions>")[2].strip().partition("\n")[0]
    with Path("~/ran").expanduser().open("a") as log:
        log.write(f"{line}\n")
    script = next((script for cue, script in CUES.items() if line.startswith(cue)), line)
    options = {"env": os.environ | {"PROMPT": prompt}, "input": "", "text": True}
    said = subprocess.run(["sh", "-c", FUNCTIONS + script], capture_output=True, **options).stdout
    update("tool_call", toolCallId="1", title="Run the script", status="completed")
    if (last := said.strip().rpartition("\n")[2]).startswith("ask "):
        said = ask(last.removeprefix("ask "))
    update("agent_message_chunk", content={"type": "text", "text": said})
    usage = {"inputTokens": 900, "outputTokens": 100, "totalTokens": 1000}
    return {"stopReason": "end_turn", "usage": usage}


def serve():
    for request in map(json.loads, sys.stdin):
        params, result = request.get("params", {}), {"sessionId": "s"}
        if request["method"] == "initialize":
            able = {"loadSession": True, "mcpCapabilities": {"http": True}}
            result = {"protocolVersion": 1, "agentCapabilities": able}
        elif request["method"] == "session/prompt":
            result = take_turn(params["prompt"][0]["text"])
        elif params.get("mcpServers"):
            os.environ["TOOLS"] = json.dumps(params["mcpServers"][0])
        if "id" in request:
            send(id=request["id"], result=result)


call_tool(*sys.argv[1:]) if sys.argv[1:] else serve()
