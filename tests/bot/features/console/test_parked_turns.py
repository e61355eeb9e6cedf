"""What the console and the metrics show of a parked turn, and the buttons that let it go on."""

import pytest
from playwright.async_api import expect

from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")


async def test_a_webhooks_parked_turn_is_counted_and_allowed(
    chat, console, open_page, claude, model, workspace
):
    commands = "mkdir first", "touch second", "cp second third"
    model.script("cue-triage", *(Use("Bash", {"command": one}) for one in commands), Say("Over."))
    hook = {"chat": chat.group(), "instruction": "cue-triage", "permissions": "ask"}
    chat.settings["webhooks"] = {"ops": hook | {"token": (token := "made-up-for-the-hook")}}
    assert (await console.call("POST", "/hooks/ops", key=token, json={}))[0] == 202
    card = await chat.sees("Parked until")
    overview = await console.get("overview")
    assert (overview["counts"]["waiting"], overview["counts"]["running"]) == (1, 0)
    assert b'turns_unfinished{state="parked"} 1.0' in (await console.call("GET", "/metrics"))[1]

    page = await open_page(f"{console.url}/console#token={console.token}")
    await page.get_by_role("link", name="cue-triage").click()
    await expect(page.locator(".card")).to_contain_text("Waiting for approval (parked)")
    await page.get_by_role("button", name="Keep for workspace").click()
    await expect(page.locator(".request")).to_contain_text("touch second")
    await page.get_by_role("button", name="Allow this turn").click()
    assert "Over." in await card.until_done()
    await expect(page.locator(".verdict")).to_contain_text(
        ["for this workspace: mkdir *", "with the rest of this turn"]
    )
    await expect(page.locator(".card")).not_to_contain_text("approval.")
    assert (workspace / "third").exists()
