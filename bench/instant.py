"""An ACP agent that repeats its prompt's first line at once.

Before that, `stream N` writes words for N seconds, and `pages N` writes N kilobytes of Markdown.
"""

import json
import os
import sys
import time

CHUNKS_A_SECOND = 50
STDOUT = 1
PAGE = "\n\n".join(
    (
        "## A heading",
        "Some **bold** words, `code` and [a link](https://example.com). " * 7,
        "- an item\n  - and one below it\n" * 4,
        "```python\n" + "total += price * count\n" * 12 + "```",
        "| Name | Count |\n|---|---|\n" + "| apples | 12 |\n" * 6,
    )
).ljust(1000, "\n")


def frame(**fields: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def chunk(text: str) -> bytes:
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    return frame(method="session/update", params={"sessionId": "s", "update": update})


def stream(chunks: list[bytes], count: int) -> None:
    """They come encoded, since 200 of these agents share the cores with what is measured."""
    start = time.monotonic()
    for number in range(count):
        os.write(STDOUT, chunks[number % len(chunks)])
        time.sleep(max(start + number / CHUNKS_A_SECOND - time.monotonic(), 0))


def answer(prompt: str) -> None:
    match prompt.split()[:2]:
        case ["stream", seconds]:
            stream([chunk("line\n"), *[chunk("word ")] * 11], int(seconds) * CHUNKS_A_SECOND)
        case ["pages", count]:
            stream([chunk(PAGE)], int(count))
    os.write(STDOUT, chunk(prompt.partition("\n")[0]))


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if request["method"] == "session/prompt":
            answer(request["params"]["prompt"][0]["text"].rpartition("</instructions>\n\n")[2])
        if "id" in request:
            result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
            os.write(STDOUT, frame(id=request["id"], result=result))
