"""Questions, plans, and the tools that we give an agent."""

import asyncio
import re

import aiohttp
import psutil
import pytest

from bot.core import job_failures
from bot.features.agent_tools.feature import ReadChat
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use
from bot.testing.proxy import Proxy

pytestmark = pytest.mark.usefixtures("claude")
one_platform = pytest.mark.platforms("slack")


def ours(tool, **arguments):
    return Use(f"mcp__crewline__{tool}", arguments)


def asks(text, *labels, multiple=False):
    options = [{"label": label, "description": f"about {label}"} for label in labels]
    return {"question": text, "header": "Q", "options": options, "multiSelect": multiple}


async def test_questions_take_one_choice_several_or_a_typed_answer(chat, model):
    questions = [
        asks("Which colour?", "Red", "Blue"),
        asks("Which sizes?", "S", "M", "L", multiple=True),
        asks("Which name?", "Foo", "Bar"),
    ]
    model.script("interview me", Use("AskUserQuestion", {"questions": questions}), Say("Noted."))
    card = await (await chat.owner.say("interview me")).until("Which colour?")
    assert card.buttons == ["Red", "Blue", "Stop"]
    await card.click("Blue")
    for label in ("☐ L", "☐ M", "☐ S", "☑ M"):
        await card.click(label)
    await chat.stage.until(lambda: card.buttons[:3] == ["☑ S", "☐ M", "☑ L"])
    await (await card.click("Submit")).until("Which name?")
    await chat.owner.send("Call it Quux")
    assert "Noted." in await card.until_done()
    for answer in ("Blue", "S, L", "Call it Quux"):
        assert f"answered: {answer}" in card
        assert f'=\\"{answer}\\"' in model.heard("interview me")
    assert len(chat.stage.shown) == 1


@one_platform
async def test_a_guest_answers_only_their_own_turns_question(chat, model):
    chat.bot |= {"group_mode": "chat", "mention": "never"}
    model.script("ask me", ours("ask_user", question="Go on?", options=["Yes", "No"]))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    guest = chat.stranger.at(chat.group())
    card = await (await chat.owner.at(chat.group()).say("ask me")).click("Yes", by=guest)
    await chat.sees("questions of their own turns")
    own = await guest.say("ask me too")
    await (await card.click("No", by=chat.member)).until_done()
    await own.click("Yes")
    assert f"@{guest.id} answered: Yes" in await own.until_done()


async def test_a_to_do_list_shows_in_the_card(chat, claude, model):
    claude["env"] |= {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1", "ENABLE_TOOL_SEARCH": "false"}
    create = [
        Use("TaskCreate", {"subject": subject, "description": "."}) for subject in ("Read", "Mend")
    ]
    update = Use("TaskUpdate", {"taskId": "1", "status": "completed"})
    model.script("make a plan", *create, update, Say("Halfway."))
    assert "- ☑ Read\n- ☐ Mend" in await chat.owner.ask("make a plan")


@pytest.mark.elsewhere
async def test_send_file_posts_only_files_of_the_workspace(chat, model, workspace):
    (workspace / "结果.csv").write_text("a,b")
    (workspace / "link").symlink_to(chat.gateway.config)
    calls = (ours("send_file", path=path) for path in ("link", "../bot.yaml", "结果.csv"))
    model.script("send it", *calls)
    await chat.owner.ask("send it")
    assert await chat.file("结果.csv") == b"a,b"
    assert sum(len(post.files) for post in chat.stage.shown) == 1
    assert model.heard("send it").count("is outside the workspace") == 2


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark", "telegram")
async def test_read_chat_reads_this_thread_alone(chat, model):
    model.script("catch up", ours("read_chat"))
    member = chat.member.at(chat.group())
    await member.send("talk elsewhere")
    root = await member.send("the build is red")
    await member.at(member.chat, root).ask("catch up", mention=True)
    assert "the build is red" in model.heard("catch up")
    assert "talk elsewhere" not in model.heard("catch up")


@one_platform
async def test_a_tool_that_keeps_failing_says_so_to_the_agent(chat, model, monkeypatch):
    monkeypatch.setattr(job_failures, "MIN_PAUSE", 0.01)
    monkeypatch.setattr(ReadChat, "run", lambda *_: 1 / 0)
    model.script("catch up", ours("read_chat"))
    await chat.owner.ask("catch up")
    assert "ZeroDivisionError" in model.heard("catch up")


@pytest.mark.every_platform
@pytest.mark.platforms("web")
async def test_read_chat_on_the_web(chat, model):
    model.script("catch up", ours("read_chat"))
    await chat.owner.say("/whoami")
    await chat.owner.ask("catch up")
    assert "with the role owner" in model.heard("catch up")


@one_platform
async def test_a_tool_call_waits_out_a_restart_and_runs_once(chat, claude, model, latch):
    claude["permissions"] = "auto"
    (chat.workspace / "a.txt").write_text("content")
    model.script("later", Use("Bash", {"command": latch.wait}), ours("send_file", path="a.txt"))
    card = await (await chat.owner.say("later")).until("Bash until")
    await chat.gateway.stop("gateway")
    latch.open()
    await eventually(lambda: list(chat.gateway.state_dir.glob("host/events/*.json")))
    await chat.start()
    await card.until_done()
    assert await chat.file("a.txt") == b"content"
    assert len(chat.stage.shown) == 2


@one_platform
async def test_the_official_client_works_with_the_sessions_token_alone(chat, model):
    # They take a second to import, which the other tests need not pay.
    import httpx2
    from mcp import ClientSession
    from mcp.client.streamable_http import streamable_http_client

    model.script("hold on", Say("Holding", asyncio.Event()))
    card = await (await chat.owner.say("hold on")).until("Holding")
    [agent] = psutil.Process(chat.gateway.host_pid).children()
    token = agent.environ()["CREWLINE_TOOLS"]
    assert token not in " ".join(agent.cmdline())
    url = re.search(r"http://127.0.0.1:\d+/mcp", " ".join(agent.cmdline()))[0]
    async with aiohttp.request("POST", url, json={}, headers={"Authorization": "Bearer x"}) as no:
        assert no.status == 401

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=30) as http,
        streamable_http_client(url, http_client=http) as (reading, writing, *_),
        ClientSession(reading, writing) as client,
    ):
        await client.initialize()
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == [
            *("send_file", "ask_user", "check_jobs", "nothing_to_report", "read_chat"),
            *("read_turn", "remember", "schedule", "search_history", "start_job", "stop_job"),
            *("wait",),
        ]
        wrong = await client.call_tool("read_chat", {"limit": 0})
        assert "Wrong arguments" in wrong.content[0].text
        asking = asyncio.create_task(client.call_tool("ask_user", {"question": "Why?"}))
        await card.until("Why?")
        await chat.owner.send("Because.")
        assert (await asking).content[0].text == "Because."
        await (await card.click("Stop")).until_done()
        assert "No turn is running" in (await client.call_tool("read_chat", {})).content[0].text


@pytest.mark.platforms("web")
async def test_an_agents_loopback_calls_skip_the_proxy(chat, model):
    model.script("catch up", ours("read_chat"))
    async with Proxy() as proxy:
        chat.gateway.environ |= {"HTTPS_PROXY": proxy.url, "HTTP_PROXY": proxy.url}
        await chat.owner.ask("catch up")
    assert "the latest messages" in model.heard("catch up")
    assert not any(tunnel.startswith(("127.", "http://127.")) for tunnel in proxy.tunnels)
