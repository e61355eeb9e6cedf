"""Posts comments and reviews on a forge, each exactly once.

No forge takes an idempotency key. So each post carries its key in an HTML comment, which readers
do not see, and a post is made only if the pull request does not have that key yet.
"""

import hashlib
import re
from collections.abc import Sequence

from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.model import Remark

_MARKER = "<!-- crewline:"
_BREAK = "\u200b"
_CODE_OR_MENTION = re.compile(r"(?s)^```.*?^```|`[^`\n]+`|(?<![\w/])(@)(?=\w)", re.MULTILINE)
_QUICK_ACTION = re.compile(r"^(?=/[A-Za-z_]+(?:\s|$))", re.MULTILINE)


def inert(text: str) -> str:
    """Markdown that notifies nobody, and that GitLab does not take for a command like `/merge`."""
    text = _CODE_OR_MENTION.sub(lambda found: f"@{_BREAK}" if found[1] else found[0], text)
    return _QUICK_ACTION.sub(_BREAK, text)


async def reply(forge: Forge, number: int, thread: str | None, text: str, *, key: str) -> None:
    if not await _is_posted(forge, number, key):
        await forge.reply(number, thread, f"{_marker(key)}\n{inert(text)}")


async def review(
    forge: Forge, number: int, commit: str, text: str, remarks: Sequence[Remark], *, key: str
) -> None:
    if not await _is_posted(forge, number, key):
        inline = [Remark(remark.file, remark.line, inert(remark.text)) for remark in remarks]
        await forge.review(number, commit, f"{_marker(key)}\n{inert(text)}", inline)


def _marker(key: str) -> str:
    return f"{_MARKER}{hashlib.sha256(key.encode()).hexdigest()[:20]} -->"


async def _is_posted(forge: Forge, number: int, key: str) -> bool:
    marker = _marker(key)
    return any(
        marker in text
        for posted in await forge.reviews(number)
        for text in (posted.text, *(comment.text for comment in posted.comments))
    )
