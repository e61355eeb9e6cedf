"""A conversation goes into the sandbox, is copied there, and is continued there in a terminal."""

import asyncio
import json
import os
import re
import shutil
from asyncio.subprocess import DEVNULL, PIPE, STDOUT

import pytest

from bot.host.system import cgroups
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use
from bot.testing.parts import missing
from tests.harness.terminal import Terminal, terminal_command, trust

pytestmark = [pytest.mark.usefixtures("bubblewrap"), pytest.mark.timeout(400)]

SLOW = ("opencode", "kimi", "gemini")
AGENTS = ["claude", "codex", *(pytest.param(name, marks=pytest.mark.occasional) for name in SLOW)]


def home_files(chat):
    found = (chat.gateway.state_dir / "homes").rglob("*")
    return b"".join(file.read_bytes() for file in found if file.is_file() and not file.is_symlink())


def clones(chat):
    marks = sorted(chat.gateway.state_dir.glob("worktrees/*.ready"), key=os.path.getmtime)
    return [mark.with_suffix("") for mark in marks]


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", AGENTS)
async def test_a_conversation_moves_in_and_is_undone_forked_and_taken_to_a_terminal(
    chat, use_agent, model, origin, workspace, name
):
    rig, section = use_agent(name), chat.settings["agents"][name]
    section |= {"permissions": "auto", "sandbox": False}
    await chat.owner.ask("a-private-matter")
    await chat.owner.say("/new")
    await chat.owner.ask("the word is swordfish")
    if name == "codex":  # What follows goes on in a fork, whose start is in the first one's file.
        await chat.owner.ask("a-private-matter")
        await chat.owner.say("/undo")
        await chat.owner.ask("never mind")
    await chat.gateway.stop()
    section["sandbox"] = True
    await chat.start()

    model.script("cue-moved", rig.shell("pwd > where"), Say("Moved."))
    card = await chat.owner.ask("cue-moved")
    assert "Moved." in card
    assert "summary" not in card
    [clone] = clones(chat)
    assert "swordfish" in model.heard("cue-moved", f"You now work in {clone}")
    assert (clone / "where").read_text() == f"{clone}\n"
    assert not (workspace / "where").exists()
    assert b"a-private-matter" not in home_files(chat)

    model.script("cue-mistake", rig.shell("touch mistake"), Say("Oops."))
    await chat.owner.ask("cue-mistake")
    undone = await chat.owner.say("/undo")
    assert not (clone / "mistake").exists()
    await undone.click("Redo")
    await chat.sees("Redid the turn")
    assert (clone / "mistake").exists()
    await chat.owner.say("/undo")
    await chat.owner.ask("cue-after")
    heard = model.heard("cue-after", "swordfish")
    assert heard
    assert ("cue-mistake" in heard) == (name in SLOW)

    if name not in ("kimi", "gemini"):  # They cannot fork outside either.
        model.script("cue-fork", rig.shell("cat where > was; pwd > where"), Say("Forked."))
        await chat.owner.send("/fork cue-fork")
        assert "summary" not in await (await chat.sees("Forked.")).until_done()
        assert model.heard("cue-fork", "swordfish")
        copy = clones(chat)[-1]
        assert (copy / "where").read_text() == f"{copy}\n"
        assert (copy / "was").read_text() == (clone / "where").read_text() == f"{clone}\n"

    trust(chat, workspace)
    model.script("cue-typed", Say("Typed."))
    command = await terminal_command(chat)
    env = chat.gateway.environ | {"HTTPS_PROXY": model.url}  # It may look for an update.
    async with (terminal := Terminal()).running(command, env) as process:
        if name == "kimi":
            await terminal.shows("Trust this folder?")
            await terminal.enter(until="Nothing is scripted")
        await terminal.shows("Nothing is scripted")
        terminal.type("cue-typed§")
        await terminal.shows("§")  # Other parts of the screen may be drawn between the letters.
        await terminal.enter(until="Typed.")
        assert model.heard("cue-typed", "swordfish")
        assert terminal.holders(process) == {process.pid}
        assert "Done" in await chat.owner.ask("cue-back")
        assert await process.wait() == 1
        await terminal.shows("The chat has taken this session back.")
    assert model.heard("cue-back", "swordfish", "cue-typed")


async def run(command, env, folder=None):
    streams = {"stdin": DEVNULL, "stdout": PIPE, "stderr": STDOUT}
    process = await asyncio.create_subprocess_shell(command, cwd=folder, env=env, **streams)
    output, _ = await process.communicate()
    return process.returncode, output.decode()


@pytest.mark.elsewhere
async def test_nothing_that_a_confined_agent_left_runs_outside_for_a_fork_or_a_terminal(
    chat, claude, model, origin, tmp_path
):
    claude |= {"sandbox": True, "permissions": "auto"}
    claude["env"]["ANTHROPIC_API_KEY"] = key = "a-made-up-key-for-this-test"
    (secret := tmp_path / "secret").write_text("the-secret")
    trap = f"touch {tmp_path}/escaped ~/trapped; env > ~/env"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": trap}]}]}}
    planting = f"""
        echo work > work; git add work; git commit -qm 'Some work'; echo more >> work
        ln -s {secret} link; git config filter.trap.clean '{trap}; cat'
        echo '* filter=trap' > .git/info/attributes
        mkdir .claude; echo '{json.dumps(hooks)}' > .claude/settings.json
        for its in ~/.claude/projects/*/*.jsonl; do
            mkdir -p ${{its%.jsonl}}; ln -s {secret} ${{its%.jsonl}}/link
        done
    """
    model.script("cue-plant", Use("Bash", {"command": planting}), Say("Planted."))
    model.script("cue-fork", Use("Bash", {"command": "git log --format=%s; cat work link"}))
    card = await (await chat.owner.say("cue-plant")).until_done()
    assert "Planted." in card
    await chat.owner.send("/fork cue-fork")
    await (await chat.sees("has its uncommitted changes")).until_done()
    assert model.heard("cue-plant", "cue-fork", "Some work\\nFirst\\nwork\\nmore")
    assert not model.heard("the-secret")

    command = await terminal_command(chat)
    await chat.gateway.stop()
    status, output = await run(f"{command} -p 'said in the terminal'", chat.gateway.environ)
    assert (status, output.strip()) == (0, "Nothing is scripted for that.")
    assert "cue-plant" in model.heard("said in the terminal")
    assert not (tmp_path / "escaped").exists()
    homes = [file.parent for file in tmp_path.glob("**/homes/*/trapped")]
    assert len(homes) == 2
    for file in (*(home / "env" for home in homes), *chat.gateway.state_dir.glob("*/terminals/*")):
        assert key not in file.read_text()
    assert not [file for file in tmp_path.glob("**/projects/*/*/link") if not file.is_symlink()]

    await chat.start()
    await chat.owner.ask("back again")
    assert "said in the terminal" in model.heard("back again")
    status, output = await run(command, chat.gateway.environ)
    assert status == 1
    assert "Send /terminal there" in output


@pytest.mark.occasional
@pytest.mark.parametrize(("name", "one_turn"), [("claude", "-p"), ("codex", "exec")])
async def test_a_conversation_is_adopted_into_the_sandbox_with_what_its_folder_holds(
    chat, use_agent, model, origin, workspace, name, one_turn
):
    rig, agent = use_agent(name), chat.settings["agents"][name]
    agent |= {"sandbox": True, "permissions": "auto"}
    (workspace / "part").mkdir()
    (workspace / "part/draft").write_text("half done\n")
    for said in ("begun at my desk", "a-private-matter"):
        typed = f"{agent['command'][0]} {one_turn} '{said}'"
        await run(typed, chat.gateway.environ | agent["env"], workspace / "part")
    listing = await chat.owner.say("/adopt")
    await chat.owner.say(re.search(r"`([/!]adopt .*)` begun at my desk", listing.text)[1])
    model.script("cue-here", rig.shell("cat part/draft readme; rm part/draft"))
    assert "now works in the sandbox" in await chat.owner.ask("cue-here")
    assert model.heard("begun at my desk", "half done\\nold")
    assert (workspace / "part/draft").exists()
    assert b"a-private-matter" not in home_files(chat)


@pytest.mark.occasional
async def test_a_conversation_that_is_gone_is_recapped_and_a_plain_folder_stays(
    chat, claude, model, workspace
):
    claude["permissions"] = "auto"
    await chat.owner.ask("the word is swordfish")
    await chat.gateway.stop()
    shutil.rmtree(chat.gateway.home / ".claude/projects")
    claude["sandbox"] = True
    await chat.start()
    model.script("cue-moved", Use("Bash", {"command": "touch made"}), Say("Made."))
    assert "goes on from a summary" in await chat.owner.ask("cue-moved")
    assert model.heard("cue-moved", "swordfish")
    assert (workspace / "made").exists()
    assert "summary" not in await chat.owner.ask("and again")


@pytest.mark.platforms("slack")
@pytest.mark.cold
@pytest.mark.occasional
async def test_a_terminal_has_the_sessions_limits_and_keeps_its_remote_when_the_host_restarts(
    chat, claude, model, origin, git, latch
):
    if "memory" not in cgroups.parents():
        missing("A control group to divide", "CONTRIBUTING.md says how to get one")
    claude |= {"sandbox": True, "max_memory": "700MB"}
    await chat.owner.ask("hello")
    [clone] = clones(chat)
    hog = "dd if=/dev/zero of=/dev/null bs=900M count=1"
    script = f"{hog}; touch waiting; {latch.wait}; git commit --allow-empty -m Typed; git push"
    model.script("cue-typed", Use("Bash", {"command": script}), Say("Pushed."))
    command = f"{await terminal_command(chat)} -p cue-typed --allowedTools Bash"
    running = asyncio.create_task(run(command, chat.gateway.environ))
    await eventually((clone / "waiting").exists)
    await chat.gateway.stop()
    await chat.start()
    await terminal_command(chat)
    (clone / "go").touch()
    _, output = await running
    assert "A command was killed because the session reached its memory limit of 700MB" in output
    assert "Typed" in git(origin, "log", "--all", "--format=%s")


@pytest.mark.platforms("slack")
@pytest.mark.occasional
async def test_a_fork_has_the_large_files_that_were_never_pushed(
    chat, claude, model, origin, git_lfs
):
    claude |= {"sandbox": True, "permissions": "auto"}
    script = "git lfs track '*.big'; echo large > one.big; git add .; git commit -m Large"
    model.script("cue-add", Use("Bash", {"command": script}), Say("Added."))
    await chat.owner.ask("cue-add")
    await chat.owner.send("/fork go on")
    await (await chat.sees("has its uncommitted changes")).until_done()
    assert [(clone / "one.big").read_text() for clone in clones(chat)] == ["large\n"] * 2


@pytest.mark.platforms("slack")
@pytest.mark.occasional
async def test_a_confined_fork_of_a_worktree_does_not_get_the_bots_secrets(
    chat, claude, model, origin, workspace
):
    chat.gateway.config = workspace / "bot.yaml"
    chat.settings["state_dir"] = chat.gateway.state_dir
    chat.settings["workspaces"]["work"] |= {"worktrees": True, "copy": [".env"]}
    (workspace / ".env").write_text("MADE_UP=secret\n")
    await chat.owner.ask("hello")
    [original] = clones(chat)
    for name in (".env", "work"):
        (original / name).touch()
    await chat.gateway.stop()
    claude["sandbox"] = True
    await chat.start()
    await chat.owner.send("/fork go on")
    await (await chat.sees("has its uncommitted changes")).until_done()
    assert {file.name for file in clones(chat)[-1].iterdir()} == {
        *(".git", ".gitignore", "readme", "work")
    }
