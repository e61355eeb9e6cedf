"""Reads a server's list of tools on its way to the agent, to learn their annotations."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

MAX_LISTING = 16 * 2**20

Annotations = dict[tuple[str, str], dict[str, Any]]
"""By the names of the server and of the tool."""

_EVENT_DATA = re.compile(rb"^data:(.*)", re.MULTILINE)


class ListingReader:
    """Takes the answer to one `tools/list` in pieces, as JSON or as a stream of events."""

    def __init__(self, server: str, annotations: Annotations) -> None:
        self._server = server
        self._annotations = annotations
        self._answer = bytearray()

    def feed(self, chunk: bytes) -> None:
        if len(self._answer) > MAX_LISTING:
            return
        self._answer += chunk
        if chunk.rstrip().endswith(b"}"):
            for text in _EVENT_DATA.findall(self._answer) or [self._answer]:
                with contextlib.suppress(ValueError, RecursionError):
                    self._annotations.update(self._listed(json.loads(text)))

    def _listed(self, message: Any) -> Iterator[tuple[tuple[str, str], dict[str, Any]]]:
        match message:
            case {"result": {"tools": list(tools)}}:
                for tool in tools:
                    match tool:
                        case {"name": str(name), "annotations": dict(annotations)}:
                            yield (self._server, name), annotations
                        case {"name": str(name)}:
                            yield (self._server, name), {}
