"""The base of all that crosses the link."""

from msgspec import Struct


def _require_tag(name: str) -> str:
    if name != "Record":
        raise TypeError(f'{name} needs a tag of its own: add tag="..." to its class statement')
    return name


class Record(Struct, frozen=True, tag=_require_tag):
    """A record is stored and sent under its tag, which stays the same if its class is renamed."""
