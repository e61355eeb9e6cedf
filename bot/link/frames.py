"""What the gateway and another machine's relay say to each other around the link's records.

A line stands for one connection of the local link. The gateway opens it under a new id, and the
host answers with its hello and all that it has kept. Whatever may have lost a frame ends the line,
and both ends then repeat what is outstanding, as they do after any connection.
"""

from bot.link.messages import Record, ToGateway, ToHost


class Connect(Record, frozen=True, tag="Dial"):
    """The gateway opens a new line."""

    line: str


class Command(Record, frozen=True, tag="Command"):
    line: str
    number: int
    """Counts from 1 on each line, so that a gap is noticed."""
    record: ToHost


class Refuse(Record, frozen=True, tag="Refuse"):
    """The gateway cannot work with this host."""

    line: str
    reason: str


class Reconnect(Record, frozen=True, tag="Knock"):
    """The relay asks for a new line in place of this one, or, with no id, in place of any."""

    line: str = ""


class Report(Record, frozen=True, tag="Report"):
    line: str
    record: ToGateway


class Stopped(Record, frozen=True, tag="Left"):
    """The host has stopped in order, and all of its events came before this."""

    line: str


class ObjectReference(Record, frozen=True, tag="Parcel"):
    """Stands in for a frame that is too large for a message, and lies in the object store."""

    name: str


Down = Connect | Command | Refuse
Up = Reconnect | Report | Stopped
