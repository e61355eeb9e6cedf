"""Making a schedule settles what its runs may do without asking."""

import pytest

from bot.config.source import ConfigError
from bot.gateway.configuration import load
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

one_platform = pytest.mark.platforms("slack")
pytestmark = pytest.mark.usefixtures("asking")


def id_of(card):
    return card.text.split()[-1]


async def run(chat, name):
    """Run a schedule. Returns its turn's state and mode, once it has ended or is parked."""
    before = len(chat.gateway.select("1 FROM turns"))
    await chat.owner.say(f"/schedule run {name}")
    query = f"state, mode FROM turns WHERE seq > {before} AND (ended_at OR parked_until)"
    [outcome] = await eventually(lambda: chat.gateway.select(query))
    return outcome


async def test_the_card_shows_the_mode_and_the_rules_and_an_owner_chooses_there(chat):
    chat.settings["workspaces"]["work"] |= {"allow": ["git status"], "deny": ["git push"]}
    made = await chat.owner.say("/schedule every 2h touch made")
    for shown in ("ask before they change", "git status", "git push", "parked for up to 3 d"):
        assert shown in made
    await (await made.click("Mode: auto")).until("never ask")
    await chat.restart()
    assert await run(chat, id_of(made)) == ("done", "auto")
    await chat.sees("Done")
    assert "Allow" in (await (await chat.owner.say("touch other")).until("Permission")).buttons


@one_platform
async def test_a_later_mode_of_the_session_changes_nothing_but_a_stricter_bot_yaml_does(chat):
    chat.settings["agents"]["sh"]["permissions"] = "auto"
    await chat.owner.ask("true")
    loose = await chat.owner.say("/schedule every 2h true")
    await chat.owner.say("/mode ask")
    strict = await chat.owner.say("/schedule every 2h touch made")
    assert await run(chat, id_of(loose)) == ("done", "auto")
    await chat.owner.say("/mode auto")
    assert await run(chat, id_of(strict)) == ("parked", "ask")
    chat.settings["agents"]["sh"]["permissions"] = "ask"
    await chat.restart()
    assert await run(chat, id_of(loose)) == ("parked", "ask")


@one_platform
async def test_nobody_gains_through_a_schedule_what_they_could_not_allow(chat, workspace):
    chat.settings["workspaces"]["work"] |= {"self_approval": False, "deny": ["rm"]}
    made = await chat.member.say("/schedule every 2h rm kept")
    name = id_of(made)
    await made.click("Mode: auto")
    await chat.sees("owner")
    assert "nobody approves their own" in await chat.member.say(f"/schedule allow {name} rm kept")
    assert chat.gateway.select("mode, rules FROM schedules") == [("ask", "")]
    assert "never ask" in await chat.owner.say(f"/schedule mode {name} auto")
    (workspace / "kept").touch()
    await run(chat, name)
    assert (workspace / "kept").exists()


@one_platform
async def test_an_owners_choice_does_not_follow_a_session_to_another_workspace(chat, tmp_path):
    (tmp_path / "other").mkdir()
    chat.settings["workspaces"]["other"] = {"path": tmp_path / "other"}
    chat.settings["default_workspace"] = "work"
    name = id_of(await chat.member.say("/schedule every 2h touch made"))
    await chat.owner.say(f"/schedule mode {name} auto")
    await chat.member.say("/repo other")
    assert "ask before they change" in await chat.member.say(f"/schedule show {name}")
    assert await run(chat, name) == ("parked", "ask")


@one_platform
async def test_a_rule_is_added_and_removed_and_a_wide_one_is_for_owners(chat):
    name = id_of(await chat.member.say("/schedule every 2h touch Made"))
    assert "Only an owner" in await chat.member.say(f"/schedule allow {name} touch *")
    assert "this schedule: `touch Made`" in await chat.member.say(
        f"/schedule allow {name} `touch Made`"
    )
    assert await run(chat, name) == ("done", "ask")
    await chat.owner.say(f"/schedule disallow {name} touch Made")
    assert await run(chat, name) == ("parked", "ask")


async def test_always_allow_in_a_run_is_at_once_the_schedules_and_not_the_sessions(chat, latch):
    made = await chat.owner.say(f"/schedule same every 2h {latch.wait}")
    assert await run(chat, id_of(made)) == ("parked", "ask")
    card = await (await chat.sees("to this schedule's rules")).click("Always allow")
    await made.until("Allowed in this schedule")
    latch.open()
    assert "for this schedule" in await card.until_done()
    assert await run(chat, id_of(made)) == ("done", "ask")
    assert chat.gateway.select("rules FROM sessions") == [("",)]


@one_platform
async def test_keep_for_workspace_lets_a_parked_run_and_everyone_else_go_on(chat):
    name = id_of(await chat.owner.say("/schedule fresh every 2h touch made"))
    assert await run(chat, name) == ("parked", "ask")
    card = await (await chat.sees("Parked until")).click("Keep for workspace")
    assert "Done" in await card.until_done()
    assert "Done" in await chat.owner.ask("touch other")


@one_platform
async def test_a_run_does_not_plan_because_its_session_does(chat, claude, model):
    model.script("cue-plan", Say("First think."))
    model.script("nightly", Use("Bash", {"command": "touch made"}), Say("Audited."))
    await (await chat.owner.say("/plan cue-plan")).until("First think.")
    name = id_of(await chat.owner.say("/schedule same every 2h nightly"))
    assert await run(chat, name) == ("parked", "ask")
    await (await (await chat.sees("Parked until")).click("Allow")).until_done()
    assert (chat.workspace / "made").exists()
    assert "Go ahead" in (await chat.sees("First think.")).buttons


@one_platform
async def test_bot_yaml_gives_a_schedule_a_mode_or_rules(chat):
    usual = {"when": "every 2h", "task": "touch made", "chat": chat.owner.chat}
    chat.settings["schedules"] = {
        "free": usual | {"mode": "auto"},
        "ruled": usual | {"allow": ["touch made"]},
        "capped": usual | {"permissions": "auto"},
    }
    assert "bot.yaml" in await chat.owner.say("/schedule mode capped auto")
    assert await run(chat, "free") == ("done", "auto")
    assert await run(chat, "ruled") == ("done", "ask")
    assert await run(chat, "capped") == ("parked", "ask")
    chat.settings["schedules"]["free"]["permissions"] = "ask"
    chat.gateway.configure(chat.settings)
    with pytest.raises(ConfigError, match="not both"):
        load(chat.gateway.config, chat.gateway.environ)
