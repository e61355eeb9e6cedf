"""An ACP agent that does what the test's script says, and writes down every frame that it gets.

The script maps a method, a cue in a prompt or a cursor to steps. The last step is the reply.
"""

import json
import sys
from pathlib import Path

folder = Path(sys.argv[1])
DEFAULTS = {
    "initialize": [{"result": {"protocolVersion": 1}}],
    "session/new": [{"result": {"sessionId": "s1"}}],
}


def send(**frame):
    sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")
    sys.stdout.buffer.flush()


def receive():
    line = sys.stdin.readline() or sys.exit()
    with (folder / "frames").open("a") as frames:
        frames.write(line)
    return json.loads(line)


def steps_for(request):
    script = DEFAULTS | json.loads((folder / "script").read_text())
    if request["method"] == "session/prompt":
        text = request["params"]["prompt"][0]["text"]
        return next(steps for cue, steps in script.items() if cue in text)
    if cursor := request["params"].get("cursor"):
        return script[cursor]
    return script.get(request["method"], [{"error": {"code": -32601, "message": "no method"}}])


while request := receive():
    for step in steps_for(request):
        if "update" in step:
            send(method="session/update", params={"sessionId": "s1", **step})
        elif "method" in step:
            send(id=step["method"], **step)
            receive()
        elif "bytes" in step:
            sys.stdout.buffer.write(step["bytes"].encode("latin-1") + b"\n")
        elif "wait" in step:
            receive()
        else:
            send(id=request["id"], **step)
