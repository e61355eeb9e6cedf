"""Stores a large file of the outbox in pieces, since 20 MB would hold up the writer for a second.

A file is named by its digest. So its pieces can be written ahead, each in a transaction of its own,
and the transaction that posts it writes only those that are missing.
"""

import asyncio
import hashlib
from collections.abc import Iterator
from functools import partial

from sqlmodel import Session as Db

from bot.base import retries
from bot.base.codec import decode
from bot.core.delivery.pending_message import Content, File, Pieces
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from storage import file_pieces
from storage.errors import StorageError
from storage.writer import Database

PIECE = 2**20


async def write_ahead(gateway: Gateway, content: bytes) -> None:
    """Store the pieces of a masked file that the next transaction is going to attach."""
    if len(content) > PIECE:
        await write(gateway, await asyncio.to_thread(_digest, content), content)


async def write(gateway: Gateway, file: str, content: bytes) -> None:
    def keep(number: int, piece: memoryview, tx: Transaction) -> None:
        file_pieces.keep(tx.db, file, number, piece)

    for number, piece in enumerate(_pieces(content)):
        await gateway.transact(partial(keep, number, piece))


def stored(db: Db, file: File) -> File:
    """The file as an outbox row holds it: whole if it is small, or else as a reference."""
    if len(file.content) <= PIECE:
        return file
    digest, pieces = _digest(file.content), list(_pieces(file.content))
    for number, piece in enumerate(pieces):
        file_pieces.keep(db, digest, number, piece)
    return File(file.name, b"", Pieces(digest, len(pieces)))


async def content_of(database: Database, file: File) -> bytes:
    if not (pieces := file.pieces):
        return file.content
    reads = (partial(file_pieces.get, file=pieces.file, number=n) for n in range(pieces.count))
    retrying = retries.for_ever(StorageError, f"Reading the file {file.name}")
    return b"".join([await retrying(database.run, read) for read in reads])


def remove_spent_piece(db: Db, *, before: float) -> bool:
    """Delete a piece of a file that was sent, or never attached. Returns whether there was one."""
    files = (decode(content, Content).file for content in file_pieces.unsent_references(db))
    needed = {file.pieces.file for file in files if file and file.pieces}
    return file_pieces.remove_one(db, before=before, besides=needed)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _pieces(content: bytes) -> Iterator[memoryview]:
    return (memoryview(content)[start : start + PIECE] for start in range(0, len(content), PIECE))
