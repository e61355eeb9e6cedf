"""Posts the workspace's files that an answer shows as images, since no chat can reach a path."""

import asyncio
import contextlib
import secrets
from pathlib import Path
from urllib.parse import unquote

from bot.host.sessions.images import media_type
from bot.host.tools.registry import MAX_FILE
from bot.host.turns.turn import Turn
from bot.link import messages as link

MAX_PICTURES = 5
MAX_SEARCHED = 200_000


async def post_pictures(turn: Turn, answer: link.Result) -> None:
    if answer.is_code or "![" not in answer.text:
        return
    posted = 0
    for path in await asyncio.to_thread(_sources, answer.text[:MAX_SEARCHED]):
        with contextlib.suppress(OSError, ValueError):
            data = await asyncio.to_thread(turn.site.read, path, limit=MAX_FILE)
            if media_type(data) and (posted := posted + 1) <= MAX_PICTURES:
                call = link.ToolCall(
                    secrets.token_hex(8), "send_file", {"name": Path(path).name}, data
                )
                await turn.report(call)


def _sources(markdown: str) -> list[str]:
    from markdown_it import MarkdownIt  # Few answers need it, and the host should start quickly.

    inline = (child for token in MarkdownIt().parse(markdown) for child in token.children or ())
    found = (unquote(str(each.attrs["src"])) for each in inline if each.type == "image")
    return list(dict.fromkeys(each for each in found if "://" not in each))[: 4 * MAX_PICTURES]
