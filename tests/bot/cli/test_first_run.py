"""What a new user does: the `crewline` command, the shipped bot.yaml, and a browser.

CREWLINE names the command, to try an installed one in place of the checkout's.
"""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from bot.testing.gateway import Gateway
from bot.testing.model import Say, Use
from bot.testing.parts import chromium

pytestmark = pytest.mark.cold

CREWLINE = os.environ.get("CREWLINE", Path(sys.executable).with_name("crewline"))
SHIPPED = Path(__file__).parents[3] / "bot.yaml"

expect.set_options(timeout=30_000)


@pytest.fixture
async def gateway(tmp_path):
    gateway = Gateway(tmp_path)
    gateway.config.write_text(SHIPPED.read_text().replace(":8765", ":0"))
    (tmp_path / "bin").mkdir()
    for name in ("sh", "bash", "env", "mkdir"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name, path=os.defpath))
    gateway.environ["PATH"] = str(tmp_path / "bin")
    yield gateway
    await gateway.aclose()


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium())
        yield await browser.new_page(locale="en-US")
        await browser.close()


async def write(page, gateway, text):
    await gateway.spawn([CREWLINE, "run"])
    await page.goto((await gateway.printed("web: open")).split()[-1])
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def test_with_no_agent_the_shell_is_offered(gateway, page):
    await write(page, gateway, "echo $((6 * 7)) > answer; echo it-$((1 + 1))")
    await gateway.printed("No coding agent")
    await gateway.printed("npm install -g @anthropic-ai/claude-code")
    await expect(page.get_by_text("No coding agent is installed")).to_be_visible()
    await page.get_by_role("button", name="Allow", exact=True).click()
    await expect(page.get_by_role("article").last).to_contain_text("it-2")
    workspace = gateway.config.with_name("workspace")
    assert {file.name: file.read_text() for file in workspace.iterdir()} == {"answer": "42\n"}


async def test_claude_on_the_path_answers_in_the_browser(gateway, page, model, claude_path):
    Path(gateway.environ["PATH"], "claude").symlink_to(claude_path)
    gateway.environ |= model.environment()
    model.script("a folder", Use("Bash", {"command": "mkdir build"}), Say("It is **made**."))
    await write(page, gateway, "Make a folder")
    await page.get_by_role("button", name="Allow", exact=True).click()
    card = page.get_by_role("article").last
    await expect(card).to_contain_text(re.compile(r"Done.*It is made\..*tokens", re.DOTALL))
    await page.reload()
    await expect(card.locator("strong", has_text="made")).to_be_visible()
    assert (gateway.config.with_name("workspace") / "build").is_dir()

    process = gateway.process
    await gateway.signal(signal.SIGINT)
    assert process.returncode == 0
    assert gateway.host_pid is None
    assert not any("Traceback" in line for line in gateway.lines)


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_claude_answers_on_a_platform(chat, claude, model):
    model.script("hello there", Say("Hello yourself."))
    await chat.start(argv=[CREWLINE, "run"])
    assert "Hello yourself." in await chat.owner.ask("hello there")
