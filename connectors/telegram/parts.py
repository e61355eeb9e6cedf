"""One act of a person's can arrive as several messages: an album, a run of forwards, or a text
that their app cut for being too long. They are put together again, so that they make one turn."""

from collections.abc import Sequence

from connectors.telegram.api import Json
from connectors.telegram.rich import MAX_TEXT, units

NEARLY_FULL = MAX_TEXT - 200
"""Apps cut a text at a break near the limit."""
MAX_GAP = 1
"""Seconds between the dates of two parts."""


def may_go_on(message: Json) -> bool:
    return "media_group_id" in message or "forward_origin" in message or is_cut(message)


def is_cut(message: Json) -> bool:
    return units(message.get("text", "")) >= NEARLY_FULL


def seam(message: Json) -> str:
    """What stood between this part's text and the next one's."""
    return "" if units(message.get("text", "")) >= MAX_TEXT else "\n"


def gather(updates: Sequence[Json]) -> list[list[Json]]:
    """The updates of each act, in the order in which the acts began."""
    acts: list[list[Json]] = []
    latest: dict[object, list[Json]] = {}
    for update in updates:
        message = update.get("message") or {}
        who = tuple(message.get(key, {}).get("id") for key in ("chat", "from", "sender_chat"))
        act = latest.get(who)
        if not (message and act and _follows(message, act[-1].get("message") or {})):
            acts.append(act := [])
        act.append(update)
        latest[who] = act
    return acts


def _follows(message: Json, last: Json) -> bool:
    if (album := last.get("media_group_id")) and album == message.get("media_group_id"):
        return True
    if message.get("date", 0) - last.get("date", 0) > MAX_GAP or _topic(message) != _topic(last):
        return False
    if "forward_origin" in last or "forward_origin" in message:
        return "forward_origin" in last and "forward_origin" in message
    return is_cut(last) and "text" in message


def _topic(message: Json) -> object:
    return message.get("is_topic_message") and message.get("message_thread_id")
