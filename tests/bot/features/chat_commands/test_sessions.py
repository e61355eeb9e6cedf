"""Where sessions live, and the commands that manage them."""

import re

import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Use

with_groups = pytest.mark.platforms("slack", "lark", "telegram")


@with_groups
async def test_dm_mode_thread_gives_each_message_a_session(chat):
    chat.bot["dm_mode"] = "thread"
    first, second = await chat.owner.ask("echo 1"), await chat.owner.ask("echo 2")
    assert first.shown.thread
    assert first.shown.thread != second.shown.thread
    status = await chat.owner.say("/status")
    assert "No session here" in status
    assert status.shown.thread is None


@with_groups
async def test_reply_mode_changes_one_chat(chat):
    here, there = chat.member.at(chat.group()), chat.member.at(chat.group("other"))
    assert "No mention is needed" in await here.say("/reply-mode chat never", mention=True)
    assert (await here.ask("echo hi")).shown.thread is None
    assert await chat.ignores(there.send("echo hi"))
    assert "only works in a direct message" in await here.say("/reply-mode group")
    assert "Usage" in await here.say("/reply-mode thread sometimes")
    assert "one session" in await here.say("/reply-mode")


@with_groups
async def test_mention_always_holds_in_our_own_threads(chat):
    chat.bot["mention"] = "always"
    card = await chat.member.at(chat.group()).ask("true", mention=True)
    assert await chat.ignores(chat.member.at(card.shown.chat, card.shown.thread).send("true"))


@pytest.mark.platforms("lark")
@pytest.mark.parametrize("mode", ["thread", "chat"])
async def test_in_a_topic_group_the_answer_stays_in_the_topic(chat, mode):
    chat.bot["group_mode"] = mode
    member = chat.member.at(chat.simulator.topic_group("topics", [chat.member.id]))
    root = await member.send("echo in-topic", mention=True)
    assert (await chat.sees("in-topic")).shown.thread == root


@with_groups
async def test_topic_starts_a_thread_from_the_chat_and_from_another_thread(chat):
    root = await chat.owner.send("/topic echo first")
    assert (await (await chat.sees("first")).until_done()).shown.thread == root
    introduction = await chat.owner.at(chat.owner.chat, root).say("/topic echo $((1 + 1))nd")
    assert introduction.shown.thread is None
    assert (await chat.sees("2nd")).shown.thread == introduction.shown.id
    assert "No session here" in await chat.owner.say("/status")


@pytest.mark.platforms("slack")
async def test_slacks_native_command(chat):
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, chat.group(), "status")
    await chat.sees("No session here", where=chat.group())
    await chat.simulator.slash_command(chat.member.id, chat.group(), "topic echo $((1 + 1))nd")
    assert (await chat.sees("2nd")).shown.thread == (await chat.sees("The request")).shown.id


@pytest.mark.every_platform
@with_groups
async def test_joining_a_group_posts_an_introduction_or_runs_the_opening_turn(chat):
    chat.bot["on_join"] = "echo open''ing"
    await chat.start()
    await chat.simulator.add_bot(chat.stranger.id, chat.group("first"))
    await chat.sees("Hello!", where=chat.group("first"))
    await chat.simulator.add_bot(chat.member.id, chat.group("second"))
    card = await (await chat.sees("opening", where=chat.group("second"))).until_done()
    assert "Turns so far: 1" in await chat.member.at(card.shown.chat, card.shown.thread).say(
        "/status"
    )
    assert len(chat.having("opening")) == 1


@with_groups
async def test_a_closed_thread_hears_only_commands_and_mentions(chat):
    card = await chat.member.at(chat.group()).say("sleep 600", mention=True)
    await card.until("Working")
    member = chat.member.at(card.shown.chat, card.shown.thread)
    waiting = await member.say("echo never")
    assert (await member.say("/close")).shown.thread == card.shown.thread
    assert "Withdrawn" in await waiting.until_done()
    await card.until_done()
    assert await chat.ignores(member.send("thanks"))
    await member.say("/resume")
    assert "back" in await member.ask("echo back")


@pytest.mark.every_platform
@pytest.mark.usefixtures("claude")
async def test_sessions_are_named_listed_and_resumed(chat, model):
    await chat.owner.ask("the password is swordfish")
    await chat.owner.say("/rename The *first* one")
    await chat.owner.ask("/new about marmalade")
    listing = (await chat.owner.say("/sessions")).text
    assert re.search(r"\*\*about marmalade\*\* · claude · .* · open", listing)
    star = r"\*" if chat.stage.platform == "telegram" else r"\\\*"  # Telegram gets no markup.
    first = re.search(rf"`(\w+)` The {star}first{star} one · claude · .* · closed", listing)[1]
    assert "no such closed session" in await chat.owner.say("/resume %")
    await chat.owner.say(f"/resume {first}")
    await chat.owner.ask("what was it?")
    assert "swordfish" in model.heard("what was it?")
    assert "about marmalade" not in model.heard("what was it?")


async def test_restart_gives_a_new_process_the_same_conversation(chat, claude, model, workspace):
    claude["permissions"] = "auto"
    model.script("who are you", Use("Bash", {"command": "echo $PPID > pid"}))
    await chat.owner.ask("who are you")
    await chat.owner.say("/restart")
    await eventually(lambda: not is_running(int((workspace / "pid").read_text())))
    await chat.owner.ask("still there?")
    assert "who are you" in model.heard("still there?")


@pytest.mark.usefixtures("claude")
async def test_model_and_instructions_reach_the_agent(chat, model):
    await chat.owner.say("/model “claude-haiku-4-5”")
    await chat.owner.ask("first question")
    assert model.requests[-1]["model"] == "claude-haiku-4-5"
    assert "Usage" in await chat.owner.say("/model —dangerous")
    await chat.owner.say("/model claude-sonnet-4-5")
    await chat.owner.say("/instructions Speak as a “pirate”.")
    await chat.owner.ask("second question")
    assert model.requests[-1]["model"] == "claude-sonnet-4-5"
    assert "Speak as a “pirate”." in model.heard("second question")
    assert "first question" in model.heard("second question")


async def test_agent_switches_with_a_new_session(chat):
    chat.settings["agents"]["cat"] = {"driver": "command", "command": "cat", "permissions": "auto"}
    await chat.owner.ask("true")
    assert "There are: `sh`, `cat`" in await chat.owner.say("/agent dog")
    assert "Turns so far: 1" in await chat.owner.say("/status")
    await chat.owner.say("/agent CAT")
    assert "no such program" in await chat.owner.ask("no such program")
    assert "no model to choose" in await chat.owner.say("/model x")


@pytest.mark.usefixtures("asking")
async def test_a_change_of_configuration_never_loosens_or_moves_a_session(chat, tmp_path):
    await (await (await chat.owner.say("true")).click("Allow")).until_done()
    chat.settings["agents"]["sh"]["permissions"] = "auto"
    chat.settings["workspaces"]["work"] = {"path": tmp_path / "elsewhere", "create": True}
    await chat.restart()
    card = await (await chat.owner.say("pwd")).click("Allow")
    assert f"{chat.workspace}\n" in await card.until_done()
    assert "elsewhere" in await chat.owner.ask("/new pwd")

    chat.settings["agents"]["sh"]["permissions"] = "ask"
    await chat.restart()
    await (await chat.owner.say("true")).until("Waiting for approval")


async def test_a_session_whose_agent_is_gone_says_so(chat):
    await chat.owner.ask("true")
    chat.settings["agents"] = {"other": chat.settings["agents"]["sh"] | {"command": ["bash"]}}
    await chat.restart()
    assert "no longer in bot.yaml" in await chat.owner.ask("true")


async def test_an_agents_commands_pass_by_the_list_that_the_session_began_with(chat, claude, model):
    assert "no session here" in await chat.owner.say("/context")
    await chat.owner.ask("the password is swordfish")
    claude["commands"] = ["clear"]
    await chat.restart()
    assert "Context Usage" in await chat.owner.ask("!context")
    assert chat.spelled("`/compact`") in await chat.owner.read("/help")
    assert chat.spelled("no command /clear") in await chat.owner.say("/clear")
    await chat.owner.ask("/clear/cache is missing")
    assert "swordfish" in model.heard("/clear/cache is missing")


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("claude")
async def test_text_that_looks_like_an_agents_command_stays_text(chat, model):
    await chat.owner.ask("/new /context")
    assert model.heard("/context")


async def test_language_is_by_bot_and_by_chat(chat):
    chat.bot["language"] = "zh"
    card = await chat.owner.say("sleep 600")
    await card.click("停止")
    await card.until("已停止")
    assert "列出你可以使用的命令" in await chat.owner.say("/帮助 帮助")
    assert "I speak English" in await chat.owner.say("/language EN")
    assert "Done" in await chat.owner.ask("true")


@pytest.mark.platforms("slack")
async def test_a_chats_own_session_can_still_be_stopped_once_it_has_threads(chat):
    card = await (await chat.owner.say("sleep 600")).until("Working")
    await chat.owner.say("/reply-mode thread")
    await chat.owner.send("/stop")
    assert "Stopped" in await card.until_done()
