"""Takes secrets out of a server's answer, which may quote the key that it was sent."""

import json
from collections.abc import Iterable
from urllib.parse import quote

from bot.base.secret_forms import STAND_IN

MIN_LENGTH = 16
"""A shorter key may be a word, such as `not-needed`, that the model has every right to say."""
MIN_LENGTH_IN_ERROR = 6


class EchoFilter:
    """Replaces secrets in a stream, and holds back only what may be the start of one."""

    def __init__(self, secrets: Iterable[str], *, is_error: bool) -> None:
        shortest = MIN_LENGTH_IN_ERROR if is_error else MIN_LENGTH
        spellings = {
            spelling.encode(errors="replace")
            for secret in secrets
            if len(secret) >= shortest
            for spelling in _spellings(secret)
        }
        self._spellings = sorted(spellings, key=len, reverse=True)
        self._held = b""

    def whole(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling, STAND_IN.encode())
        return data

    def feed(self, piece: bytes) -> bytes:
        data = self.whole(self._held + piece)
        cut = min((_start_of(it, data) for it in self._spellings), default=len(data))
        self._held = data[cut:]
        return data[:cut]

    def rest(self) -> bytes:
        return self._held


def _spellings(secret: str) -> tuple[str, ...]:
    in_json = json.dumps(secret)[1:-1]
    return secret, in_json, in_json.replace("/", "\\/"), quote(secret, safe="", errors="replace")


def _start_of(secret: bytes, data: bytes) -> int:
    """Where the data ends in a beginning of the secret, or else its length."""
    at = max(len(data) - len(secret), -1)
    while (at := data.find(secret[:1], at + 1)) >= 0:
        if secret.startswith(data[at:]):
            return at
    return len(data)
