"""Single numbers that the gateway stores about itself."""

from sqlmodel import Session as Db

from storage.prepared import ByKey
from storage.tables.catch_up import Mark

SKIPPED = "skipped"
"""Seconds of sleep and jumps, by which stored jobs' clock is behind the wall clock."""
FORGOTTEN = "forgotten"
"""Of a message sent before this time, the inbox can no longer tell whether it was handled."""
RUNNING = "running"
"""1 from a gateway's start until it ends in order, so the next one knows of a crash."""
CONFINED = "confined"
"""1 once a session has been confined. Its work may outlive every other record of it."""
LAST_FACT = "last_fact"
"""The number of the last fact that was remembered."""
BEGAN = "began:"
"""With a bot's name: when it first listened."""
HEARD = "heard:"
"""With a bot's name: the time up to which it has missed nothing."""
AHEAD = "ahead:"
"""With a bot's name: the least delay of any live message, which may be our clock running fast."""

_MARKS = ByKey(Mark)


def get(db: Db, name: str) -> float | None:
    return mark.value if (mark := _MARKS.get(db, name)) else None


def put(db: Db, name: str, value: float) -> None:
    db.merge(Mark(name=name, value=value))


def lower(db: Db, name: str, value: float) -> None:
    if (known := get(db, name)) is None or value < known:
        put(db, name, value)
