"""Keeps known secrets, and well-known forms of keys, out of chats and logs."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from msgspec import Struct, structs

from bot.base import secret_forms
from bot.base.codec import encode
from bot.base.secret_forms import STAND_IN

T = TypeVar("T")

MIN_LENGTH = 8
MIN_PIECE = 4
ELLIPSIS = "…\n"
SLICE = 2**16
"""A longer text is searched in slices, since no other thread runs during one search."""

_KEY_IN_LINK = re.compile(r"(#token=|#signin=)[\w-]+")


def without_links(text: str) -> str:
    """Remove the keys from web chat and console links, because no `Mask` knows them."""
    return _KEY_IN_LINK.sub(r"\1…", text)


class Mask:
    def __init__(self, secrets: Iterable[str] = (), *, knows_forms: bool = True) -> None:
        """A host leaves well-known forms to the gateway. A form may cover only a part of a secret
        that the gateway alone knows, and the rest could then no longer be found."""
        self._knows_forms = knows_forms
        self._secrets: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        known = {*self._secrets, *(secret for secret in secrets if len(secret) >= MIN_LENGTH)}
        self._secrets = sorted(known, key=len, reverse=True)
        self._in_json = [json.dumps(secret, ensure_ascii=False)[1:-1] for secret in known]

    def __iter__(self) -> Iterator[str]:
        return iter(self._secrets)

    def text(self, text: str) -> str:
        return self._without(self._secrets, text)

    def data(self, data: bytes) -> bytes:
        # In Latin-1 each byte is a character, so even a binary file is read at the speed of a copy.
        secrets = [
            secret.encode(errors="surrogateescape").decode("latin-1") for secret in self._secrets
        ]
        return self._without(secrets, data.decode("latin-1")).encode("latin-1")

    def record(self, record: T) -> T:
        """Copy a record with its strings masked. Its bytes are left as they are."""
        data = encode(record)
        if len(data) <= SLICE and not self._may_be_in(data.decode()):
            return record
        return cast(T, self._strings(record))

    def excerpt(self, text: str) -> str:
        """Mask the end of a growing text, where a secret may be cut on either side."""
        head, text = (ELLIPSIS, text[len(ELLIPSIS) :]) if text.startswith(ELLIPSIS) else ("", text)
        text = self.text(text)
        for secret in self._secrets:
            for size in range(len(secret) - 1, MIN_PIECE - 1, -1):
                text = text.removesuffix(secret[:size])
                text = text.removeprefix(secret[-size:]) if head else text
        if self._knows_forms:
            text = secret_forms.without_cut_ones(text, is_start_cut=bool(head))
        return head + text

    def _may_be_in(self, data: str) -> bool:
        may_hold_form = self._knows_forms and secret_forms.may_hold_one(data)
        return may_hold_form or any(secret in data for secret in self._in_json)

    def _without(self, secrets: Sequence[str], text: str) -> str:
        if len(text) <= SLICE:
            for secret in secrets:
                text = text.replace(secret, STAND_IN)
        else:
            slices = [text[start : start + SLICE] for start in range(0, len(text), SLICE)]
            for secret in secrets:
                _replace_in(slices, secret)
            text = "".join(slices)
        return secret_forms.masked(text) if self._knows_forms else text

    def _strings(self, value: Any) -> Any:
        if isinstance(value, str):
            masked = self.text(value)
            return value if masked == value else masked  # An enum's member stays one.
        if isinstance(value, dict):
            return {key: self._strings(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return getattr(value, "_make", type(value))(map(self._strings, value))
        if isinstance(value, Struct):
            return structs.replace(value, **self._strings(structs.asdict(value)))
        if is_dataclass(value) and not isinstance(value, type):
            parts = {field.name: getattr(value, field.name) for field in fields(value)}
            return replace(value, **self._strings(parts))
        return value


def _replace_in(slices: list[str], secret: str) -> None:
    """Replace a secret in a sliced text. What may be the start of one moves to the next slice."""
    carried = ""
    for index, text in enumerate(slices):
        *before, rest = (carried + text).split(secret)
        cut = max(len(rest) - len(secret) + 1, 0)
        slices[index], carried = STAND_IN.join((*before, rest[:cut])), rest[cut:]
    slices[-1] += carried
