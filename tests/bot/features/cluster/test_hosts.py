"""Sessions on other machines: where they go, and what happens when one is cut off or taken away."""

import asyncio
import hashlib
import os
import signal
from urllib.parse import urlsplit

import pytest

from bot.base import state
from bot.testing.gateway import eventually
from bot.testing.servers import Cable

one_platform = pytest.mark.platforms("slack")
WAIT = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture
async def behind_cable(chat, machine):
    """Adds a machine whose network can be cut, and tells of its silence soon."""
    chat.settings["alerts"] = {"host_silent_after": 2, "mute": ["memory", "load", "disk"]}
    async with Cable(urlsplit(chat.settings["link"]).port) as cable:
        laptop = await machine("laptop", join=False)
        laptop.settings["link"] = f"nats://127.0.0.1:{cable.port}"
        await laptop.join()
        await laptop.until_known(chat.gateway)
        yield laptop, cable


def kept(machine):
    return list(machine.state_dir.glob("host/events/*.json"))


async def test_a_turn_runs_in_the_other_machines_workspace(chat, machine):
    laptop = await machine("laptop")
    card = await (await chat.owner.say(f"echo begun; {WAIT}; echo 你好 > made")).until("begun")
    (laptop.workspace / "go").touch()
    assert "Done" in await card.until_done()
    assert (laptop.workspace / "made").read_text() == "你好\n"
    assert "laptop" in await chat.owner.say("/status")
    listed = await chat.owner.say("/hosts")
    assert "online · 0 of 4 turns running · open sessions: 1 · runs `sh` in `work`" in listed
    assert not chat.gateway.host_pid
    await eventually(lambda: not kept(laptop))


@one_platform
async def test_a_waiting_card_whose_post_was_cut_off_is_not_posted_again(chat, machine):
    laptop = await machine("laptop", join=False)
    laptop.settings["max_running"] = 1
    await laptop.join()
    await laptop.until_known(chat.gateway)
    await (await chat.member.say(f"echo begun; {WAIT}")).until("begun")
    chat.simulator.fail("post", "hang")
    card = await chat.owner.say("echo waited")
    await chat.restart()
    (laptop.workspace / "go").touch()
    await (await chat.sees("waited", where=chat.owner.chat)).until_done()
    assert "waited" in card


@one_platform
async def test_large_files_and_answers_travel_both_ways(chat, machine):
    await machine("laptop")
    content = os.urandom(3 * 2**20)
    script = "sha256sum .crewline-uploads/*/big.bin; seq 200000"
    await (await chat.owner.say(script, files=[("big.bin", content)])).until_done()
    words = (await chat.file("answer.md")).decode().replace("`", "").split()
    assert words[0] == hashlib.sha256(content).hexdigest()
    assert sum(map(int, words[2:])) == sum(range(200001))


@one_platform
async def test_new_sessions_spread_and_stay(chat, machine):
    chat.bot["dm_mode"] = "thread"
    one, two = await machine("one"), await machine("two")
    first = await (await chat.owner.say(f"pwd; {WAIT}")).until("/work")
    second = await chat.owner.ask("pwd")
    assert str(one.workspace) in first
    assert str(two.workspace) in second
    assert str(two.workspace) in await chat.owner.ask("pwd"), "the other is still busy"
    (one.workspace / "go").touch()
    await first.until_done()
    again = chat.owner.at(chat.owner.chat, second.shown.thread)
    assert str(two.workspace) in await again.ask("pwd")

    assert "No host is named" in await chat.owner.say("/host three")
    assert "go to" in await chat.owner.say("/host two")
    assert str(two.workspace) in await chat.owner.ask("pwd")
    await chat.owner.say("/host auto")
    assert str(one.workspace) in await chat.owner.ask("pwd")


@one_platform
async def test_a_reserved_host_runs_only_its_peoples_turns(chat, machine):
    chat.settings["local_host"], chat.bot["group_mode"] = True, "chat"
    laptop, group = await machine("laptop", chat.member.id), chat.group()
    assert str(chat.workspace) in await chat.owner.ask("pwd")
    assert str(laptop.workspace) in await chat.member.at(group).ask("pwd", mention=True)
    assert "reserved for other people" in await chat.owner.at(group).say("pwd", mention=True)
    assert "reserved for other people" in await chat.owner.say("/host laptop")
    await chat.owner.at(group).say("/schedule same in 1 second touch made", mention=True)
    await eventually(lambda: len(chat.having("reserved for other people")) == 3)
    assert not (laptop.workspace / "made").exists()


@one_platform
async def test_a_host_gets_what_it_offers_and_none_of_our_secrets(chat, machine, tmp_path):
    (tmp_path / "private").mkdir()
    chat.settings["workspaces"]["private"] = {"path": tmp_path / "private"}
    chat.settings["default_workspace"] = "work"
    chat.settings["agents"]["sh"] |= {"pass_env": ["WHOSE"], "env": {"GIVEN": "by bot.yaml"}}
    chat.gateway.environ["WHOSE"] = "the gateway's"
    laptop = await machine("laptop", join=False)
    laptop.environ["WHOSE"] = "the laptop's"
    laptop.settings["agents"]["sh"]["env"] = {"OWN_KEY": "made-up-for-the-laptop"}
    await laptop.join()
    await laptop.until_known(chat.gateway)
    assert "the laptop's by bot.yaml" in await chat.owner.ask("echo $WHOSE $GIVEN")
    assert chat.bot["bot_token"] not in laptop.config.read_text()
    assert "key=[secret]" in await chat.owner.ask("echo key=$OWN_KEY")
    await chat.owner.say("/repo private")
    assert "No host that is open to you" in await chat.owner.say("pwd")


@one_platform
async def test_a_host_that_is_cut_off_works_on_and_delivers(chat, behind_cable):
    laptop, cable = behind_cable
    card = await (await chat.member.say(f"echo begun; {WAIT}; echo ran >> log")).until("begun")
    cable.cut()
    await chat.sees("The turn waits for it", where=chat.member.chat)
    await chat.sees("laptop has stopped answering", where=chat.owner.chat)
    waiting = await (await chat.owner.say("echo later")).until("until the agents' host answers")
    await waiting.click("Move…")
    await chat.sees("No other host")
    (laptop.workspace / "go").touch()
    await eventually(lambda: kept(laptop))
    cable.mend()
    assert "Done" in await card.until_done()
    assert "later" in await waiting.until_done()
    await chat.sees("laptop is back")
    assert (laptop.workspace / "log").read_text() == "ran\n"


@pytest.mark.platforms("slack", "lark")
@pytest.mark.parametrize("has_finished", [True, False])
async def test_a_moved_session_ignores_its_old_host(chat, machine, behind_cable, has_finished):
    laptop, cable = behind_cable
    card = await (await chat.member.say(f"echo begun; {WAIT}; echo late$?")).until("begun")
    desk = await machine("desk")
    cable.cut()
    waiting = await chat.member.say("pwd")
    await (await chat.sees("The turn waits for it")).click("Move…", by=chat.member)
    offer = await chat.sees("will start without its conversation")
    await offer.click("Move to desk", by=chat.stranger)
    await chat.sees("needs the member role")
    await offer.click("Move to desk", by=chat.member)
    assert "Interrupted" in await card.until_done()
    assert str(desk.workspace) in await waiting.until_done()
    await offer.click("Move to desk", by=chat.member)
    await chat.sees("has already moved this session to desk")

    if has_finished:
        (laptop.workspace / "go").touch()
        await eventually(lambda: kept(laptop))
    cable.mend()
    await chat.sees("laptop is back")
    await eventually(lambda: not any(laptop.state_dir.glob("host/processes/*")))
    await eventually(lambda: not kept(laptop))
    assert "Interrupted" in card
    assert not chat.having("late0")
    assert str(desk.workspace) in await chat.member.ask("pwd")


@one_platform
async def test_a_turn_outlives_the_relay_the_gateway_and_nats(chat, machine):
    await chat.start(as_process=True)
    laptop = await machine("laptop")
    card = await (await chat.owner.say(f"echo ran >> log; echo begun; {WAIT}")).until("begun")
    await laptop.signal(signal.SIGKILL)
    await laptop.join()
    os.kill(state.holder(state.BrokerPaths(chat.gateway.state_dir).lock), signal.SIGKILL)
    assert "next" in await chat.member.ask("echo next")
    await chat.gateway.signal(signal.SIGKILL)
    (laptop.workspace / "go").touch()
    await eventually(lambda: kept(laptop))
    await chat.start()
    assert "Done" in await card.until_done()
    assert (laptop.workspace / "log").read_text() == "ran\n"


@one_platform
async def test_a_killed_host_is_replaced_and_ctrl_c_lets_turns_finish(chat, machine):
    laptop = await machine("laptop")
    card = await (await chat.owner.say(f"echo begun; {WAIT}")).until("begun")
    os.kill(laptop.host_pid, signal.SIGKILL)
    assert "Interrupted" in await card.until_done()
    card = await (await chat.owner.say(f"echo begun; {WAIT}")).until("begun")
    laptop.process.send_signal(signal.SIGINT)
    await laptop.printed("Stopping")
    (laptop.workspace / "go").touch()
    assert await laptop.process.wait() == 0
    assert "Done" in await card.until_done()
    assert not laptop.host_pid
    waiting = await (await chat.owner.say("echo later")).until("until the agents' host answers")
    assert "offline" in await chat.owner.say("/hosts")
    await laptop.join()
    assert "later" in await waiting.until_done()


@one_platform
async def test_draining_and_removing(chat, machine, crewline):
    chat.settings["local_host"] = True
    laptop = await machine("laptop")
    await chat.owner.say("/host laptop")
    card = await (await chat.owner.say(f"echo begun; {WAIT}")).until("begun")
    draining = asyncio.create_task(crewline("host", "drain", "laptop"))
    await laptop.until_known(chat.gateway, "draining")
    waiting = await chat.owner.say("pwd")
    assert not draining.done()
    (laptop.workspace / "go").touch()
    assert "runs nothing" in (await draining)[1]
    assert "Done" in card
    await waiting.until("out of service")
    await crewline("host", "drain", "laptop", "--move")
    assert str(chat.workspace) in await waiting.until_done()
    await chat.sees("has moved from laptop")

    await crewline("host", "resume", "laptop")
    await chat.owner.say("/new")
    await laptop.until_known(chat.gateway)
    card = await (await chat.owner.say("echo begun; sleep 600")).until("begun")
    assert (await crewline("host", "list"))[1].split()[-6:-3] == ["online", "1/4", "1"]
    assert (await crewline("host", "remove", "laptop"))[0] == 0
    assert "Interrupted" in await card.until_done()
    await laptop.printed("cannot join: NATS at")
    assert await laptop.process.wait() == 1
    await eventually(lambda: not laptop.host_pid)


@one_platform
async def test_a_flow_ends_with_a_move_and_is_not_held_by_a_removed_host(chat, machine, crewline):
    chat.use_puppet()
    chat.settings["workspaces"]["work"]["check"] = f"touch checking; {WAIT}"
    laptop = await machine("laptop")
    await chat.owner.send('/goal call finish_goal {"summary": "Done."}')
    goal = await chat.sees("Goal:")
    await eventually((laptop.workspace / "checking").exists)
    await machine("desk")
    await crewline("host", "remove", "laptop")
    await goal.until("laptop does not answer")
    await (await chat.owner.say("/host desk")).click("Move to desk")
    await goal.until("stopped")
