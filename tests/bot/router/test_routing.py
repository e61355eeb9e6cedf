"""Who is heard, where, and in which session."""

import pytest

with_groups = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.mark.every_platform
@with_groups
async def test_a_mention_starts_a_thread_that_needs_no_more_mentions(chat):
    member = chat.member.at(chat.group())
    root = await member.send("echo first", mention=True)
    first = await (await chat.sees("first")).until_done()
    second = await member.at(member.chat, root).ask("echo second")
    assert first.shown.thread == second.shown.thread == root
    assert "Turns so far: 2" in await member.at(member.chat, root).say("/status")
    assert len(chat.having("Done")) == 2


@with_groups
async def test_each_thread_has_its_own_session(chat, latch):
    member = chat.member.at(chat.group())
    await member.say(latch.wait, mention=True)
    assert "beside" in await member.ask("echo beside", mention=True)


@pytest.mark.every_platform
@with_groups
async def test_talk_that_is_not_for_us_is_ignored(chat):
    member = chat.member.at(chat.group())
    root = await member.send("echo lunch?")
    assert await chat.ignores(member.send("@all echo hello"))
    assert await chat.ignores(member.at(member.chat, root).send("echo yes"))


@with_groups
async def test_a_stranger_runs_nothing(chat, workspace):
    await chat.stranger.say("touch made")
    await chat.sees("Request for access")
    await chat.stranger.at(chat.group()).send("touch made", mention=True)
    await chat.owner.ask("true")
    assert not (workspace / "made").exists()


@with_groups
async def test_the_shell_is_for_owners_only(chat):
    chat.settings["agents"] = {"shell": {}}
    assert "Only an owner" in await chat.member.say("true")
    assert "No session here" in await chat.member.say("/status")


@pytest.mark.every_platform
@pytest.mark.parametrize("text", ["!status", "/Status", "／status", " /status"])
async def test_a_command_however_it_is_spelt(chat, text):
    assert "No session here" in await chat.owner.say(text)


async def test_a_path_is_not_a_command(chat):
    assert "is missing" in await chat.owner.ask("/bin/echo is missing")


async def test_a_misspelt_command_gets_a_suggestion_and_no_turn(chat):
    assert chat.spelled("Did you mean /status?") in await chat.owner.say("/stauts")
    assert "No session here" in await chat.owner.say("/status")


async def test_help_lists_the_commands(chat):
    reply = await chat.owner.read("/help")
    for name in ("/help", "/status", "/new", "/stop", "/continue"):
        assert chat.spelled(name) in reply


async def test_a_bad_argument_gets_the_usage_and_changes_nothing(chat):
    card = await chat.owner.say("sleep 600")
    assert chat.spelled("Usage: `/stop [all]`") in await chat.owner.say("/stop everything now")
    await card.until("Working")


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark", "web")  # Telegram's apps send entities instead.
@pytest.mark.parametrize("typed", ["`!whoami`", "**/whoami**", "```\n!whoami\n```"])
async def test_a_command_that_is_pasted_with_its_markdown_runs(chat, typed):
    assert "You are" in await chat.owner.say(typed)
