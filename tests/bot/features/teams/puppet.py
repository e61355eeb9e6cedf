"""An ACP agent that is quick to start, and does what a test has scripted for it.

`NAME.json` maps a cue in a prompt's first line to steps. Every prompt goes to `NAME.heard`, and the
answer of each tool into the agent's own.
"""

import json
import select
import subprocess
import sys
from pathlib import Path

folder, name = Path(sys.argv[1]), sys.argv[2]
frames = open(0, "rb", buffering=0)  # noqa: SIM115


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def use(server, tool, arguments):
    import urllib.request  # It would double the time that a start takes.

    call = {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {header["name"]: header["value"] for header in server["headers"]}
    request = urllib.request.Request(server["url"], json.dumps(call).encode(), headers)
    with urllib.request.urlopen(request) as response:
        data = response.read().decode().rpartition("data: ")[2]
    return json.loads(data)["result"]["content"][0]["text"]


def play(prompt, server):
    with (folder / f"{name}.heard").open("a") as heard:
        heard.write(json.dumps(prompt) + "\n")
    line = prompt.rpartition("</instructions>")[2].strip().partition("\n")[0]
    script = json.loads((folder / f"{name}.json").read_text())
    for kind, *values in next((s for cue, s in script.items() if cue in line), [["say", "ok"]]):
        if kind == "say":
            say(f"{values[0]}\n\n")
        elif kind == "use":
            say(f"{use(server, *values)}\n\n")
        elif kind == "run":
            update("tool_call", toolCallId=values[0], title="a command", status="completed")
            say(subprocess.check_output(values[0], shell=True, text=True))
        elif kind == "wait":
            while not (folder / values[0]).exists():
                if select.select([frames], [], [], 0.02)[0]:
                    frames.readline()
                    return "cancelled"
        elif kind == "fail":
            return "refusal"
    return "end_turn"


while line := frames.readline():
    request, result = json.loads(line), {}
    params = request.get("params", {})
    if request["method"] == "initialize":
        can = {"mcpCapabilities": {"http": True}, "loadSession": True}
        result = {"protocolVersion": 1, "agentCapabilities": can}
    elif request["method"] in ("session/new", "session/load"):
        server, result = next(iter(params["mcpServers"]), None), {"sessionId": "s"}
    elif request["method"] == "session/prompt":
        result = {"stopReason": play(params["prompt"][0]["text"], server)}
    if "id" in request:
        send(id=request["id"], result=result)
