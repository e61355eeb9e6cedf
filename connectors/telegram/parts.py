"""One act of a person's can arrive as several messages: an album, forwards with their comment, or
a text that their app cut for being too long. They are put together again, to make one turn."""

from collections.abc import Sequence

from connectors.telegram.api import Json
from connectors.telegram.content import leading_command
from connectors.telegram.ids import topic_of
from connectors.telegram.rich import MAX_TEXT, units

SHORTEST_CUT = MAX_TEXT // 2 - 100
"""An app cuts at the best break in the second half of what fits, and trims the pieces."""
NEARLY_FULL = MAX_TEXT - 200
"""Two texts that are shorter together would have been sent as one."""
MAX_GAP = 2
"""Seconds between the dates of two parts, which are rounded down."""
PART_SECONDS = 1.0
"""The wait for the rest of what looks unfinished."""
COMMENT_SECONDS = 0.5
"""The wait after any other text, since an app sends a comment before what it is about."""
MAX_REMEMBERED = 200


def patience(update: Json) -> float:
    """Seconds to wait for a further part after this update."""
    message = update.get("message") or {}
    if "media_group_id" in message or _is_forward(message) or may_be_cut(message):
        return PART_SECONDS
    return COMMENT_SECONDS if _may_be_comment(message) else 0


def may_be_cut(message: Json) -> bool:
    return _length(message) >= SHORTEST_CUT


def seam(message: Json) -> str:
    """What stood between this part's text and the next one's."""
    return "" if _length(message) >= MAX_TEXT else "\n"


def gather(updates: Sequence[Json]) -> list[list[Json]]:
    """The updates of each act, in the order in which the acts began."""
    acts: list[list[Json]] = []
    latest: dict[object, list[Json]] = {}
    for update in updates:
        message = update.get("message") or {}
        who = tuple(message.get(key, {}).get("id") for key in ("chat", "from", "sender_chat"))
        act = latest.get(who)
        if not (message and act and _follows(message, [it.get("message") or {} for it in act])):
            acts.append(act := [])
        act.append(update)
        latest[who] = act
    return acts


class RecentActs:
    """The latest acts that have, or might have had, several parts. An edit brings only one."""

    def __init__(self) -> None:
        self._acts: dict[tuple[int, int], list[Json]] = {}

    def add(self, messages: Sequence[Json]) -> None:
        if len(messages) > 1 or may_be_cut(messages[0]):
            act = list(messages)
            self._acts |= {_identity(part): act for part in act}
        while len(self._acts) > MAX_REMEMBERED:
            del self._acts[next(iter(self._acts))]

    def revise(self, edited: Json) -> list[Json]:
        """All of the act that an edited message belongs to, or nothing if that cannot be told."""
        if not (act := self._acts.get(_identity(edited))):
            return [] if may_be_cut(edited) else [edited]
        act[:] = [edited if _identity(part) == _identity(edited) else part for part in act]
        return act


def _follows(message: Json, act: Sequence[Json]) -> bool:
    last = act[-1]
    if (album := last.get("media_group_id")) and album == message.get("media_group_id"):
        return True
    if message.get("date", 0) - last.get("date", 0) > MAX_GAP or topic_of(message) != topic_of(
        last
    ):
        return False
    if _is_forward(message):
        return _is_forward(last) or _may_be_comment(act[0])
    if _is_forward(last):
        return _may_be_comment(message) and all(map(_is_forward, act))
    return (
        may_be_cut(last) and "text" in message and _length(last) + _length(message) >= NEARLY_FULL
    )


def _may_be_comment(message: Json) -> bool:
    # Most commands would do nothing with a forward, which would so be lost.
    return "text" in message and not leading_command(message["text"])


def _is_forward(message: Json) -> bool:
    return "forward_origin" in message


def _length(message: Json) -> int:
    return units(message.get("text", ""))


def _identity(message: Json) -> tuple[int, int]:
    return message["chat"]["id"], message["message_id"]
