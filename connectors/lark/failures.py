"""The failures that the connector itself acts on, and the network's failures as our errors."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp

from connectors.errors import BadCredentials, Gone, Refused, TryAgain, Uncertain


class TokenRejected(BadCredentials):
    pass


class MessageGone(Gone):
    """The message or its thread is gone, but the chat is still there."""


class NoReply(Refused):
    """This message takes no reply, or none in a thread."""


class CardRejected(Refused):
    pass


class StreamClosed(Refused):
    pass


class SequenceTooLow(TryAgain):
    pass


class ServerFault(Uncertain):
    """Lark says that the fault is its own."""


class QuotaSpent(TryAgain):
    pass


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
