"""A scripted ACP agent that works on pull requests, and writes what it is told in a ledger.

`coder.py FOLDER` makes the file `change7` when a prompt names `change7`, and likewise for each
`event12` in a log or a comment. It merges whatever commit it is told to.
"""

import json
import os
import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

LEDGER = "coder"
NAMES = re.compile(r"\b(?:change|event)\d+\b")
CONTINUE = "See what is already done"


def git(*arguments: str) -> None:
    """Like a real agent, it removes a lock that git tells it to."""
    identity = "-c", "user.name=Coder", "-c", "user.email=coder@example.com"
    done = subprocess.run(("git", *identity, *arguments), capture_output=True, text=True)
    if lock := re.search(r"'(/.+\.lock)': File exists", done.stderr):
        Path(lock[1]).unlink(missing_ok=True)
        git(*arguments)


def work(prompt: str, ledger: Path) -> str:
    if "<title>" in prompt:  # Asked aside for a description, which is no turn.
        return "<title>A change</title><body>It adds a file.</body>"
    names, is_continued = sorted({*NAMES.findall(prompt)}), CONTINUE in prompt
    told = {"at": time.monotonic(), "names": names, "is_continued": is_continued}
    with ledger.open("a") as file:
        file.write(json.dumps(told) + "\n")
    if commit := re.search(r"`git merge (\w+)`", prompt):
        git("merge", "--no-edit", "--strategy-option=ours", commit[1])
    for name in names:
        Path(name).write_text("one\ntwo\n")
    time.sleep(0.3)
    if sum(int(name[-1]) for name in names) % 2:  # The others are left for the bot to commit.
        git("add", "--all")
        git("commit", "--message", "Do as asked")
    return "It is taken care of."


def send(**frame: Any) -> None:
    os.write(1, json.dumps({"jsonrpc": "2.0", **frame}).encode() + b"\n")


def serve(ledger: Path) -> None:
    for request in map(json.loads, sys.stdin):
        if request.get("method") == "session/prompt":
            text = work(request["params"]["prompt"][0]["text"], ledger)
            content = {"type": "text", "text": text}
            update = {"sessionUpdate": "agent_message_chunk", "content": content}
            send(method="session/update", params={"sessionId": "s", "update": update})
        if "id" in request:
            able = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            send(id=request["id"], result={**able, "sessionId": "s", "stopReason": "end_turn"})


if __name__ == "__main__":
    # The product's disk may be full. The witness's is not.
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.getrlimit(resource.RLIMIT_FSIZE)[1],) * 2)
    serve(Path(sys.argv[1], LEDGER))
