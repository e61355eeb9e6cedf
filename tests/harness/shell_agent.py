"""An ACP agent that starts quickly. Its turn number N runs the shell script N in its folder.

In a script, `tool NAME JSON` calls one of our tools and prints the answer.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path


def call_tool(name, arguments):
    from http.client import HTTPConnection
    from urllib.parse import urlsplit

    server = json.loads(os.environ["TOOLS"])
    params = {"name": name, "arguments": json.loads(arguments)}
    body = json.dumps({"id": 1, "method": "tools/call", "params": params}).encode()
    headers = {header["name"]: header["value"] for header in server["headers"]}
    url = urlsplit(server["url"])
    (connection := HTTPConnection(url.netloc)).request("POST", url.path, body, headers)
    last = connection.getresponse().read().decode().strip().splitlines()[-1]
    print(json.loads(last.removeprefix("data: "))["result"]["content"][0]["text"])


def send(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def take_turn(folder, prompt):
    number = len(list(folder.glob("prompt.*"))) + 1
    (folder / f"prompt.{number}").write_text(prompt)
    tool = f'tool() {{ {shlex.join((sys.executable, "-S", __file__))} "$@"; }}'
    script = f"exec 2>&1; {tool}; . {folder}/{number}"
    said = subprocess.run(["sh", "-c", script], capture_output=True, text=True, input="").stdout
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": said}}
    send(method="session/update", params={"sessionId": "s", "update": update})
    usage = {"inputTokens": 900, "outputTokens": 100, "totalTokens": 1000}
    return {"stopReason": "end_turn", "usage": usage}


def serve(folder):
    for request in map(json.loads, sys.stdin):
        params, result = request.get("params"), {"sessionId": "s"}
        if request["method"] == "initialize":
            able = {"loadSession": True, "mcpCapabilities": {"http": True}}
            result = {"protocolVersion": 1, "agentCapabilities": able}
        elif request["method"] == "session/prompt":
            result = take_turn(folder, params["prompt"][0]["text"])
        elif params.get("mcpServers"):
            os.environ["TOOLS"] = json.dumps(params["mcpServers"][0])
        if "id" in request:
            send(id=request["id"], result=result)


# A flavour adds options of its own after the folder.
serve(Path(sys.argv[1])) if "/" in sys.argv[1] else call_tool(*sys.argv[1:])
