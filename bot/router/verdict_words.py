"""Reads `allow` and `deny` as people type them."""

import re
import unicodedata
from dataclasses import dataclass

from storage.tables import Verdict

MAX_LENGTH = 10_000

_WORDS: dict[str, Verdict] = {
    "allow": "allowed",
    "允许": "allowed",
    "允許": "allowed",
    "allow this turn": "turn",
    "本轮允许": "turn",
    "deny": "denied",
    "拒绝": "denied",
    "拒絕": "denied",
}
_AROUND = " .,:;!*_`'\"。、“”‘’「」"
_NOISE = re.compile(r"[\\\u200b-\u200d\ufe0f\ufeff👍✅👌🙏🏻-🏿]|:(\+1|thumbsup|white_check_mark):")
"""Markdown's escapes, what is invisible, and signs of assent."""
_BREAK = re.compile(r"[:：,，;；。！、—–\n]|[.!](?=\s)|\s-+\s|(?<=[绝絕])\s(?=[一-鿿])")
"""What sets a reason apart. A space does so only in Chinese: `deny all guests` is a task."""


@dataclass(frozen=True, slots=True)
class Typed:
    verdict: Verdict
    reason: str = ""


def read(text: str) -> Typed | None:
    """The verdict that a whole message gives. Only a denial may go on, with its reason."""
    if len(text) > MAX_LENGTH:
        return None
    if verdict := _WORDS.get(_bare(text)):
        return Typed(verdict)
    word, *rest = _BREAK.split(text.lstrip(" \n\t\xa0　,，:："), maxsplit=1)
    if rest and _WORDS.get(_bare(word)) == "denied":
        return Typed("denied", rest[0].lstrip("—").strip())
    return None


def _bare(text: str) -> str:
    """The words without case, width, emphasis or punctuation. A question mark is kept."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(_NOISE.sub("", plain).split()).strip(_AROUND)
