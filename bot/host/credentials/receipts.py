"""Reads what a call to a model has used from its answer, in the APIs of all providers."""

import base64
import contextlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.link.messages import MAX_TITLE, Usage

HEAD, TAIL = 2**13, 2**16
"""The bytes that are kept of an answer's two ends, which is where its usage is."""
BYTES_PER_TOKEN = 4

_USAGE = re.compile(r'"usage(?:Metadata)?"\s*:\s*(?=\{)')
_MODEL = re.compile(r'"model(?:Version)?"\s*:\s*"([^"\\]+)"')
_FAILURE = re.compile(r'"type"\s*:\s*"(?:error|response\.failed)"|data: ?\{\s*"error"')
_BEDROCK_EVENT = re.compile(r'\{"bytes":\s*"((?:[\w+/]{4})*(?:[\w+/]{3}=|[\w+/]{2}==)?)"', re.ASCII)
_ATTACHMENT = re.compile(rb"[\w+/]{1000,}")
_NAMES = {
    "input": "input_tokens prompt_tokens promptTokenCount inputTokens inputTokens.total",
    "output": "output_tokens completion_tokens candidatesTokenCount outputTokens "
    "outputTokens.total",
    "thoughts": "thoughtsTokenCount",
    "cache_read": "cache_read_input_tokens cacheReadInputTokens",
    "cache_write": "cache_creation_input_tokens cacheWriteInputTokens",
    "cached_input": "input_tokens_details.cached_tokens prompt_tokens_details.cached_tokens "
    "cached_tokens cachedContentTokenCount inputTokens.cacheRead",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}


@dataclass(slots=True, eq=False, repr=False)
class Receipt:
    """Keeps an answer's ends while it streams. Nothing is parsed until `usage` is asked for."""

    question: bytes = b""
    """The request, for an estimate. It is empty if the call is not paid for by the token."""
    _head: bytearray = field(default_factory=bytearray)
    _tail: bytearray = field(default_factory=bytearray)
    _events: int = 0
    _size: int = 0

    def feed(self, piece: bytes) -> None:
        room = HEAD - len(self._head)
        self._head += piece[:room]
        self._tail += piece[room:]
        del self._tail[:-TAIL]
        self._events += piece.count(b"data:") or piece.count(b":event-type")
        self._size += len(piece)

    @property
    def opening(self) -> str:
        return self._head.decode(errors="replace")

    def usage(self, usual_model: str, *, may_estimate: bool = True) -> Usage:
        """What the provider says, or an estimate if it has not, as when the caller hangs up."""
        text = (self._head + self._tail).decode(errors="replace")
        text = _BEDROCK_EVENT.sub(lambda it: base64.b64decode(it[1]).decode(errors="replace"), text)
        model = found[1][:MAX_TITLE] if (found := _MODEL.search(text)) else usual_model
        counts = Counter(dict(_counts(text)))  # The last of each counts.
        if may_estimate and not counts and self.question and not _FAILURE.search(text):
            asked = len(_ATTACHMENT.sub(b"", self.question)) // BYTES_PER_TOKEN
            return Usage(model, asked, self._events or self._size // BYTES_PER_TOKEN)
        if may_estimate and '"message_start"' in text and '"message_delta"' not in text:
            counts["output"] = self._events  # Anthropic gives the input first, and the output last.
        cached = min(counts["cached_input"], counts["input"])
        return Usage(
            model,
            input=counts["input"] - cached,
            output=counts["output"] + counts["thoughts"],
            cache_read=counts["cache_read"] + cached,
            cache_write=counts["cache_write"],
        )


def _counts(text: str) -> Iterator[tuple[str, int]]:
    for found in _USAGE.finditer(text):
        with contextlib.suppress(ValueError, RecursionError):
            for name, count in _flattened(json.JSONDecoder().raw_decode(text, found.end())[0]):
                if name in _KINDS and isinstance(count, int) and 0 < count < 2**31:
                    yield _KINDS[name], count


def _flattened(usage: dict[str, object]) -> Iterator[tuple[str, object]]:
    for name, value in usage.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{inner}", count) for inner, count in value.items())
        else:
            yield name, value
