"""A gateway that no longer leads must not reach a platform."""

import pytest

from bot.config.bots import load_platform
from bot.testing.listener import MemoryStore
from connectors.base import Context
from connectors.card import Card
from connectors.model import Address
from connectors.network import Network

pytestmark = pytest.mark.every_platform


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_every_call_of_a_connector_passes_the_fence(chat):
    is_leading = True

    async def fence():
        if not is_leading:
            raise NotImplementedError("fenced")

    section = dict(chat.simulator.settings())
    platform = load_platform(section.pop("platform"))
    context = Context(bot="team", network=Network({}, fence=fence), store=MemoryStore())
    connector = platform.connect(platform.settings(**section), context)
    try:
        sent = await connector.post(Address(chat=chat.owner.chat), Card(text="Done"), key="key")
        is_leading = False
        with pytest.raises(NotImplementedError, match="fenced"):
            await connector.edit(sent, Card(text="Working"))
    finally:
        await connector.aclose()
    assert [post.text for post in chat.stage.shown] == ["Done"]
