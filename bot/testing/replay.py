"""Records what an agent's program says on its standard streams, and stands in for it later.

    python -m bot.testing.replay record FILE PROGRAM [ARGUMENT ...]
    python -m bot.testing.replay play FILE

Each line of a transcript is `{"says": FRAME}` or `{"hears": FRAME}`. Of a frame that the agent
hears, only its kind, its id and any verdict are kept, so no token or prompt of ours is.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

WORKSPACE = "{workspace}"
MAX_TEXT = 300

_HEARD = ("type", "method", "id", "uuid", "result", "response")
_CATALOGUES = {
    *("tools", "agents", "skills", "plugins", "slash_commands", "terminal_slash_commands"),
    *("availableCommands", "availableModels", "availableModes", "authMethods", "config", "origins"),
    "commands",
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
    for line in file.read_text().splitlines():
        for recorded, present in live.items():
            line = line.replace(recorded, present)
        entry = json.loads(line)
        if "says" in entry:
            print(json.dumps(entry["says"]), flush=True)
            continue
        expected, heard = entry["hears"], _gist(json.loads(sys.stdin.readline() or "{}"))
        if "uuid" in expected.keys() & heard.keys():
            live[expected.pop("uuid")] = heard.pop("uuid")
        if heard != expected:
            sys.exit(f"{file.name} expects {expected}, and heard {heard}")
    if extra := sys.stdin.readline():
        sys.exit(f"{file.name} has ended, and heard {_gist(json.loads(extra))}")
    return 0


def _gist(frame: Json) -> Json:
    return {key: frame[key] for key in _HEARD if key in frame}


def _scrubbed(value: Any, key: str = "") -> Any:
    match value:
        case dict() | list() if key in _CATALOGUES:
            return type(value)()
        case dict():
            return {name: _scrubbed(each, name) for name, each in value.items()}
        case list():
            return [_scrubbed(each) for each in value]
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
