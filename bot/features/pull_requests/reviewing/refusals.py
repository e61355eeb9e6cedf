"""Says in plain words why a forge did not do what a review needs."""

from collections.abc import Iterator
from contextlib import contextmanager

from bot.core.refusals import Refusal
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a forge's errors about the pull request with this name into a `Refusal`."""
    try:
        yield
    except Unavailable as error:
        raise Refusal("review_forge_away", name=name, reason=str(error)) from None
    except NoAccess as error:
        raise Refusal("review_no_access", name=name, reason=str(error)) from None
    except NotFound:
        raise Refusal("review_not_found", name=name) from None
    except ForgeError as error:
        raise Refusal("pull_forge", reason=str(error)) from None
