"""Records what an agent's program says on its standard streams, and stands in for it later.

    python -m bot.testing.replay record FILE PROGRAM [ARGUMENT ...]
    python -m bot.testing.replay play FILE

Each line of a transcript is `{"says": FRAME}` or `{"hears": FRAME}`. Of a frame that the agent
hears, only its kind, its id and any verdict are kept, so no token or prompt of ours is.
A call to our MCP server, such as a hook's, is `{"calls": FRAME}` and later `{"gets": RESULT}`.
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

WORKSPACE = "{workspace}"
MAX_TEXT = 300

_OUR_SERVER = re.compile(
    r'"url": "http://(127[.\d]+:\d+)/mcp", "http_headers": {"Authorization": "(Bearer [^"]+)"'
)
_HEARD = ("type", "method", "id", "uuid", "result", "response")
_CATALOGUES = {
    *("tools", "agents", "skills", "plugins", "slash_commands", "terminal_slash_commands"),
    *("availableCommands", "availableModels", "availableModes", "authMethods", "config", "origins"),
    *("commands", "layers"),
}
"""What an agent lists about itself: long, in the vendor's own words, and needed by no turn."""


def record(file: Path, argv: list[str]) -> int:
    agent = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    assert agent.stdout
    lock = threading.Lock()

    def note(transcript: TextIO, verb: str, frame: Json) -> None:
        with lock:
            print(json.dumps({verb: _scrubbed(frame)}), file=transcript, flush=True)

    def listen(transcript: TextIO) -> None:
        assert agent.stdin
        with agent.stdin:
            for line in sys.stdin:
                note(transcript, "hears", _gist(json.loads(line)))
                if server := _OUR_SERVER.search(line):
                    line = line.replace(server[1], _tap(server, partial(note, transcript)))
                print(line, end="", file=agent.stdin, flush=True)

    with file.open("w") as transcript:
        threading.Thread(target=listen, args=[transcript], daemon=True).start()
        for line in agent.stdout:
            if line.startswith("{"):
                note(transcript, "says", json.loads(line))
            print(line, end="", flush=True)
    return agent.wait()


def play(file: Path) -> int:
    """Ends with an error as soon as it hears anything but what was recorded."""
    live = {WORKSPACE: json.dumps(str(Path.cwd()))[1:-1]}
    server: re.Match[str] | None = None
    calls: list[Future[tuple[int, str, bytes]]] = []
    for line in file.read_text().splitlines():
        for recorded, present in live.items():
            line = line.replace(recorded, present)
        entry = json.loads(line)
        if "says" in entry:
            print(json.dumps(entry["says"]), flush=True)
            continue
        if "calls" in entry:
            assert server
            calls.append(ThreadPoolExecutor().submit(_post, server, entry["calls"]))
            continue
        if "gets" in entry:
            expected, heard = entry["gets"], _result(calls.pop(0).result()[2])
        else:
            frame = sys.stdin.readline() or "{}"
            server = _OUR_SERVER.search(frame) or server
            expected, heard = entry["hears"], _gist(json.loads(frame))
        if "uuid" in expected.keys() & heard.keys():
            live[expected.pop("uuid")] = heard.pop("uuid")
        if heard != expected:
            sys.exit(f"{file.name} expects {expected}, and heard {heard}")
    if extra := sys.stdin.readline():
        sys.exit(f"{file.name} has ended, and heard {_gist(json.loads(extra))}")
    return 0


def _tap(server: re.Match[str], note: Callable[[str, Json], None]) -> str:
    """Start a proxy for our MCP server that notes the calls of tools, and return its address."""

    class Tap(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            frame = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if is_call := frame.get("method") == "tools/call":
                note("calls", frame)
            status, content_type, body = _post(server, frame)
            if is_call:
                note("gets", _result(body))
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body)

    proxy = ThreadingHTTPServer(("127.0.0.1", 0), Tap)
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    return f"127.0.0.1:{proxy.server_port}"


def _post(server: re.Match[str], frame: Json) -> tuple[int, str, bytes]:
    with contextlib.closing(HTTPConnection(server[1])) as connection:
        connection.request("POST", "/mcp", json.dumps(frame), {"Authorization": server[2]})
        reply = connection.getresponse()
        return reply.status, reply.getheader("Content-Type", ""), reply.read()


def _result(events: bytes) -> Any:
    return json.loads(events.split(b"\ndata: ")[-1].removeprefix(b"data: "))["result"]


def _gist(frame: Json) -> Json:
    return {key: frame[key] for key in _HEARD if key in frame}


def _scrubbed(value: Any, key: str = "") -> Any:
    match value:
        case dict() | list() if key in _CATALOGUES:
            return type(value)()
        case dict():
            return {name: _scrubbed(item, name) for name, item in value.items()}
        case list():
            return [_scrubbed(item) for item in value]
        case str():
            text = _anonymous(value)
            return "" if key == "description" or len(text) > MAX_TEXT else text
    return value


def _anonymous(text: str) -> str:
    text = text.replace(str(Path.cwd()), WORKSPACE).replace(os.environ["HOME"], "/home/user")
    return "host" if text == socket.gethostname() else re.sub(r"/tmp/[^\s\"']+", "/scratch", text)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["record", path, *command] if command:
            sys.exit(record(Path(path), command))
        case ["play", path, *_]:
            sys.exit(play(Path(path)))
    sys.exit(__doc__)
