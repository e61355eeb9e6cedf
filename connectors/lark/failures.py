"""Lark's error codes and the network's failures, as the errors that the bot acts on."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import aiohttp

from connectors.errors import (
    BadCredentials,
    ConnectorError,
    Gone,
    MissingScope,
    Refused,
    Sensitive,
    TryAgain,
    Uncertain,
)


class TokenRejected(BadCredentials):
    pass


class MessageGone(Gone):
    """The message or its thread is gone, but the chat is still there."""


class NoThreads(Refused):
    """This message cannot have a thread."""


class CardRejected(Refused):
    pass


class StreamClosed(Refused):
    pass


class SequenceTooLow(TryAgain):
    pass


_RATE_LIMITS = (99991400, 230020, 11232)
_KINDS: dict[tuple[int, ...], tuple[type[ConnectorError], str]] = {
    (99991661, 99991663, 99991664, 99991665): (TokenRejected, "Check app_id and app_secret."),
    (99991672, 230027): (MissingScope, "Give the app that scope and publish a new version."),
    (230006,): (Refused, "Enable the app's bot and publish a new version."),
    (230013,): (Refused, "Add this person to the app's availability range."),
    (230002, 232009, 232011): (Gone, "The bot is no longer in that chat."),
    (230011, 230019, 230110, 231003): (MessageGone, ""),
    (200740, 200750, 230031): (Gone, "A card can be edited for 14 days."),
    (230022, 230028): (Sensitive, ""),
    (230071, 230072): (NoThreads, ""),
    (230099, 200220): (CardRejected, ""),
    (200850, 300309): (StreamClosed, ""),
    (300317,): (SequenceTooLow, ""),
    (200810, 231015, 232019): (TryAgain, ""),
    (1, 1000040343): (TryAgain, "Lark is busy."),
    (1000040350,): (TryAgain, "The app has too many connections open."),
    (230049,): (Uncertain, ""),
}


def from_answer(*, code: int, reason: str, status: int, headers: Mapping[str, str]) -> Exception:
    text = f"Lark answered: {reason} (code {code})."
    if status == 429 or code in _RATE_LIMITS:
        wait = headers.get("x-ogw-ratelimit-reset", "")
        return TryAgain(text, after=float(wait) if wait.isdecimal() else None)
    for codes, (kind, advice) in _KINDS.items():
        if code in codes:
            return kind(f"{text} {advice}".strip())
    return Uncertain(text) if status >= 500 else Refused(text)


def from_page(status: int) -> Exception:
    """The error for an answer that is not Lark's own: a gateway's, say, or a proxy's."""
    if status == 413:
        return Refused("Lark or a proxy refused it as too large (HTTP 413).")
    text = f"Lark's address answered with HTTP {status} and no result."
    if 300 <= status < 500:
        return TryAgain(f"{text} Check api_url and the proxy.")
    return Uncertain(text)


@contextmanager
def translated() -> Iterator[None]:
    """Turn the network's failures into ours. aiohttp's own texts can hold secret URLs."""
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise TryAgain(f"Cannot reach {error.host}:{error.port}: {error.os_error}") from None
    except aiohttp.ClientHttpProxyError as error:
        raise TryAgain(f"The proxy answered HTTP {error.status} for Lark's address.") from None
    except TimeoutError:
        raise Uncertain("Lark did not answer in time.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Uncertain(f"The connection to Lark broke ({type(error).__name__}).") from None
