import pytest

from bot.features.thread_status import publisher
from bot.testing.gateway import eventually
from storage.documents import Documents
from storage.errors import StorageError

pytestmark = pytest.mark.platforms("slack")


@pytest.fixture(autouse=True)
def surfaces(chat, monkeypatch):
    monkeypatch.setattr(publisher, "PAUSE", 0.01)
    monkeypatch.setattr(publisher, "RETRY_AFTER", 0.01)
    chat.simulator.surfaces.is_agent = True
    return chat.simulator.surfaces


async def shows(chat, thread, status):
    sessions = chat.simulator.surfaces.agent_sessions
    await chat.stage.until(lambda: thread in sessions and sessions[thread].statuses[-1] == status)
    return sessions[thread]


async def begin(chat, text, status="processing"):
    member = chat.member.at(chat.group())
    thread = await member.send(text, mention=True)
    await shows(chat, thread, status)
    return member.at(member.chat, thread)


async def test_a_thread_shows_work_then_rest_and_then_that_it_is_closed(chat, latch):
    there = await begin(chat, f": fix it; {latch.wait}")
    latch.open()
    session = await shows(chat, there.thread, "active")
    assert session.title.startswith(": fix it;")
    assert session.initiator == chat.member.id
    await there.send("/close")
    await shows(chat, there.thread, "closed")
    await there.send("sleep 600", mention=True)
    await chat.stage.until(lambda: session.title == "sleep 600")
    assert session.statuses[-1] == "processing"


async def test_it_is_suspended_while_a_request_waits_for_a_person(chat):
    chat.use_puppet()
    there = await begin(chat, "run rm -r build", "suspended")
    await (await chat.sees("rm -r build")).click("Deny")
    await shows(chat, there.thread, "active")


async def test_slacks_own_stop_needs_the_role_that_the_command_needs(chat):
    there = await begin(chat, "sleep 600")
    await chat.simulator.press_stop(chat.stranger.id, there.chat, there.thread)
    await chat.sees(chat.stranger.id, where=chat.owner.chat)
    assert not chat.having("Stopp")
    await chat.simulator.press_stop(chat.member.id, there.chat, there.thread)
    await chat.sees("Stopped")
    await shows(chat, there.thread, "active")


async def test_the_title_follows_a_rename_on_either_side(chat, surfaces):
    there = await begin(chat, "sleep 600")
    session = surfaces.agent_sessions[there.thread]
    await there.send("/rename The login bug")
    await chat.stage.until(lambda: session.title == "The login bug")
    await chat.simulator.rename_session(chat.member.id, there.chat, there.thread, "Cookies")
    await chat.sees("Cookies")
    assert chat.gateway.select("title FROM sessions") == [("Cookies",)]
    await chat.simulator.rename_session(chat.stranger.id, there.chat, there.thread, "Mine now")
    await chat.stage.until(lambda: session.title == "Cookies")


async def test_work_that_ended_around_a_crash_is_cleared_by_the_next_run(chat, latch):
    await chat.start(as_process=True)
    there = await begin(chat, latch.wait)
    await chat.kill()
    latch.open()
    await chat.start()
    await shows(chat, there.thread, "active")
    await eventually(
        lambda: not chat.gateway.select("1 FROM documents WHERE collection = 'busy_threads'")
    )


async def test_a_failed_call_is_repeated(chat, latch):
    there = await begin(chat, latch.wait)
    chat.simulator.answer_with("agents.sessions.setStatus", "internal_error", "brand_new_code")
    latch.open()
    await shows(chat, there.thread, "active")


@pytest.mark.parametrize("call", ["page", "put", "delete"])
async def test_a_failing_database_delays_it_and_ends_nothing(chat, latch, monkeypatch, call):
    store, failed = getattr(Documents, call), set()

    async def failing_once(self, collection, *arguments, **options):
        if collection not in failed and collection in ("busy_threads", "live-checks"):
            failed.add(collection)
            raise StorageError("disk I/O error")
        return await store(self, collection, *arguments, **options)

    monkeypatch.setattr(Documents, call, failing_once)
    there = await begin(chat, latch.wait)
    latch.open()
    await shows(chat, there.thread, "active")
    await eventually(lambda: "busy_threads" in failed)
    assert "You are" in await chat.owner.say("/whoami")
    assert not chat.gateway.select("kind FROM alerts WHERE kind = 'work_failed'")


async def test_an_app_that_is_no_agent_asks_once_and_tells_nobody(chat, surfaces, latch):
    surfaces.is_agent, chat.settings["alerts"] = False, {}
    member = chat.member.at(chat.group())
    card = await member.say(latch.wait, mention=True)
    await chat.stage.until(lambda: surfaces.refused_sessions)
    latch.open()
    await card.until_done()
    await member.ask("sleep 0.2", mention=True)
    assert surfaces.refused_sessions == 1
    assert {shown.chat for shown in chat.stage.shown} == {member.chat}
