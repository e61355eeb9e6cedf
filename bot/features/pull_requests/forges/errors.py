"""How a call to a forge fails. A forge never retries: its caller decides.

Each text is the forge's own reason, or says what to mend, and holds no credential.
"""

from connectors.errors import TryAgain


class Unavailable(TryAgain):
    """The forge is down or limits our rate, or its answer was lost and the call may have worked.

    A stored job that lets this escape waits, for at least `after` seconds.
    """


class ForgeError(Exception):
    """The forge will not do this, however often it is asked."""


class NoAccess(ForgeError):
    """The token is missing, wrong or expired, or lacks a permission."""


class NotFound(ForgeError):
    pass
