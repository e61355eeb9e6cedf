import asyncio
from contextlib import AsyncExitStack

import pytest

from bot.testing.lark import LarkSimulator
from bot.testing.listener import MemoryStore, Recorder
from bot.testing.platform import PATIENCE
from connectors.base import Context
from connectors.lark import PLATFORM
from connectors.model import Address
from connectors.network import Network


@pytest.fixture
async def lark():
    async with LarkSimulator() as simulator:
        yield simulator


@pytest.fixture
def store():
    return MemoryStore()


@pytest.fixture
async def connect(lark, store):
    """Makes a connector. A second one is the same bot after a restart."""
    async with AsyncExitStack() as stack:

        def connect(simulator=lark, *, environ=None, **changes):
            section = {**simulator.settings(), **changes}
            del section["platform"]
            context = Context(bot="test", network=Network(environ or {}), store=store)
            connector = PLATFORM.connect(PLATFORM.settings(**section), context)
            stack.push_async_callback(connector.aclose)
            return connector

        yield connect


@pytest.fixture
async def connector(connect):
    return connect()


@pytest.fixture
async def listen(connect):
    """Starts listening, and returns the task once events are flowing."""
    tasks = []

    async def listen(connector, recorder):
        task = asyncio.create_task(connector.listen(recorder))
        connected = asyncio.create_task(recorder.is_connected.wait())
        tasks.extend([task, connected])
        await asyncio.wait([task, connected], timeout=PATIENCE, return_when="FIRST_COMPLETED")
        assert connected.done(), task.result()
        return task

    yield listen
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def heard(listen, connector):
    recorder = Recorder()
    await listen(connector, recorder)
    return recorder


@pytest.fixture
def ann(lark):
    return lark.person("ann")


@pytest.fixture
def dm(lark, ann):
    return Address(chat=lark.direct_chat(ann))


@pytest.fixture
def elsewhere(lark):
    """Writes in a chat that the bot does not hear."""

    async def write(sender, kind, content, **options):
        chat = lark.group("elsewhere")
        return await lark.send_content(sender, chat, kind, content, is_heard=False, **options)

    return write
