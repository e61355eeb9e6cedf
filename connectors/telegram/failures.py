"""What each way of failing means to the caller.

The token is in every URL, and aiohttp's exceptions carry the URL. So neither their text nor their
traceback is passed on.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import aiohttp

from connectors.errors import (
    BadCredentials,
    ConnectorError,
    Gone,
    Refused,
    TryAgain,
    Uncertain,
    UnknownCode,
)

CONFLICT_PAUSE = 15.0
"""Seconds. Two programs that poll with one token would otherwise fight as fast as they can."""
WEBHOOK = (
    "This bot has a webhook, so Telegram gives its messages to another program. "
    "Remove it with the Bot API's deleteWebhook, or make another bot."
)

_ESSENTIAL = ("getMe", "getUpdates", "getFile", "sendMessage", "sendDocument", "editMessageText")
"""Every server has these methods, so a 404 for one of them is about the token."""
_TOPIC_GONE = ("message thread not found", "topic_closed", "topic_deleted", "topic_id_invalid")
_GONE = (
    "channel_private",
    "chat not found",
    "chat was deactivated",
    "chat was deleted",
    "chat_write_forbidden",
    "message can't be edited",
    "message not found",
    "message to delete not found",
    "message to edit not found",
    "message to react not found",
    "message_id_invalid",
    "peer_id_invalid",
    "user not found",
)
_REFUSED = (
    "administrator rights",
    "button_data_invalid",
    "can't be deleted",
    "can't parse",
    "chat_admin_required",
    "chat_restricted",
    "entity",
    "entities",
    "file is too big",
    "forum_missing",
    "invalid file_id",
    "is empty",
    "member not found",
    "must be encoded in utf-8",
    "must be non-empty",
    "no rights",
    "not a forum",
    "not enough rights",
    "participant_id_invalid",
    "query is too old",
    "reaction_",
    "there is no",
    "too large",
    "too long",
    "too_long",
    "wrong file identifier",
)
"""Telegram's code is 400 for nearly everything, so the words tell one error from another."""


class Migrated(Gone):
    """The group has become a supergroup, which has another id."""

    def __init__(self, to: int) -> None:
        super().__init__("The group has become a supergroup.")
        self.to = to


class TopicGone(Gone):
    """The topic is closed or deleted, but its chat is still there."""


class NotModified(Refused):
    """The message or the topic is like this already."""


class NoSuchMethod(Refused):
    """The Bot API's server is older than the method."""


def from_answer(method: str, code: int, why: str, hints: Mapping[str, Any]) -> ConnectorError:
    """The meaning of an answer that says `ok: false`."""
    said, words = f"Telegram refused {method} ({why}).", why.lower()
    if "migrate_to_chat_id" in hints:
        return Migrated(hints["migrate_to_chat_id"])
    if code == 404 and method not in _ESSENTIAL:
        return NoSuchMethod(f"This server of the Bot API has no {method}.")
    if code in (401, 404):
        return BadCredentials(f"Telegram refused bot_token ({why}). Copy it again from @BotFather.")
    if code == 409:
        rival = "Another program polls with this bot's token. Stop it, or make another bot."
        return TryAgain(WEBHOOK if "webhook" in words else rival, after=CONFLICT_PAUSE)
    if code == 429:
        return TryAgain(said, after=hints.get("retry_after"))
    return Uncertain(said) if code >= 500 else _from_words(said, code, words)


def _from_words(said: str, code: int, words: str) -> ConnectorError:
    if any(phrase in words for phrase in _TOPIC_GONE):
        return TopicGone(said)
    if code == 403 or any(phrase in words for phrase in _GONE):
        is_unmet = "initiate" in words or "chat not found" in words
        hint = " A bot can write only to its groups, and to people who have pressed Start."
        return Gone(said + hint if is_unmet else said)
    if "temporarily unavailable" in words:
        return TryAgain(said)
    if "is not modified" in words or "_not_modified" in words:
        return NotModified(said)
    is_known = any(phrase in words for phrase in _REFUSED)
    return Refused(said) if is_known else UnknownCode(said)


def from_status(request: str, status: int) -> ConnectorError:
    """The meaning of an answer that did not come from the API itself."""
    if status == 413:
        return Refused(f"Telegram refused {request} as too large.")
    hint = "" if status >= 500 else " Check api_url and the proxy."
    return Uncertain(f"Telegram gave no usable answer to {request} (HTTP {status}).{hint}")


@contextmanager
def network_failures() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientConnectorError as error:  # It names the host alone.
        raise TryAgain(f"Telegram cannot be reached: {error}") from None
    except aiohttp.ConnectionTimeoutError:
        raise TryAgain("Telegram cannot be reached: connecting timed out.") from None
    except aiohttp.ClientHttpProxyError as error:
        raise TryAgain(f"The proxy refused the way to Telegram (HTTP {error.status}).") from None
    except TimeoutError:
        raise Uncertain("The connection to Telegram went silent.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Uncertain(f"The connection to Telegram broke ({type(error).__name__}).") from None
