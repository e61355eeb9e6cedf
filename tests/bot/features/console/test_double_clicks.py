"""A button never moves under a pointer that has just pressed it, in the chat or in the console."""

import pytest
from playwright.async_api import expect

from bot.testing.gateway import eventually


async def click_twice(page, button, has_acted, *, count):
    """The second click comes once the bot has acted on the first, when the page would change."""
    await button.hover()
    box, pressed = await button.bounding_box(), await button.element_handle()
    # The page's timers stand still, so that a slow machine cannot outlast the hold.
    await page.clock.pause_at(await page.evaluate("Date.now() / 1000 + 1"))
    await page.mouse.down()
    await page.mouse.up()
    await has_acted()
    await page.clock.run_for(600)
    assert await pressed.bounding_box() == box
    await page.mouse.down(click_count=count)
    await page.mouse.up(click_count=count)
    await page.clock.resume()


@pytest.mark.platforms("web")
@pytest.mark.parametrize("count", [1, 2], ids=["slow", "quick"])
async def test_a_double_click_on_allow_does_not_stop(
    chat, console, open_page, asking, latch, count
):
    card = await (await chat.owner.say(f"echo be''gun; {latch.wait}")).until("Permission needed")
    await console.start()
    page = await open_page(f"{console.url}/#token={console.token}&chat={chat.owner.chat}")
    allow = page.get_by_role("button", name="Allow", exact=True)
    await click_twice(page, allow, lambda: card.until("begun"), count=count)
    await expect(allow).to_have_count(0)
    await expect(page.get_by_role("button", name="Stop")).to_be_enabled()
    latch.open()
    assert "Done" in await card.until_done()
    assert len(chat.gateway.select("1 FROM inbox WHERE kind = 'Click'")) == 1


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("count", [1, 2], ids=["slow", "quick"])
async def test_a_double_click_lets_in_one_stranger(chat, console, open_page, stored, count):
    await console.start()
    for name in ("one", "two"):
        await chat.person(name).say("let me in")
    page = await open_page(f"{console.url}/console#token={console.token}")
    await page.get_by_role("link", name="People").click()
    allow = page.get_by_role("button", name="for a day")
    await expect(allow).to_have_count(2)

    async def has_acted():
        await eventually(lambda: stored("1 FROM grants"))
        await console.get("people")

    await click_twice(page, allow.first, has_acted, count=count)
    await expect(allow).to_have_count(1)
    assert len(stored("1 FROM audit WHERE action LIKE 'console%'")) == 1

    # The second half of a double click counts for nothing, however late it comes.
    await allow.hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await page.get_by_role("button", name="Refuse").click()
    await expect(allow).to_have_count(0)
    assert len(stored("1 FROM grants")) == 1
