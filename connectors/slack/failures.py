"""What each way of failing means to the caller.

The original exceptions carry request headers and signed URLs, so neither their text nor their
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
    MissingScope,
    Refused,
    TryAgain,
    Uncertain,
    UnknownCode,
)
from connectors.slack import error_codes

_KINDS: dict[str, type[ConnectorError]] = {
    **dict.fromkeys(error_codes.PASSING, TryAgain),
    **dict.fromkeys(error_codes.UNCERTAIN, Uncertain),
    **dict.fromkeys(error_codes.GONE, Gone),
    **dict.fromkeys(error_codes.FINAL, Refused),
}


def from_answer(method: str, answer: Mapping[str, Any]) -> ConnectorError:
    """The meaning of an answer that says `ok: false`."""
    code = answer["error"]
    token = "app_token" if method == "apps.connections.open" else "bot_token"
    if code in error_codes.BAD_TOKEN:
        return BadCredentials(
            f"Slack refused {token} ({code}). Copy it again from the app's settings."
        )
    if code == "missing_scope":
        scope = answer.get("needed", "that it needs")
        return MissingScope(
            f"Slack refused {method} ({code}). Give {token} the scope {scope}, then reinstall."
        )
    details = (answer.get("response_metadata") or {}).get("messages", [])
    return _KINDS.get(code, UnknownCode)(" ".join([f"Slack refused {method} ({code}).", *details]))


def from_status(request: str, status: int, headers: Mapping[str, str]) -> ConnectorError:
    """The meaning of an answer that did not come from the API itself."""
    if status == 413:
        return Refused(f"Slack or a proxy refused {request} as too large (HTTP 413).")
    if status == 429:
        wait = headers.get("Retry-After", "")
        return TryAgain(
            f"Slack is limiting the rate of {request}.",
            after=float(wait) if wait.isdecimal() else None,
        )
    return Uncertain(f"Slack gave no usable answer to {request} (HTTP {status}).")


@contextmanager
def network_failures() -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise TryAgain(f"Slack cannot be reached: {error}") from None
    except aiohttp.ConnectionTimeoutError:
        raise TryAgain("Slack cannot be reached: connecting timed out.") from None
    except aiohttp.ClientHttpProxyError as error:
        raise TryAgain(f"The proxy refused the way to Slack (HTTP {error.status}).") from None
    except (aiohttp.ClientError, OSError) as error:
        raise Uncertain(f"The connection to Slack broke ({type(error).__name__}).") from None
