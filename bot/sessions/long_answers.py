"""Keeps a very long answer in a file, since storing or reading it at once would hold up the writer.

The turn's result keeps the answer's start and end, which is all that most of its readers show.
"""

import asyncio

from msgspec.structs import asdict, replace
from sqlmodel import Session as Db

from bot.core import large_files, posts
from bot.core.delivery.pending_message import File, Pieces
from bot.core.gateway import Gateway
from bot.link import messages as link
from storage import file_pieces
from storage.tables import Turn, new_id

MAX_IN_RESULT = 250_000
KEPT_START, KEPT_END = 210_000, 20_000


class Abridged(link.Finished, frozen=True, kw_only=True, tag="Abridged"):
    answer_file: str


async def abridge(gateway: Gateway, finished: link.Finished) -> Abridged:
    """Store the whole answer. If no turn comes to name the file, the sweep deletes it."""
    text, file = finished.result.text, new_id()
    await large_files.write(gateway, file, await asyncio.to_thread(text.encode))
    result = replace(finished.result, text=f"{text[:KEPT_START]}\n\n[…]\n\n{text[-KEPT_END:]}")
    return Abridged(**asdict(replace(finished, result=result)), answer_file=file)


def file_of(db: Db, turn: Turn) -> File | None:
    """The whole answer, if the turn's result is abridged."""
    if not (file := turn.answer_file):
        return None
    return File(posts.ANSWER_FILE, b"", Pieces(file, file_pieces.count(db, file)))


async def read(gateway: Gateway, file: File) -> str:
    return await asyncio.to_thread((await large_files.content_of(gateway.database, file)).decode)
