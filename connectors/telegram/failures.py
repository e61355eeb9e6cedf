"""What each way of failing means to the caller.

The token is in every URL, and aiohttp's exceptions carry the URL. So neither their text nor their
traceback is passed on.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import aiohttp

from connectors.errors import BadCredentials, ConnectorError, Gone, Refused, TryAgain, Uncertain

CONFLICT_PAUSE = 15.0
"""Seconds. Two programs that poll with one token would otherwise fight as fast as they can."""
WEBHOOK = (
    "This bot has a webhook, so Telegram gives its messages to another program. "
    "Remove it with the Bot API's deleteWebhook, or make another bot."
)

_GONE = (
    "chat not found",
    "chat was deactivated",
    "chat was deleted",
    "message can't be edited",
    "message thread not found",
    "message to delete not found",
    "message to edit not found",
    "message_id_invalid",
    "peer_id_invalid",
    "topic_closed",
    "topic_deleted",
)


class Migrated(Gone):
    """The group has become a supergroup, which has another id."""

    def __init__(self, to: int) -> None:
        super().__init__("The group has become a supergroup.")
        self.to = to


class NotModified(Refused):
    """The message already says this."""


def from_answer(method: str, code: int, why: str, hints: Mapping[str, Any]) -> ConnectorError:
    """The meaning of an answer that says `ok: false`."""
    said, words = f"Telegram refused {method} ({why}).", why.lower()
    if "migrate_to_chat_id" in hints:
        return Migrated(hints["migrate_to_chat_id"])
    if code in (401, 404):
        return BadCredentials(f"Telegram refused bot_token ({why}). Copy it again from @BotFather.")
    if code == 409:
        rival = "Another program polls with this bot's token. Stop it, or make another bot."
        return TryAgain(WEBHOOK if "webhook" in words else rival, after=CONFLICT_PAUSE)
    if code == 429:
        return TryAgain(said, after=hints.get("retry_after"))
    if code >= 500:
        return Uncertain(said)
    if code == 403 or any(phrase in words for phrase in _GONE):
        is_unmet = "initiate" in words or "chat not found" in words
        hint = " A bot can write only to its groups, and to people who have pressed Start."
        return Gone(said + hint if is_unmet else said)
    if "temporarily unavailable" in words:
        return TryAgain(said)
    return NotModified(said) if "message is not modified" in words else Refused(said)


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
