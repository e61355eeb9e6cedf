"""Stores the skills of a commit, so that no later start needs the remote."""

import asyncio
import hashlib
from functools import partial

from msgspec import Struct

from bot.base.codec import decode, encode
from bot.core.gateway import Gateway
from bot.core.large_files import PIECE
from bot.core.transaction import Transaction
from bot.features.skills.reading import Reading
from storage import skill_pins
from storage.skill_pins import Shelf


class Pin(Struct, frozen=True):
    """It is stored, so no field is renamed."""

    commit: str
    snapshot: str
    """The digest of the commit's `Reading`, which is stored in pieces."""
    pieces: int


def get(tx: Transaction, shelf: Shelf, source: str) -> Pin | None:
    stored = skill_pins.get(tx.db, shelf, source)
    return decode(stored, Pin) if stored else None


def put(tx: Transaction, shelf: Shelf, source: str, pin: Pin) -> None:
    skill_pins.put(tx.db, shelf, source, encode(pin))


async def write(gateway: Gateway, reading: Reading) -> Pin:
    """Store a snapshot. The next `sweep` deletes it, unless its pin has been put by then."""
    content = await asyncio.to_thread(encode, reading)
    snapshot = (await asyncio.to_thread(hashlib.sha256, content)).hexdigest()

    def keep(number: int, tx: Transaction) -> None:
        skill_pins.keep_piece(tx.db, snapshot, number, content[number * PIECE :][:PIECE])

    for number in range(count := -(-len(content) // PIECE)):
        await gateway.transact(partial(keep, number))
    return Pin(reading.commit, snapshot, count)


async def read(gateway: Gateway, pin: Pin) -> Reading:
    def piece(number: int, tx: Transaction) -> bytes:
        return skill_pins.piece(tx.db, pin.snapshot, number) or b""

    pieces = [await gateway.transact(partial(piece, number)) for number in range(pin.pieces)]
    return await asyncio.to_thread(lambda: decode(b"".join(pieces), Reading).with_digests())


async def sweep(gateway: Gateway) -> None:
    """Delete the snapshots that no pin names."""

    def remove_one(tx: Transaction) -> bool:
        needed = {decode(stored, Pin).snapshot for stored in skill_pins.every(tx.db)}
        return skill_pins.remove_a_piece(tx.db, besides=needed)

    while await gateway.transact(remove_one):
        pass
