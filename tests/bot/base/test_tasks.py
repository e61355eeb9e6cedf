"""Nothing that `both` starts is still running when it returns or raises."""

import asyncio

import pytest

from bot.base.tasks import both


async def test_an_error_is_raised_once_the_other_has_ended():
    async def fail():
        raise KeyError

    for order in (iter, reversed):
        slow = asyncio.create_task(asyncio.sleep(0.01))
        with pytest.raises(KeyError):
            await both(*order([fail(), slow]))
        assert slow.done()
