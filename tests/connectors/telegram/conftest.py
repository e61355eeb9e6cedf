import asyncio
import contextlib

import pytest

from bot.testing.listener import MemoryStore, Recorder
from bot.testing.telegram import TelegramSimulator
from connectors.base import Context
from connectors.model import Address
from connectors.network import Network
from connectors.telegram import PLATFORM, parts


@pytest.fixture
async def telegram(monkeypatch):
    monkeypatch.setattr(parts, "PART_SECONDS", 0.01)
    async with TelegramSimulator() as simulator:
        yield simulator


@pytest.fixture
async def connect(telegram):
    """Makes a connector. A second one has the first one's store, as after a restart."""
    context = Context(bot="work", network=Network({}), store=MemoryStore())
    async with contextlib.AsyncExitStack() as stack:

        def make(**changes):
            section = {**telegram.settings(), **changes}
            del section["platform"]
            connector = PLATFORM.connect(PLATFORM.settings(**section), context)
            stack.push_async_callback(connector.aclose)
            return connector

        yield make


@pytest.fixture
async def connector(connect):
    return connect()


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
async def listen(connect, recorder):
    """Starts `listen` and gives its task once events are flowing."""
    tasks = []

    async def start(connector):
        recorder.is_connected.clear()
        tasks.append(task := asyncio.create_task(connector.listen(recorder)))
        await recorder.is_connected.wait()
        return task

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
async def listening(connector, listen):
    return await listen(connector)


@pytest.fixture
def ann(telegram):
    return telegram.person("ann")


@pytest.fixture
def group(telegram):
    return telegram.group("team")


@pytest.fixture
def here(group):
    return Address(chat=group)


@pytest.fixture
def hear(telegram, listening, recorder, ann, group):
    """Has Ann write in the group, and gives the event that it makes."""

    async def send(text="", *, chat=group, thread=None, **fields):
        before = len(recorder.events)
        await telegram.send(ann, chat, text, thread=thread, fields=fields)
        return recorder.events[-1] if len(recorder.events) > before else None

    return send
