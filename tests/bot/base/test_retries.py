from bot.base import retries
from connectors.errors import TryAgain


async def test_a_wait_that_the_platform_asked_for_does_not_lengthen_the_next():
    waits, errors = [], [TryAgain("down"), *[TryAgain("slower", after=7)] * 9, TryAgain("down")]

    async def sleep(seconds):
        waits.append(seconds)

    async def call():
        if errors:
            raise errors.pop(0)

    await retries.for_ever(TryAgain, "Calling").copy(sleep=sleep)(call)
    assert waits[1:-1] == [7] * 9
    assert 0.1 <= waits[0] <= 0.2 <= waits[-1] <= 0.3
