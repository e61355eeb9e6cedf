"""Where Telegram differs: topics, chains of replies, and posts whose answers are lost."""

import signal

import aiohttp
import pytest

from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("telegram")


async def test_each_topic_has_its_own_session(chat, latch):
    chat.bot["group_mode"] = "chat"
    bugs, ideas = (chat.member.at(chat.stage.topic(chat.group(), name)) for name in ("a", "b"))
    await bugs.say(latch.wait, mention=True)
    assert "beside" in await ideas.ask("echo beside", mention=True)
    assert "number 1 in line" in await bugs.say("true", mention=True)


async def test_in_privacy_mode_a_reply_to_the_card_continues_its_session(chat):
    member = chat.member.at(chat.group())
    card = await member.ask("echo first", mention=True)
    chat.stage.world.has_privacy_mode = True
    await chat.restart()
    second = await member.at(member.chat, card.shown.id).ask("echo second")
    assert second.shown.thread == card.shown.thread
    assert "Turns so far: 2" in await member.at(member.chat, second.shown.id).say("/status")
    assert "You are" in await member.say("/whoami@crewline_bot")


async def test_a_lost_post_that_cannot_be_found_comes_twice_and_its_turn_runs_once(
    chat, workspace, latch
):
    chat.stage.world.missing_methods.add("editMessageCaption")
    chat.simulator.fail("post", "lose_answer")
    first = await chat.owner.say(f"echo ran >> log; echo begun; {latch.wait}")
    second = await chat.sees("begun")
    await first.click("Stop")
    assert "Stopped" in await second.until_done()
    assert first.buttons == ["Stop"], "the first one stays as it was"
    assert len(chat.stage.shown) == 2
    assert (workspace / "log").read_text() == "ran\n"


async def test_what_was_sent_to_a_killed_gateway_runs_once(chat, workspace, latch):
    await chat.start(as_process=True)
    running = await chat.owner.say(f"echo 1 >> log; echo before; {latch.wait}; echo after")
    await running.until("before")
    await chat.gateway.signal(signal.SIGKILL)
    missed = chat.stage.write(chat.owner.id, chat.owner.chat, {"text": "echo 2 >> log; echo two"})
    chat.stage.updates.add(missed, missed)
    await chat.start()
    latch.open()
    assert "before\nafter" in await running.until_done()
    await (await chat.sees("two")).until_done()
    await chat.owner.ask("echo 3 >> log")
    assert (workspace / "log").read_text() == "1\n2\n3\n"


async def test_a_turn_and_its_session_outlast_the_change_to_a_supergroup(chat, latch):
    chat.bot["group_mode"] = "chat"
    member = chat.member.at(chat.stage.group("small", is_basic=True))
    card = await member.say(f"echo begun; {latch.wait}; echo answered", mention=True)
    await card.until("begun")
    await chat.stage.emit(*chat.stage.upgrade(member.chat))
    latch.open()
    assert "Done" in await chat.sees("answered", where=member.chat)
    assert "Turns so far: 1" in await member.say("/status", mention=True)


async def test_an_owner_who_never_pressed_start_holds_up_no_other(chat, caplog):
    chat.bot["owners"].insert(0, absent := chat.stage.person("absent"))
    chat.stage.world.never_started.add(absent)
    await chat.stranger.say("/start")
    await chat.sees("Request for access", where=chat.owner.chat)
    await chat.gateway.stop()
    assert "people who have pressed Start" in caplog.text


async def test_a_request_for_a_group_gets_a_thread_and_the_reason(chat):
    await chat.owner.send("/group echo $((6 * 7))x")
    assert not (await chat.sees("lets no bot make one")).shown.thread
    assert (await chat.sees("42x")).shown.thread


async def test_a_person_is_granted_by_id(chat):
    await chat.owner.say(f"/grant {chat.stranger.id}")
    assert "guest" in await chat.stranger.say("/whoami")


async def test_a_second_poller_is_not_fought(chat, caplog):
    await chat.start()
    await chat.stage.until(lambda: chat.stage.updates.poll)
    url = f"{chat.stage.url}/bot{chat.stage.world.token}/getUpdates"
    async with aiohttp.ClientSession() as rival, rival.post(url, json={}):
        pass
    await eventually(lambda: "make another bot. Trying again in 15.0 s" in caplog.text)
    chat.stage.refusals.clear()


async def test_a_link_that_starts_the_bot_gets_the_introduction(chat):
    assert (await chat.owner.say("/start abc")).text == (await chat.owner.say("/help")).text


@pytest.mark.usefixtures("unlike_telegram")
async def test_a_rich_message_runs_and_an_unknown_kind_gets_a_reply(chat):
    await chat.start()
    rich = {"blocks": [{"type": "paragraph", "text": "echo $((6 * 7))x"}]}
    for fields in ({"rich_message": rich}, {"hologram": {}}):
        await chat.stage.send(chat.owner.id, chat.owner.chat, "", fields=fields)
    await chat.sees("42x")
    await chat.sees("I cannot read this kind of message (hologram)")


async def test_a_cut_paste_in_a_group_is_one_turn(chat, stored):
    paste = f"a={'x' * 2813}\necho ${{#a}}y # {'z' * 2048}"
    assert "2813y" in await chat.member.at(chat.group()).ask(paste, mention=True)
    assert len(stored("id FROM turns")) == 1
