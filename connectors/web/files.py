"""The bytes of files, kept in the store in pieces so that no document is large."""

import base64
import secrets
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass

from connectors.base import Store
from connectors.errors import Gone
from connectors.web.documents import TypedCollection

PIECE_BYTES = 256 * 2**10


@dataclass(frozen=True, slots=True, kw_only=True)
class _Content:
    size: int
    pieces: tuple[str, ...]


def file_ref(chat: str, file: str) -> str:
    return f"{chat}/{file}"


class Files:
    def __init__(self, store: Store) -> None:
        self._contents = TypedCollection(store, "files", _Content)
        self._pieces = TypedCollection(store, "pieces", str)

    async def size(self, ref: str) -> int:
        return (await self._content(ref)).size

    async def read(self, ref: str) -> AsyncIterator[bytes]:
        for key in (await self._content(ref)).pieces:
            piece = await self._pieces.get(key)
            if piece is None:
                raise Gone(f"a part of the web chat's file {ref} is missing; send it again")
            yield base64.b64decode(piece)

    async def write(self, ref: str, chunks: AsyncIterable[bytes]) -> None:
        """Keep the whole file or none of it. A file that is kept already stays as it is."""
        if await self._contents.get(ref):
            return
        size = 0
        keys: list[str] = []
        try:
            async for piece in _in_pieces(chunks):
                # Random, so that a failing attempt never deletes the pieces of its retry.
                keys.append(secrets.token_hex(16))
                await self._pieces.put(keys[-1], base64.b64encode(piece).decode())
                size += len(piece)
        except Exception:
            for key in keys:
                await self._pieces.delete(key)
            raise
        await self._contents.put(ref, _Content(size=size, pieces=tuple(keys)))

    async def _content(self, ref: str) -> _Content:
        content = await self._contents.get(ref)
        if content is None:
            raise Gone(f"the web chat has no file {ref}; send it again")
        return content


async def _in_pieces(chunks: AsyncIterable[bytes]) -> AsyncIterator[bytearray]:
    buffer = bytearray()
    async for chunk in chunks:
        buffer += chunk
        while len(buffer) >= PIECE_BYTES:
            yield buffer[:PIECE_BYTES]
            del buffer[:PIECE_BYTES]
    if buffer:
        yield buffer
