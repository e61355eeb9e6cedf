"""A conversation moves between the chat and a terminal, or is copied."""

import asyncio
import re

import pytest

from bot.testing.model import Say


async def in_terminal(chat, claude, command, folder=None):
    terminal = await asyncio.create_subprocess_shell(
        command,
        cwd=folder,
        env=chat.gateway.environ | claude["env"],
        stdin=asyncio.subprocess.DEVNULL,
    )
    assert await terminal.wait() == 0


async def test_the_terminal_takes_the_conversation_and_a_message_takes_it_back(chat, claude, model):
    await chat.owner.ask("said in the chat")
    command = re.search(r"cd .*", (await chat.owner.say("/terminal")).text)[0]
    await in_terminal(chat, claude, f"{command} -p 'said in the terminal'")
    assert "said in the chat" in model.heard("said in the terminal")
    await chat.owner.ask("back again")
    assert "said in the terminal" in model.heard("back again")


async def test_an_owner_adopts_a_conversation_of_a_workspace(chat, claude, model, workspace):
    [program] = claude["command"]
    await in_terminal(chat, claude, f"{program} -p 'begun at my desk'", workspace)
    await in_terminal(chat, claude, f"{program} -p 'a private matter'", chat.gateway.home)
    listing = await chat.owner.say("/adopt")
    assert "a private matter" not in listing
    command = re.search(r"`([/!]adopt .*)` begun at my desk", listing.text)[1]
    assert "Carrying on with: begun at my desk" in await chat.owner.say(command)
    await chat.owner.ask("and now here")
    assert "begun at my desk" in model.heard("and now here")
    assert "no such conversation" in await chat.owner.say(command)


@pytest.mark.usefixtures("claude")
async def test_a_fork_knows_the_past_and_leaves_the_original_alone(chat, model):
    model.script("in the copy", Say("A copy speaks."))
    original = await chat.owner.ask("the password is swordfish")
    await chat.owner.send("/fork in the copy")
    copy = await (await chat.sees("A copy speaks.")).until_done()
    assert (copy.shown.chat, copy.shown.thread) != (original.shown.chat, original.shown.thread)
    assert model.heard("in the copy", "swordfish")
    await chat.gateway.stop()
    await chat.start()
    await chat.owner.ask("in the original")
    assert "in the copy" not in model.heard("in the original")


@pytest.mark.platforms("slack")
async def test_an_agent_that_cannot_says_so(chat):
    await chat.owner.ask("true")
    assert "cannot be copied, because sh does not" in await chat.owner.say("/fork true")
    assert "to a terminal, because sh does not" in await chat.owner.say("/terminal")
