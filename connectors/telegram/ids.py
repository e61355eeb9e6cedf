"""Our ids for Telegram's chats and messages. They are stored, so their spelling is fixed.

A chat is its number, and a forum's topic is a chat of its own: `-1001234_7`. Each chat numbers its
messages apart, so a message's id holds its chat's number too: `-1001234.56`.
"""

import re
from collections.abc import Mapping
from typing import Any

from connectors.errors import Gone

SUPERGROUPS = -(10**12)
"""A supergroup's number is this, less the number that its links have."""


def of_chat(number: int, topic: int | None) -> str:
    return f"{number}_{topic}" if topic else str(number)


def read_chat(chat: str) -> tuple[int, int | None]:
    """Return a chat's number and its topic."""
    if not (found := re.fullmatch(r"(-?\d+)(?:_(\d+))?", chat)):
        raise Gone(f"{chat} is not the id of a Telegram chat, such as -1001234567890.")
    return int(found[1]), int(found[2]) if found[2] else None


def topic_of(message: Mapping[str, Any]) -> int | None:
    """Outside a forum, `message_thread_id` names a chain of replies."""
    return message.get("message_thread_id") if message.get("is_topic_message") else None


def group_of(chat: str) -> str | None:
    """The group that a chat is, or is a topic of. A person's number is positive."""
    return without_topic(chat) if chat.startswith("-") else None


def without_topic(chat: str) -> str:
    return chat.partition("_")[0]


def of_message(chat: int, number: int) -> str:
    return f"{chat}.{number}"


def read_message(message: str) -> tuple[int, int]:
    """Return the numbers of a message's chat and of the message."""
    if not (found := re.fullmatch(r"(-?\d+)\.(\d+)", message)):
        raise Gone(f"{message} is not the id of a Telegram message, such as -1001234567890.56.")
    return int(found[1]), int(found[2])


def link_to(chat: str, message: str | None) -> str:
    """A link to a message, or else to a topic. Only those of a supergroup have one."""
    group, number = read_message(message) if message else read_chat(chat)
    return (
        f"https://t.me/c/{SUPERGROUPS - group}/{number}" if group < SUPERGROUPS and number else ""
    )
