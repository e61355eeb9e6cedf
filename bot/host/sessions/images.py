"""Which of a message's files go to the agent as images."""

import base64
import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from bot.host.system.site import Site
from bot.host.turns.turn import Image

MAX_BYTES = 3_700_000
"""What stays under the strictest provider's 5 MB once encoded. A larger one is only a file."""

_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


def images_among(site: Site, files: Iterable[Path]) -> list[Image]:
    """By their content, not their names. Blocks."""
    found = []
    for file in files:
        with contextlib.suppress(OSError):
            data = site.read(str(file), limit=MAX_BYTES)
            if kind := media_type(data):
                found.append(Image(kind, base64.b64encode(data).decode()))
    return found


def media_type(data: bytes) -> str | None:
    kinds = (kind for kind, mark in _SIGNATURES.items() if re.match(mark, data, re.DOTALL))
    return next(kinds, None)
