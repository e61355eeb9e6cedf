"""Images on their way from an agent's answer to the chat."""

import asyncio
import contextlib
import secrets
from pathlib import Path
from urllib.parse import unquote

from bot.host.tools.registry import read_for_chat
from bot.host.turns.turn import Turn
from bot.host.workspaces.attachments import media_type
from bot.link import messages as link

MAX_POSTED = 5
MAX_SEARCHED = 200_000


async def post_images(turn: Turn, answer: link.Result) -> None:
    """Post the files that an answer shows as images, since no chat can reach a path."""
    if answer.is_code or "![" not in answer.text:
        return
    posted = 0
    for path in await asyncio.to_thread(_sources, answer.text[:MAX_SEARCHED]):
        with contextlib.suppress(OSError, ValueError):
            data = await read_for_chat(turn, path)
            if media_type(data) and (posted := posted + 1) <= MAX_POSTED:
                call = link.ToolCall(
                    secrets.token_hex(8), "send_file", {"name": Path(path).name}, data
                )
                await turn.report(call)


def _sources(markdown: str) -> list[str]:
    from markdown_it import MarkdownIt  # Few answers need it, and the host should start quickly.

    inline = (child for token in MarkdownIt().parse(markdown) for child in token.children or ())
    found = (unquote(str(token.attrs["src"])) for token in inline if token.type == "image")
    return list(dict.fromkeys(source for source in found if "://" not in source))[: 4 * MAX_POSTED]
