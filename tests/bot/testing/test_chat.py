import asyncio

import pytest

from bot.testing.gateway import eventually


@pytest.mark.platforms("web")
async def test_say_is_not_misled_by_a_post_that_the_page_has_yet_to_show(chat, stored, monkeypatch):
    see = chat.stage._see_message

    async def see_late(message):
        await asyncio.sleep(0.2)
        await see(message)

    monkeypatch.setattr(chat.stage, "_see_message", see_late)
    await chat.owner.send("/whoami")
    await eventually(lambda: stored("seq FROM outbox WHERE state = 'sent'"))
    assert "No session here" in await chat.owner.say("/status")
