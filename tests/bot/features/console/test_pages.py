"""Chromium drives every page. A script error, a breach of policy or an outside request fails."""

import asyncio
import json
import ssl
import subprocess

import aiohttp
import pytest
import trustme
from aiohttp import web
from playwright.async_api import expect

from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
PAGES = "overview sessions schedules people usage audit undelivered ignored"


@pytest.fixture
def visit(console, open_page):
    async def visit(**options):
        await console.start()
        page = await open_page(f"{console.url}/console#token={console.token}", **options)
        page.on("dialog", lambda dialog: dialog.accept())
        return page

    return visit


async def go(page, name):
    await page.get_by_role("navigation", name="Console").get_by_role("link", name=name).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(name)


async def press(page, label):
    await page.get_by_role("button", name=label, exact=True).click()


async def test_a_turn_is_followed_approved_stopped_and_closed(
    chat, visit, claude, model, workspace
):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init", "-q"], ["commit", "-qm", "first", "--allow-empty"]):
        subprocess.run([*git, *command], cwd=workspace, check=True)
    more, make = asyncio.Event(), Use("Bash", {"command": f"echo '{MARKUP}' | tee made"})
    model.script("cue-make", make, Say(f"It is **made** {MARKUP}", more, " and done."))
    card = await (await chat.member.say(f"cue-make {MARKUP}")).until("Waiting for approval")
    page = await visit()
    await page.get_by_role("link", name="cue-make").click()
    await expect(page.locator(".request")).to_contain_text("| tee made")
    await page.get_by_role("button", name="Allow", exact=True).press("Enter")
    await expect(page.locator(".markdown")).to_have_text(f"It is made {MARKUP}")
    await page.get_by_role("button", name="done Bash echo").press("Space")
    await expect(page.locator(".calls pre")).to_have_text(MARKUP)
    more.set()
    await expect(page.locator(".card")).to_contain_text("and done.")
    await expect(page.get_by_role("button", name="done Bash echo")).to_be_focused()
    assert "Allowed by web:you" in await card.until_done()
    assert await page.locator("main :is(img, b)").count() == 0

    model.script("cue-wait", Say("Waiting.", asyncio.Event()))
    card = await chat.member.say("cue-wait")
    await page.get_by_role("link", name="Changes").click()
    await expect(page.locator(".diff .added").last).to_contain_text(MARKUP)
    await page.get_by_role("link", name="Transcript").click()
    await press(page, "Stop")
    await card.until("Stopped by")
    await press(page, "Close session")
    await expect(page.locator("header")).to_contain_text("Closed")
    await chat.sees(chat.spelled("/resume"))


async def test_a_long_transcript_is_paged_and_keeps_up(chat, console, visit, sql, latch):
    for number in range(12):
        await chat.owner.ask(f"echo answer-{number}")
    [(turn,)] = sql("SELECT id FROM turns WHERE seq = 12")
    for number in range(1, 81):
        sql("INSERT INTO turn_steps VALUES (?, ?, ?, 'done', '')", turn, number, f"step {number}")
    await chat.owner.say(latch.wait)
    page = await visit()
    await page.get_by_role("link", name="answer-0").click()
    await expect(page.locator(".turn")).to_have_count(10)
    await press(page, "Show earlier turns")
    await expect(page.locator(".turn")).to_have_count(13)
    for count in (70, 80):
        await press(page, "Show earlier steps")
        await expect(page.locator(".calls li")).to_have_count(count)
    for number in range(12):
        await chat.owner.send(f"echo later-{number}")
    await expect(page.locator(".turn")).to_have_count(25)
    latch.open()
    await expect(page.locator(".badge", has_text="Done")).to_have_count(25)


async def test_the_lists_and_their_buttons(chat, console, visit):
    page = await visit(viewport={"width": 1100, "height": 768})
    main = page.get_by_role("main")
    await expect(main).to_contain_text("Nothing is running")
    for name, advice in (
        ("Sessions", "starts one"),
        ("Schedules", chat.spelled("/schedule")),
        ("People", chat.spelled("/grant")),
    ):
        await go(page, name)
        await expect(main.locator(".empty")).to_contain_text(advice)

    await chat.member.ask("echo needle")
    await chat.owner.ask("echo hay")
    await chat.member.say("/schedule every day at 9:00 echo tick")
    await chat.member.at(chat.group()).send("not for the bot")
    await chat.stranger.say("let me in")
    await chat.sees("Request for access")
    chat.simulator.fail("post", *["refuse"] * 10)
    chat.simulator.fail("upload", "refuse")
    await chat.owner.send("/whoami")
    await console.until("undelivered", lambda found: found["replies"])
    chat.simulator.mend()

    await go(page, "Sessions")
    await page.get_by_role("searchbox").fill("NEEDLE")
    await page.keyboard.press("Enter")
    await expect(main.locator("td.main")).to_have_text(["echo needle"])
    await go(page, "Schedules")
    await press(page, "Pause")
    await expect(main).to_contain_text("someone paused it")
    await press(page, "Resume")
    await press(page, "Run now")
    await chat.stage.until(lambda: any("tick" in post.text for post in chat.having("Done")))
    await press(page, "Delete")
    await expect(main).to_contain_text("Nothing is scheduled")
    await go(page, "Ignored")
    await expect(main).to_contain_text("The bot was not mentioned")
    await go(page, "People")
    await expect(main.get_by_role("button", name="Refuse")).to_be_in_viewport(ratio=1)
    await press(page, "Allow for a day")
    await expect(main.get_by_role("cell", name="guest")).to_be_visible()
    await press(page, "Revoke")
    await expect(main).to_contain_text("Nobody has a grant")
    await go(page, "Undelivered")
    await press(page, "Retry")
    await chat.sees("You are")
    for name, label, text in (
        ("Usage", "Export CSV", "cost_usd"),
        ("Audit log", "Export JSON", "resend:"),
    ):
        await go(page, name)
        async with page.expect_download() as download:
            await press(page, label)
        assert text in (await (await download.value).path()).read_text()

    phone = await visit(locale="zh-CN", viewport={"width": 360, "height": 700})
    words = json.loads(await phone.evaluate("fetch('words/zh').then(r => r.text())"))
    for name in PAGES.split():
        await phone.get_by_role("link", name=words[f"console.{name}"], exact=True).first.click()
        await expect(phone.get_by_role("heading", level=1)).to_have_text(words[f"console.{name}"])
        assert await phone.evaluate("document.documentElement.scrollWidth") <= 360, name

    await chat.gateway.stop("gateway")
    await page.get_by_role("link", name="Overview").click()
    await expect(page.get_by_role("alert")).to_contain_text("does not answer")
    chat.settings["web"]["listen"] = console.url.removeprefix("http://")
    await chat.start()
    await expect(main).to_contain_text("Connected")
    await expect(page.get_by_role("alert")).to_be_hidden()


@pytest.fixture
async def proxy(console):
    """As nginx would: TLS, another name, and a path that it takes off. Yields its URL."""

    async def forward(request):
        url = f"{console.url}/{request.path_qs.removeprefix('/crew/')}"
        sent = {"headers": request.headers, "data": await request.read(), "allow_redirects": False}
        async with aiohttp.request(request.method, url, **sent) as answer:
            return web.Response(
                status=answer.status, headers=answer.headers, body=await answer.read()
            )

    app, tls = web.Application(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("console.test").configure_cert(tls)
    app.router.add_route("*", "/crew/{path:.*}", forward)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    yield f"https://console.test:{runner.addresses[0][1]}/crew"
    await runner.cleanup()


async def test_an_owner_signs_in_through_a_proxy(chat, console, proxy, open_page, asking):
    chat.settings["web"]["public_url"] = proxy
    await console.start()
    link = await console.link()
    card = await (await chat.member.say("echo hello")).until("Waiting for approval")
    scanner = await open_page(link, ignore_https_errors=True)
    await expect(scanner.get_by_role("button", name="Sign in")).to_be_visible()
    page = await open_page(link, ignore_https_errors=True)
    await press(page, "Sign in")
    await page.get_by_role("link", name="echo hello").click()
    await press(page, "Deny")
    await card.until(f"Denied by @{chat.owner.id}")
    [cookie] = await page.context.cookies()
    assert (cookie["path"], cookie["secure"], cookie["httpOnly"]) == ("/crew/api", True, True)
    await press(scanner, "Sign in")
    await expect(scanner.get_by_role("heading")).to_contain_text("That link was used")
    await page.goto(f"{proxy}/")
    await press(page, "Sign out")
    await expect(page.get_by_role("heading", name="Sign in to the console")).to_be_visible()
    assert await page.context.cookies() == []


async def test_feedback_is_shown_as_text(chat, visit):
    chat.settings["cards"]["feedback"] = True
    await (await chat.member.ask("echo rate me")).click("👎")
    await chat.member.say(f"/comment {MARKUP}")
    page = await visit()
    await go(page, "Sessions")
    await page.get_by_role("link", name="rate me").click()
    await expect(page.locator(".notes")).to_contain_text("Thumbs down from")
    await expect(page.locator(".notes")).to_contain_text(MARKUP)
