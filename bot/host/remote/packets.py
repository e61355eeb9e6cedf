"""The parts of git's wire protocol, version 0, that the host reads and writes itself."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

from bot.host.remote.rights import Refused

FLUSH = b"0000"
MAX_TEXT = 60_000
MAX_UPDATES = 1000
MAX_DEPTH = 2**31 - 2
"""One more means no limit, and git then sends the parents of any commit that the client names."""

_ID = r"(?:[0-9a-f]{64}|[0-9a-f]{40})"
_FILTER = r"filter (?:blob:none|blob:limit=\d{1,12}|tree:\d{1,4})"
_UPDATE = re.compile(rf"({_ID}) ({_ID}) ([^\0\s]+)(?:\0.*)?")
_WANT = re.compile(rf"want ({_ID})(?: .*)?")
_NEGOTIATION = re.compile(rf"have {_ID}|deepen-since \d{{1,12}}|{_FILTER}|done")
_SHALLOW = re.compile(rf"shallow ({_ID})")
_DEEPEN = re.compile(r"deepen (\d{1,10})")
_MALFORMED = "This is not a request of git's."


@dataclass(frozen=True, slots=True)
class Update:
    old: str
    """Empty for a new ref."""
    new: str
    """Empty for a deletion."""
    ref: str


@dataclass(frozen=True, slots=True)
class Fetch:
    wanted: set[str]
    shallow: set[str]
    """The commits at which the client's history ends."""
    packets: list[bytes]

    def without_shallow(self, commits: Collection[str]) -> bytes:
        """The request as git may be given it."""
        dropped = {line(f"shallow {commit}") for commit in commits}
        return b"".join(packet for packet in self.packets if packet not in dropped)


def line(text: str) -> bytes:
    return _packet(text.encode(errors="replace")[:MAX_TEXT] + b"\n")


def advertisement(
    service: str,
    refs: Sequence[tuple[str, str]],
    capabilities: str,
    *,
    object_format: str,
    shallow: Iterable[str] = (),
) -> bytes:
    nothing = "capabilities^{}", "0" * (64 if object_format == "sha256" else 40)
    lines = [f"{target} {name}" for name, target in refs or [nothing]]
    lines[0] += f"\0{capabilities} object-format={object_format}"
    lines += (f"shallow {commit}" for commit in shallow)
    return line(f"# service={service}") + FLUSH + b"".join(map(line, lines)) + FLUSH


def read_fetch(request: bytes) -> Fetch:
    """Read what a fetch asks for. Any line that is not known is refused."""
    fetch, at = Fetch(set(), set(), []), 0
    while at < len(request):
        size = _size(request[at : at + 4])
        text = request[at + 4 : at + size].decode(errors="replace").removesuffix("\n")
        at += size or len(FLUSH)
        if want := _WANT.fullmatch(text):
            fetch.wanted.add(want[1])
        elif shallow := _SHALLOW.fullmatch(text):
            fetch.shallow.add(shallow[1])
        elif deepen := _DEEPEN.fullmatch(text):
            text = f"deepen {min(int(deepen[1]), MAX_DEPTH)}"
        elif size and not _NEGOTIATION.fullmatch(text):
            raise Refused(_MALFORMED)
        fetch.packets.append(line(text) if size else FLUSH)
    return fetch


async def read_updates(read: Callable[[int], Awaitable[bytes]]) -> list[Update]:
    """Read what a push asks for. Its pack follows."""
    updates: list[Update] = []
    for _ in range(MAX_UPDATES):
        if not (size := _size(await read(4))):
            return updates
        text = (await read(size - 4)).decode(errors="replace").removesuffix("\n")
        if update := _UPDATE.fullmatch(text):
            old, new = (name if name.strip("0") else "" for name in (update[1], update[2]))
            updates.append(Update(old, new, update[3]))
        elif not text.startswith("shallow "):
            raise Refused(_MALFORMED)
    raise Refused("This pushes too many refs. Push only this session's branch.")


def report(refusals: dict[str, str | None], messages: str = "") -> bytes:
    """The answer to a push: each ref's refusal, if any, and what the remote said."""
    states = (f"ng {ref} {why}" if why else f"ok {ref}" for ref, why in refusals.items())
    said = (line("\2" + text.removeprefix("remote: ")) for text in messages.splitlines())
    status = *map(line, ("unpack ok", *states)), FLUSH
    return b"".join((*said, *(_packet(b"\1" + packet) for packet in status), FLUSH))


def _packet(data: bytes) -> bytes:
    return b"%04x%b" % (len(data) + 4, data)


def _size(header: bytes) -> int:
    if not re.fullmatch(rb"[0-9a-f]{4}", header) or 0 < int(header, 16) <= len(FLUSH):
        raise Refused(_MALFORMED)
    return int(header, 16)
