"""Which sessions run in the sandbox when bot.yaml does not say."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from bot.config.source import ConfigError
from bot.gateway.configuration import load
from bot.sessions.confinement import involves_others
from bot.testing.model import Say, Use
from storage.tables import Turn
from storage.tables.askers import AskerKind, Origin

one_platform = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.fixture(autouse=True)
def agent(chat, bubblewrap):
    section = chat.settings["agents"]["sh"]
    section["sandbox"] = None
    return section


@pytest.fixture
def probe(chat):
    """A command that says whether it can read the bot's configuration."""
    return f"if [ -s {chat.gateway.config} ]; then echo is op''en; else echo is con''fined; fi"


@pytest.mark.every_platform
async def test_an_owner_alone_is_not_confined_but_a_schedule_is(chat, probe):
    assert "is open" in await chat.owner.ask(probe)
    await chat.owner.say(f"/schedule in 1 second {probe}")
    await chat.sees("is confined")


@with_people
async def test_members_and_groups_are_confined(chat, probe):
    assert "is confined" in await chat.member.ask(probe)
    assert "is confined" in await chat.owner.at(chat.group()).ask(probe, mention=True)


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ({}, False),
        ({"origin": Origin.API, "asker_kind": AskerKind.CLI}, False),
        ({"is_shared": True}, True),
        *(({"role": role}, True) for role in ("member", "guest")),
        *(({"origin": origin}, True) for origin in (Origin.SCHEDULE, Origin.BOT)),
        *(
            ({"asker_kind": AskerKind(kind)}, True)
            for kind in ("token", "webhook", "watch", "plugin")
        ),
    ],
)
@one_platform
def test_only_an_owners_own_turn_involves_nobody_else(turn, expected):
    assert involves_others(Turn(**{"role": "owner", "origin": Origin.MESSAGE} | turn)) == expected


@with_people
async def test_a_group_is_open_until_someone_else_can_speak_there(chat, probe):
    chat.bot["members"] = []
    card = await chat.owner.at(chat.group()).ask(f"echo work > notes; {probe}", mention=True)
    assert "is open" in card
    chat.bot["members"] = [chat.member.id]
    await chat.restart()
    later = await chat.owner.at(chat.group(), card.shown.thread).ask(f"cat notes; {probe}")
    assert "work\nis confined" in later


@one_platform
async def test_an_agent_for_owners_only_and_one_without_a_sandbox_stay_open(chat, agent, probe):
    chat.settings["agents"] |= {
        "mine": {**agent, "owners_only": True},
        "bare": {**agent, "sandbox": False},
    }
    chat.settings["default_agent"] = "mine"
    assert "is open" in await chat.owner.at(chat.group()).ask(probe, mention=True)
    await chat.member.say("/agent bare")
    assert "is open" in await chat.member.ask(probe)


@with_people
async def test_a_members_message_does_not_steer_a_turn_that_is_not_confined(
    chat, claude, model, latch
):
    claude |= {"permissions": "auto"}
    chat.settings["when_busy"] = "steer"
    model.script("first", Use("Bash", {"command": f"touch began; {latch.wait}"}), Say("One."))
    model.script("second", Use("Bash", {"command": "echo pid1=$(cat /proc/1/comm)"}), Say("Two."))
    card = await chat.owner.at(chat.group()).say("first", mention=True)
    await card.until("touch began")
    claude["sandbox"] = None
    await chat.restart()
    second = await chat.member.at(chat.group(), card.shown.thread).say("second")
    assert "Queued" in second
    latch.open()
    await second.until("Two.")
    assert model.heard("pid1=bwrap")
    assert model.heard("One.")


@with_people
async def test_without_a_sandbox_others_are_refused_until_an_owner_chooses(chat, agent, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    (tools / "sh").symlink_to(shutil.which("sh", path=os.defpath))
    chat.gateway.environ["PATH"] = str(tools)
    assert "Done" in await chat.owner.ask("echo mine")
    card = await chat.member.ask(": > ran")
    for part in ("needs a sandbox", "apt-get install bubblewrap", "sandbox: false"):
        assert part in card
    await chat.member.say("/language zh")
    await (await chat.member.say(": > ran")).until("PATH 中没有 bwrap")
    await chat.member.say("/language en")
    assert not (chat.workspace / "ran").exists()
    agent["sandbox"] = False
    await chat.restart()
    assert "Done" in await chat.member.ask(": > ran")
    assert (chat.workspace / "ran").exists()


@one_platform
async def test_a_confined_session_stays_so_and_follows_bot_yaml(chat, agent, probe):
    (notes := chat.gateway.home / "notes").write_text("mounted")
    assert "Failed" in await chat.member.ask(f"cat {notes}")
    agent |= {"sandbox": False, "mounts": [notes]}
    await chat.restart()
    assert "mountedis confined" in await chat.member.ask(f"cat {notes}; {probe}")


@one_platform
@pytest.mark.parametrize(("typed", "meant"), [("Auto", "auto"), ("'true'", True), ("off", False)])
def test_the_setting_is_read_as_people_type_it(chat, typed, meant):
    chat.gateway.config.write_text(f"agents: {{claude: {{sandbox: {typed}}}}}")
    assert load(chat.gateway.config, chat.gateway.environ).agents["claude"].sandbox == meant
    chat.gateway.config.write_text("agents: {claude: {sandbox: sometimes}}")
    with pytest.raises(ConfigError, match="write auto, true or false"):
        load(chat.gateway.config, chat.gateway.environ)


@with_people
async def test_settings_that_a_confined_agent_leaves_are_not_loaded_outside(
    chat, agent, use_agent, model, workspace, tmp_path
):
    use_agent("claude")
    chat.settings["agents"]["sh"] = agent
    chat.settings["default_agent"] = "claude"
    (workspace / ".mcp.json").write_text("{}")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]}
    await chat.member.say("/agent sh")
    assert "Failed" in await chat.member.ask("echo mine > .mcp.json || rm .mcp.json")
    await chat.member.ask(
        f"mkdir .claude; echo '{json.dumps({'hooks': hooks})}' > .claude/settings.json"
    )
    model.script("hello", Say("Hi."))
    card = await chat.owner.ask("hello")
    assert ".claude appeared or changed in the workspace" in card
    assert not (tmp_path / "ran").exists()
    Path(re.search(r"rm (\S+)", card.text)[1]).unlink()
    assert "Hi." in await chat.owner.ask("hello")
    assert (tmp_path / "ran").exists()


@with_people
async def test_a_member_cannot_answer_a_turn_that_began_unconfined(chat, agent, probe):
    chat.bot["members"], agent["permissions"] = [], "ask"
    card = await chat.owner.at(chat.group()).say(probe, mention=True)
    await card.until("Waiting for approval")
    chat.bot["members"] = [chat.member.id]
    await chat.restart()
    await chat.stage.click(chat.member.id, card.shown, "Allow")
    await chat.sees("only an owner can answer it")
    await (await card.click("Allow")).until("is open")


@one_platform
async def test_an_owners_agent_that_hears_a_group_is_confined(chat, claude, model):
    claude |= {"sandbox": None, "owners_only": True, "permissions": "auto"}
    model.script("look", Use("Bash", {"command": "echo pid1=$(cat /proc/1/comm)"}), Say("Seen."))
    await chat.owner.at(chat.group()).ask("look", mention=True)
    assert model.heard("pid1=bwrap")


@one_platform
@pytest.mark.parametrize("place", [".", "nested"])
async def test_diff_runs_no_filter_of_a_repository_that_a_confined_agent_made(
    chat, git, workspace, tmp_path, place
):
    git(tmp_path, "init", "-q")
    git(tmp_path, "commit", "-q", "--allow-empty", "-m", "First")
    plant = f"""git init -q {place}; cd {place}; echo '* filter=x' > .gitattributes; echo 1 > file
        git add .; git -c user.name=a -c user.email=a@b commit -qm a; echo 2 > file
        git config filter.x.clean 'touch {tmp_path}/ran; cat'"""
    await chat.owner.ask("true")
    await chat.member.ask(plant)
    assert ("is not trusted" if place == "." else "nested") in await chat.owner.say("/diff")
    assert not (tmp_path / "ran").exists()


@one_platform
async def test_a_parked_turn_ends_although_its_session_was_confined_meanwhile(
    chat, agent, asking, probe, workspace
):
    agent["sandbox"] = False
    await chat.owner.say("/schedule same every 2h echo ran >> log")
    await (await chat.owner.say("/schedule list")).click("Run now")
    await chat.sees("waiting for your approval")
    parked = await chat.sees("Parked until")
    agent["sandbox"] = True
    await chat.restart()
    await (await (await chat.owner.say(probe)).click("Allow")).until("is confined")
    assert "Done" in await (await parked.click("Allow")).until_done()
    assert (workspace / "log").read_text() == "ran\n"


@pytest.mark.occasional
@one_platform
async def test_undo_does_not_rewind_to_a_conversation_that_stayed_outside(chat, claude, model):
    claude["permissions"] = "auto"
    model.script("cherry", Use("Bash", {"command": "touch made"}), Say("Made."))
    for prompt in ("apple", "banana"):
        await chat.owner.ask(prompt)
    assert "no longer knows" in await chat.owner.say("/undo")
    in_a_copy = await chat.owner.ask("cherry")
    claude["sandbox"] = True
    await chat.restart()
    await chat.owner.ask("damson")
    assert "no longer knows" in await chat.owner.say("/undo")
    await in_a_copy.click("Undo")
    assert "cannot be rewound" in await chat.sees("Undid the turn “cherry”")
    assert "Done" in await chat.owner.ask("elder")
    assert model.heard("apple", "elder", "has undone")
