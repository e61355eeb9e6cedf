"""Every retry policy of the gateway."""

import logging
import random
from collections.abc import Callable

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_after_delay,
    stop_before_delay,
    wait_fixed,
    wait_random,
)

log = logging.getLogger(__name__)

MIN_WAIT, MAX_WAIT = 0.1, 30.0


def _backoff() -> Callable[[RetryCallState], float]:
    """Wait as long as the other side asked. If it did not ask, wait twice as long as last time."""
    doublings = 0

    def wait(state: RetryCallState) -> float:
        nonlocal doublings
        doublings = doublings if state.attempt_number > 1 else 0
        if asked := getattr(state.outcome and state.outcome.exception(), "after", None):
            return float(asked)
        seconds = min(MIN_WAIT * 2.0**doublings, MAX_WAIT)
        doublings += seconds < MAX_WAIT
        return seconds + random.uniform(0, MIN_WAIT)

    return wait


def for_ever(errors: type[Exception], doing: str) -> AsyncRetrying:
    """Retry without limit, for work that must not be dropped."""

    def warn(state: RetryCallState) -> None:
        error = str(state.outcome and state.outcome.exception()).rstrip(".")
        log.warning("%s failed: %s. Trying again in %.1f s", doing, error, state.upcoming_sleep)

    return AsyncRetrying(retry=retry_if_exception_type(errors), wait=_backoff(), before_sleep=warn)


def retry_connection(
    errors: type[Exception] | tuple[type[Exception], ...], doing: str
) -> AsyncRetrying:
    """Retry one of our own connections quickly and without limit, logging each new cause."""
    last = ""

    def warn(state: RetryCallState) -> None:
        nonlocal last
        if last != (last := str(state.outcome and state.outcome.exception()).rstrip(".")):
            log.warning("%s failed: %s. Trying again until it works", doing, last)

    retry = retry_if_exception_type(errors)
    return AsyncRetrying(retry=retry, wait=wait_random(0.2, 1), before_sleep=warn)


def briefly(*errors: type[Exception], attempts: int = 5) -> AsyncRetrying:
    """Retry a few times, for work that someone is waiting on and will be told has failed."""

    def has_had_enough(state: RetryCallState) -> bool:
        error = state.outcome and state.outcome.exception()
        return state.attempt_number >= min(attempts, getattr(error, "most_attempts", attempts))

    retry = retry_if_exception_type(errors)
    return AsyncRetrying(retry=retry, wait=_backoff(), stop=has_had_enough, reraise=True)


def up_to(seconds: float, error: type[Exception]) -> AsyncRetrying:
    """Retry while the next attempt would begin within these seconds of the first."""
    retry, stop = retry_if_exception_type(error), stop_before_delay(seconds)
    return AsyncRetrying(retry=retry, wait=_backoff(), stop=stop, reraise=True)


def for_a_while(error: type[Exception], seconds: float) -> Retrying:
    """Retry for some seconds. It blocks, so it is for a command that waits for the gateway."""
    retry, stop = retry_if_exception_type(error), stop_after_delay(seconds)
    return Retrying(retry=retry, wait=wait_fixed(0.5), stop=stop, reraise=True)


def for_a_moment(error: type[Exception]) -> Retrying:
    """Retry for an instant. It blocks, so use it only before the event loop has work."""
    retry = retry_if_exception_type(error)
    return Retrying(retry=retry, wait=wait_fixed(0.02), stop=stop_after_attempt(5), reraise=True)
