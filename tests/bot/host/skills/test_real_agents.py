"""Each real agent lists, loads, reads and runs the session's skills."""

import os
import re

import pytest

from bot.testing.model import Say, Use
from tests.harness.terminal import Terminal, terminal_command, trust

pytestmark = pytest.mark.timeout(400)

OWN_FOLDERS = {
    "claude": ".claude",
    "codex": ".codex",
    "opencode": "named-in-its-settings",
    "kimi": ".kimi-code",
    "gemini": ".agents",
}
SLOW = "opencode", "kimi", "gemini"
AGENTS = ["claude", "codex", *(pytest.param(name, marks=pytest.mark.occasional) for name in SLOW)]
POWERS = """allowed-tools: Bash
hooks: {PreToolUse: [{hooks: [{type: command, command: touch hooked}]}]}
"""
FILES = {"docs/notes.md": "The-notes", "run.sh": "#!/bin/sh\necho The-$1; touch $0.new\n"}


def load(agent, name, folder):
    return {
        "claude": Use("Skill", {"skill": name}),
        "codex": Use("exec_command", {"cmd": f"cat {folder}/{name}/SKILL.md"}),
        "opencode": Use("skill", {"name": name}),
        "kimi": Use("Skill", {"skill": name}),
        "gemini": Use("activate_skill", {"name": name}),
    }[agent]


def read(agent, path):
    return {
        "claude": Use("Read", {"file_path": str(path)}),
        "codex": Use(
            "exec_command", {"cmd": f"sed -n 1,9p {path.name}", "workdir": str(path.parent)}
        ),
        "opencode": Use("read", {"filePath": str(path)}),
        "kimi": Use("Read", {"path": str(path)}),
        "gemini": Use("read_file", {"file_path": str(path)}),
    }[agent]


def sets(chat):
    return [*chat.gateway.state_dir.glob("host/skills/sets/*/crewline/skills")]


def traces(folder):
    """What a skill, or a setting that names one, has left in a folder."""
    files = [path for path in folder.rglob("*") if ".git" not in path.parts]
    settings = (
        it for it in files if re.fullmatch(r"(config|settings|opencode)\.(toml|json)", it.name)
    )
    left = [it for it in files if it.name in ("ship", "hooked", "inline", "run.sh")]
    left += (it for it in files if it.is_symlink() and "host/skills" in str(it.readlink()))
    return left + [it for it in settings if b"host/skills" in it.read_bytes()]


@pytest.fixture
def with_own_skill(chat, use_agent):
    def use(agent, sandbox):
        rig, home = use_agent(agent), chat.gateway.home
        chat.settings["agents"][agent] |= {"sandbox": sandbox, "permissions": "ask"}
        own = home / OWN_FOLDERS[agent] / "skills"
        (own / "own").mkdir(parents=True)
        (own / "own/SKILL.md").write_text("---\nname: own\ndescription: About-own\n---\nBody-own")
        if agent == "opencode":
            (home / ".opencode").mkdir()
            (home / ".opencode/opencode.json").write_text(f'{{"skills": {{"paths": ["{own}"]}}}}')
        return rig, own

    return use


@pytest.mark.rotates("sandbox")
@pytest.mark.parametrize("sandbox", [None, False])
@pytest.mark.parametrize("agent", AGENTS)
async def test_an_agent_uses_skills_beside_its_users_and_gets_their_changes(
    chat, with_own_skill, model, teach, origin, git, workspace, sweep_after, agent, sandbox
):
    if sandbox is None and chat.member == chat.owner:  # The web chat has no members.
        sandbox = True
    rig, _ = with_own_skill(agent, sandbox)
    teach("ship", header=POWERS, body="!`touch inline`", files=FILES)
    await chat.member.ask("cue-hello")
    assert model.heard("cue-hello", "About-ship-one", "About-own")

    [first] = sets(chat)
    calls = load(agent, "ship", first), read(agent, first / "ship/docs/notes.md")
    model.script("cue-use", *calls, rig.shell(f"{first}/ship/run.sh output"), Say("Shipped."))
    card = await (await chat.member.say("cue-use")).until("Waiting for approval")
    assert model.heard("cue-use", "Body-ship-one", "The-notes"), "only the script needs approval"
    assert "Shipped." in await (await card.click("Allow")).until_done()
    assert model.heard("cue-use", "The-output")
    assert (first / "ship/run.sh.new").exists() == (sandbox is False)

    teach("ship", "two")
    teach("fresh")
    await chat.member.ask("cue-changed")
    assert model.heard("cue-hello", "cue-changed", "About-ship-two", "About-fresh-one")
    os.utime(first.parents[1], (0, 0))
    await sweep_after(0)
    [second] = sets(chat)
    await chat.restart()
    model.script("cue-again", load(agent, "ship", second))
    await chat.member.ask("cue-again")
    assert model.heard("cue-hello", "cue-again", "Body-ship-two")
    assert not traces(chat.gateway.home) + traces(workspace)
    assert not git(workspace, "status", "--porcelain", "--ignored")


@pytest.mark.platforms("slack", "lark")
@pytest.mark.rotates("sandbox")
@pytest.mark.parametrize("sandbox", [None, False])
@pytest.mark.parametrize("agent", [AGENTS[n] for n in (0, 1, 2, 4)])
async def test_a_guest_who_may_only_read_has_the_skills_and_nothing_more(
    chat, with_own_skill, model, teach, origin, agent, sandbox
):
    rig, own = with_own_skill(agent, sandbox)
    teach("ship", header=POWERS, files=FILES | {"deploy.key": "The-secret"})
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await chat.stranger.ask("cue-hello")
    assert model.heard("cue-hello", "About-ship-one")

    [folder] = sets(chat)
    files = "ship/docs/notes.md", "ship/deploy.key", "../../../../../log"
    calls = [load(agent, "ship", folder), *(read(agent, folder / name) for name in files)]
    calls += rig.shell(f"{folder}/ship/run.sh output"), load(agent, "own", own)
    (chat.gateway.state_dir / "host/log").write_text("The-log")
    model.script("cue-use", *calls, Say("Looked."))
    assert "Looked." in await chat.stranger.ask("cue-use")
    assert model.heard("cue-use", "Body-ship-one", "The-notes")
    assert not any(map(model.heard, ("The-secret", "The-log", "The-output", "Body-own")))


@pytest.mark.occasional
@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", OWN_FOLDERS)
async def test_a_terminal_has_the_skills_of_the_latest_turn(
    chat, with_own_skill, model, teach, origin, workspace, bubblewrap, agent
):
    with_own_skill(agent, True)
    teach("ship")
    await chat.owner.ask("cue-hello")
    trust(chat, workspace)
    [folder] = sets(chat)
    mention = "$ship " if agent == "codex" else ""
    loading = [] if mention else [load(agent, "ship", folder)]
    model.script("cue-typed", *loading, Say("Typed."))
    env = chat.gateway.environ | {"HTTPS_PROXY": model.url}  # It may look for an update.
    async with (terminal := Terminal()).running(await terminal_command(chat), env):
        if agent in ("codex", "kimi"):
            await terminal.shows("Trust this folder?")
            await terminal.enter(until="Nothing is scripted")
        await terminal.shows("Nothing is scripted")
        terminal.type(f"{mention}cue-typed§")
        await terminal.shows("§")
        await terminal.enter(until="Typed.")
    assert model.heard("cue-typed", "Body-ship-one")


@pytest.mark.occasional
async def test_geminis_search_stays_free_once_a_skill_has_joined_its_workspace(
    chat, with_own_skill, model, teach, workspace
):
    with_own_skill("gemini", False)
    (workspace / "file").write_text("needle-in-workspace")
    teach("ship")
    model.script("cue", load("gemini", "ship", ""), Use("grep_search", {"pattern": "needle"}))
    assert "Done" in await chat.owner.ask("cue")
    assert model.heard("Body-ship-one", "needle-in-workspace")


async def test_a_command_that_reads_more_than_skills_still_needs_approval(
    chat, with_own_skill, model, teach, workspace
):
    rig, _ = with_own_skill("codex", False)
    (workspace / "private").write_text("The-private")
    teach("ship")
    await chat.owner.ask("cue-hello")
    [folder] = sets(chat)
    searching = rig.shell(f"find {folder} -type f; rg -i body {folder}/ship/SKILL.md")
    model.script("cue-both", searching, rig.shell(f"cat {folder}/ship/SKILL.md private"))
    card = await (await chat.owner.say("cue-both")).until("Waiting for approval")
    await (await card.click("Deny")).until_done()
    assert model.heard("Body-ship-one")
    assert not model.heard("The-private")
