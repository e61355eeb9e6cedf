"""A conversation moves between the chat and a terminal, or is copied."""

import asyncio
import re
import shlex

import pytest

from bot.testing.model import Say, Use
from tests.harness.terminal import Terminal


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


@pytest.mark.occasional
@pytest.mark.timeout(400)
@pytest.mark.rotates("sandbox")
@pytest.mark.parametrize("sandbox", [True, False])
async def test_kimis_tools_work_in_a_terminal_and_ask_again_in_the_chat(
    chat, use_agent, model, origin, workspace, bubblewrap, sandbox
):
    rig, section = use_agent("kimi"), chat.settings["agents"]["kimi"]
    section |= {"permissions": "ask", "sandbox": sandbox}
    model.script("cue-first", rig.shell("echo The-$((6*7)) > notes"))
    await (await (await chat.owner.say("cue-first")).click("Allow")).until_done()

    model.script("cue-helper", Use("Read", {"path": "notes"}), Say("Helped."))
    helper = Use("Agent", {"prompt": "cue-helper", "description": "Help"})
    model.script("cue-typed", Use("Read", {"path": "notes"}), helper, Say("Typed."))
    said = (await chat.owner.say("/terminal")).text
    typed = re.search(r"(cd |\S+ terminal --).*", said)[0]
    command = typed if sandbox else shlex.join(("sh", "-c", typed.replace("&&", "&& exec")))
    env = chat.gateway.environ | section["env"] | {"HTTPS_PROXY": model.url}
    async with (terminal := Terminal()).running(command, env):
        await terminal.shows("Trust this folder?")
        await terminal.enter(until="Finished.")
        terminal.type("cue-typed§")
        await terminal.shows("§")
        await terminal.enter(until="Typed.")
    assert model.heard("cue-typed", "The-42")
    assert model.heard("cue-helper", "The-42")

    model.script("cue-resumed", rig.write("unasked", "by-the-subagent"))
    resumed = Use("Agent", {"prompt": "cue-resumed", "description": "Help", "resume": "agent-0"})
    model.script(
        "cue-back", rig.write("unasked", "by-the-agent"), rig.shell("touch unasked"), resumed
    )
    card = await chat.owner.say("cue-back")
    for request in ("+by-the-agent", "touch unasked", "+by-the-subagent"):
        card = await (await card.until(request)).click("Deny")
    await card.until_done()
    assert not [*chat.gateway.state_dir.rglob("unasked"), *workspace.rglob("unasked")]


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
