"""`crewline token`: rotating the web chat's, and the audit of every change."""

import asyncio
import json
import subprocess
import sys

import pytest
from playwright.async_api import expect

from bot.testing.gateway import eventually


async def crewline(chat, *arguments):
    argv = sys.executable, "-m", "bot", *arguments, "--config", chat.gateway.config
    output = await asyncio.to_thread(subprocess.check_output, argv, env=chat.gateway.environ)
    return output.decode().strip()


@pytest.mark.platforms("slack")
async def test_rotating_signs_out_every_open_page_at_once(chat, console, open_page):
    await console.sign_in()
    old = console.token
    web_chat = await open_page(f"{console.url}/#token={old}")
    await expect(web_chat.get_by_text("What shall we work on?")).to_be_visible()
    people = await open_page(f"{console.url}/console#token={old}")
    await people.get_by_role("link", name="People").click()
    await expect(people.get_by_role("heading", level=1)).to_have_text("People")
    headers = {"Authorization": f"Bearer {old}"}
    stream = await console.http.get(f"{console.url}/api/chats/events", headers=headers)

    url, _, new = (await crewline(chat, "token", "rotate-web")).partition("/#token=")
    assert url == console.url
    for path in ("/api/chats", "/api/overview", "/metrics"):
        assert [(await console.call("GET", path, key=key))[0] for key in (old, new)] == [401, 200]
    assert (await console.call("GET", "/api/overview"))[0] == 401
    await asyncio.wait_for(stream.read(), 5)
    for page in (web_chat, people):
        await expect(page.locator("#gate")).to_be_visible()
        await expect(page.locator("#app")).to_be_hidden()
    assert new in await crewline(chat, "status")


@pytest.mark.platforms("web")
async def test_every_change_of_a_token_is_audited_with_the_bot_running_or_not(chat, console, latch):
    old = (await console.start()).token
    token = await crewline(chat, "token", "create", "ci", "--all-chats")
    asking = console.call("POST", "/api/turns?wait=60", key=token, json={"text": latch.wait})
    waiting = asyncio.create_task(asking)
    await eventually(lambda: chat.gateway.select("1 FROM turns"))
    await crewline(chat, "token", "revoke", "ci")
    latch.open()
    assert (await waiting)[0] == 401
    await chat.gateway.stop()
    assert "has a new token" in await crewline(chat, "token", "rotate-web")

    await chat.start()
    new = (await console.start()).token
    assert [(await console.call("GET", "/api/me", key=key))[0] for key in (old, new)] == [401, 200]
    audit = await crewline(chat, "audit")
    assert [(load["actor"], load["action"], load["detail"][:2]) for load in json.loads(audit)] == [
        ("cli:local", "token created", "ci"),
        ("cli:local", "token revoked", "ci"),
        ("cli:local", "web token rotated", ""),
    ]
    assert not any(secret in audit for secret in (token, old, new))
