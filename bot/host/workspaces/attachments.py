"""Gives an agent the files that have arrived for it: all as paths, and images also as images."""

import asyncio
import base64
import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from bot.host.system.site import Site
from bot.host.turns.turn import Image, Turn
from bot.host.workspaces import uploads

MAX_IMAGE_BYTES = 3_700_000
"""What stays under the strictest provider's 5 MB once encoded. A larger one is only a file."""
MAX_FILE_BYTES = 50 * 2**20
MAX_BYTES_SHOWN = 15_000_000
"""For all images together, since a provider also limits the size of a request."""

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


@dataclass(slots=True)
class Content:
    text: str = ""
    images: list[Image] = field(default_factory=list)


async def take(turn: Turn, batch: str) -> Content:
    """Move a batch into the workspace. Its id is that of the turn, or of one of its tool calls."""
    paths, site = turn.paths, turn.site
    if not (paths.incoming / batch).exists():
        return Content()
    files = await asyncio.to_thread(uploads.deliver, paths, turn.start.turn, site, batch)
    return await asyncio.to_thread(_present, site, files) if files else Content()


def media_type(data: bytes) -> str | None:
    """Tell an image by its content, not by its name."""
    kinds = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, data, re.DOTALL))
    return next(kinds, None)


def _present(site: Site, files: list[Path]) -> Content:
    content, room = Content("\n\nAttached files:"), MAX_BYTES_SHOWN
    for file in files:
        content.text += f"\n- {file}"
        with contextlib.suppress(OSError):
            data = site.read(str(file), limit=MAX_FILE_BYTES)
            if not (kind := media_type(data)):
                continue
            if len(data) > min(MAX_IMAGE_BYTES, room):
                content.text += " (this image is not shown to you, because of its size)"
                continue
            content.images.append(Image(kind, base64.b64encode(data).decode()))
            room -= len(data)
    return content
