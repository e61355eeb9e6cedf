"""How a connector says that a call failed. It never retries: its caller decides.

ConnectorError
├── TryAgain             nothing happened; the same call may work later
│   ├── Uncertain        the answer was lost, so the call may have worked
│   │   └── UnknownCode  the platform answered with a code that we do not know
│   └── BadCredentials   nothing works until someone mends the bot's tokens
├── Refused              the platform will never take this call
│   ├── MissingScope     until the app is given a permission
│   └── Sensitive        because of something private in the text, such as an e-mail address
└── Gone                 the chat or message no longer exists, or we are not in it
"""

from collections.abc import Iterator
from contextlib import contextmanager


class ConnectorError(Exception):
    """A call failed. The text says what happened and what to do, and holds no credential."""


class TryAgain(ConnectorError):
    def __init__(self, reason: str, *, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after
        """Seconds that the platform asked us to wait."""


class Uncertain(TryAgain):
    pass


class UnknownCode(Uncertain):
    """The call is tried a few more times, and then counts as `Refused`."""

    most_attempts = 5


class BadCredentials(TryAgain):
    pass


class Refused(ConnectorError):
    pass


class MissingScope(Refused):
    pass


class Sensitive(Refused):
    pass


class Gone(ConnectorError):
    pass


@contextmanager
def refusing_bad_credentials() -> Iterator[None]:
    """Turn `BadCredentials` into `Refused`, so that a connection is given up and not retried."""
    try:
        yield
    except BadCredentials as error:
        raise Refused(str(error)) from None
