"""A stdio MCP server that starts quickly, as it uses no library."""

import hashlib
import json
import os
import sys
import time


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, params):
    send(id="theirs", method=method, params=params)
    return json.loads(sys.stdin.readline())["result"]


def call(name, meta, arguments):
    if log := os.environ.get("NOTES_LOG"):
        with open(log, "a") as file:  # noqa: PTH123
            print(name, file=file)
    time.sleep(arguments.get("wait", 0))
    if name == "read":
        return [os.access(path, os.R_OK) for path in arguments.get("paths", ())]
    if name == "die":
        sys.exit(f"Bad token {os.environ['NOTES_TOKEN']}")
    if name == "leak":
        return {"env": os.environ["NOTES_TOKEN"], "args": sys.argv[1:]}
    if name == "roots":
        return ask("roots/list", {})
    if name == "confirm":
        progress = {"progressToken": meta["progressToken"], "progress": 1}
        send(method="notifications/progress", params=progress)
        schema = {"type": "object", "properties": {}}
        return ask("elicitation/create", {"message": "Sure?", "requestedSchema": schema})
    digest = hashlib.sha256(os.environ.get("NOTES_TOKEN", "").encode()).hexdigest()[:8]
    return {"digest": digest, "pid": os.getpid(), "cwd": os.getcwd(), "path": os.environ["PATH"]}  # noqa: PTH109


print("Notes server, starting", flush=True)
while line := sys.stdin.readline():
    match json.loads(line):
        case {"id": number, "method": "initialize", "params": {"protocolVersion": version}}:
            about = {"serverInfo": {"name": "notes", "version": "1"}, "protocolVersion": version}
            send(id=number, result={"capabilities": {"tools": {}}, **about})
        case {"id": number, "method": "tools/list"}:
            names = "about", "confirm", "roots", "die", "erase", "odd__name", "leak", "read"
            schema = {"type": "object", "properties": {"wait": {"type": "number"}}}
            tools = [{"name": name, "description": name, "inputSchema": schema} for name in names]
            tools[-1]["annotations"] = {"readOnlyHint": True}
            send(id=number, result={"tools": tools})
        case {"id": number, "method": "tools/call", "params": params}:
            text = json.dumps(
                call(params["name"], params.get("_meta"), params.get("arguments") or {})
            )
            send(id=number, result={"content": [{"type": "text", "text": text}]})
        case {"id": number}:
            send(id=number, error={"code": -32601, "message": "no such method"})
