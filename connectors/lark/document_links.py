"""Links to Lark's documents in a text. Only their tokens are used, and no link is ever opened."""

import re
from dataclasses import dataclass
from typing import Self

_LINK = re.compile(
    r"https?://(?:[a-z0-9-]{1,63}\.){0,4}(?:feishu\.cn|larksuite\.com|larkoffice\.com)"
    r"/(docx|wiki|docs|sheets|base|slides|mindnotes)/([A-Za-z0-9]{16,64})(?![A-Za-z0-9])",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Link:
    kind: str
    token: str

    def __str__(self) -> str:
        """Its form in `Message.unfetched`, beside the ids of messages."""
        return f"{self.kind}/{self.token}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        kind, _, token = text.partition("/")
        return cls(kind, token) if token else None


def links_in(text: str) -> list[Link]:
    return list(dict.fromkeys(Link(kind.lower(), token) for kind, token in _LINK.findall(text)))
