"""Images on their way from a message to the agent, and from its answer to the chat."""

import asyncio
import base64
import contextlib
import re
import secrets
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from bot.host.system.site import Site
from bot.host.tools.registry import MAX_FILE
from bot.host.turns.turn import Image, Turn
from bot.link import messages as link

MAX_BYTES = 3_700_000
"""What stays under the strictest provider's 5 MB once encoded. A larger one is only a file."""
MAX_POSTED = 5
MAX_SEARCHED = 200_000

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


def images_among(site: Site, files: Iterable[Path]) -> list[Image]:
    """Find the images among files by their content, not by their names. Blocks."""
    found = []
    for file in files:
        with contextlib.suppress(OSError):
            data = site.read(str(file), limit=MAX_BYTES)
            if kind := _media_type(data):
                found.append(Image(kind, base64.b64encode(data).decode()))
    return found


def _media_type(data: bytes) -> str | None:
    kinds = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, data, re.DOTALL))
    return next(kinds, None)


async def post_images(turn: Turn, answer: link.Result) -> None:
    """Post the files that an answer shows as images, since no chat can reach a path."""
    if answer.is_code or "![" not in answer.text:
        return
    posted = 0
    for path in await asyncio.to_thread(_sources, answer.text[:MAX_SEARCHED]):
        with contextlib.suppress(OSError, ValueError):
            data = await asyncio.to_thread(turn.site.read, path, limit=MAX_FILE)
            if _media_type(data) and (posted := posted + 1) <= MAX_POSTED:
                call = link.ToolCall(
                    secrets.token_hex(8), "send_file", {"name": Path(path).name}, data
                )
                await turn.report(call)


def _sources(markdown: str) -> list[str]:
    from markdown_it import MarkdownIt  # Few answers need it, and the host should start quickly.

    inline = (child for token in MarkdownIt().parse(markdown) for child in token.children or ())
    found = (unquote(str(token.attrs["src"])) for token in inline if token.type == "image")
    return list(dict.fromkeys(source for source in found if "://" not in source))[: 4 * MAX_POSTED]
