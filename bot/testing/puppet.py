"""An ACP agent that needs no model, and changes nothing. A message's first line is its order.

| Order            | It answers                                                       |
|------------------|------------------------------------------------------------------|
| `tools`          | the names of the tools that it is offered                        |
| `call NAME JSON` | that tool's result, after `Error:` if it is one                  |
| `run COMMAND`    | `Permission granted.` or `Permission refused.`, and runs nothing |
| anything else    | all that it was told                                             |

It advertises a slash command for each file NAME.command in its folder.
"""

import http.client
import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

SESSION = "puppet"


def _send(**frame: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def _receive() -> Json:
    frame: Json = json.loads(sys.stdin.readline() or sys.exit())
    return frame


def _mcp(server: Json, method: str, **params: Any) -> Any:
    url = urlsplit(server["url"])
    headers = {header["name"]: header["value"] for header in server["headers"]}
    connection = http.client.HTTPConnection(url.netloc)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    connection.request("POST", url.path, body, headers)
    last = connection.getresponse().read().strip().splitlines()[-1]
    return json.loads(last.removeprefix(b"data: "))["result"]


def _may_run(command: str) -> bool:
    call = {"toolCallId": "1", "title": "Run", "kind": "execute", "rawInput": {"command": command}}
    options = [{"optionId": x, "name": x, "kind": f"{x}_once"} for x in ("allow", "reject")]
    params = {"sessionId": SESSION, "toolCall": call, "options": options}
    _send(id="permission", method="session/request_permission", params=params)
    while (frame := _receive()).get("id") != "permission":
        pass
    return bool(frame["result"]["outcome"].get("optionId") == "allow")


def _obey(prompt: str, servers: list[Json]) -> str:
    match prompt.partition("\n")[0].split(maxsplit=1):
        case ["tools"]:
            return " ".join(tool["name"] for tool in _mcp(servers[0], "tools/list")["tools"])
        case ["call", rest]:
            name, _, given = rest.partition(" ")
            result = _mcp(servers[0], "tools/call", name=name, arguments=json.loads(given or "{}"))
            return f"{'Error: ' * result['isError']}{result['content'][0]['text']}"
        case ["run", command]:
            return f"Permission {'granted' if _may_run(command) else 'refused'}."
    return prompt


def _advertise() -> None:
    commands = [{"name": file.stem, "description": ""} for file in Path().glob("*.command")]
    update = {"sessionUpdate": "available_commands_update", "availableCommands": commands}
    _send(method="session/update", params={"sessionId": SESSION, "update": update})


def _main() -> None:
    servers: list[Json] = []
    while request := _receive():
        result: Json = {}
        match request.get("method"):
            case "initialize":
                able = {"mcpCapabilities": {"http": True}}
                result = {"protocolVersion": 1, "agentCapabilities": able}
            case "session/new":
                servers, result = request["params"]["mcpServers"], {"sessionId": SESSION}
            case "session/prompt":
                text = _obey(request["params"]["prompt"][0]["text"], servers)
                content = {"type": "text", "text": text}
                update = {"sessionUpdate": "agent_message_chunk", "content": content}
                _send(method="session/update", params={"sessionId": SESSION, "update": update})
                result = {"stopReason": "end_turn"}
        if "id" in request:
            _send(id=request["id"], result=result)
        if request.get("method") == "session/new":
            _advertise()


if __name__ == "__main__":
    _main()
