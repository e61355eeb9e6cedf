"""`/workflow save`: the agent drafts, an owner reads and confirms, and only then can it run."""

import re
import sqlite3
from contextlib import closing

import pytest

from bot.testing.chat import Seen
from bot.testing.model import Say, Use
from storage import sqlite
from tests.bot.features.backups.test_restores import restore

on_slack = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark")
GREET = "inputs: [who]\nsteps:\n  - run: echo hello {who} ${PLACE:-nowhere} > greeted\n"


@pytest.fixture
def maker(maker):
    maker.section["flavour"] = "gemini"  # That has the mode `read`.
    return maker


def submits(agent, yaml):
    return agent.calls("submit_workflow", yaml=yaml)


async def draft(chat, person, name="greet"):
    """The card with the buttons of a new draft."""
    before = len(chat.stage.shown)
    await person.send(f"/workflow save {name}")
    found = await chat.stage.until(
        lambda: [it for it in chat.stage.shown[before:] if "Save" in it.buttons]
    )
    return Seen(person, found[0])


def id_of(card):
    return re.search(r"confirm (\w{6})", card.text)[1]


@pytest.mark.every_platform
async def test_a_draft_runs_only_once_an_owner_has_saved_it(chat, maker, stored):
    secret = chat.gateway.environ["DEPLOY_TOKEN"] = "made-up-deploy-token"
    chat.gateway.environ["PLACE"] = "the-bots-own"
    faulty = "steps:\n  - run: ls\n  - rnu: ls", f"steps: [run: login {secret}]"
    maker.does("echo did it", "\n".join(submits(maker, it) for it in (*faulty, GREET)))
    assert "no session here" in await chat.owner.say("/workflow save greet")
    await chat.owner.ask("greet someone")
    card = await draft(chat, chat.owner)
    said = await chat.sees("The draft is valid")
    assert "draft:3: steps.rnu: unknown key; did you mean run?" in said
    assert "holds a secret" in said
    assert "- run: echo hello {who} $${PLACE:-nowhere} > greeted" in card
    assert "every member can read it" in card
    assert "no workflows yet" in await chat.owner.say("/workflow run greet who=you")

    await chat.restart()
    await (await card.click("Save")).until("Saved")
    assert not card.buttons
    assert stored("name, saved_by FROM saved_workflows") == [("greet", chat.owner.id)]
    assert not (chat.workspace / "greeted").exists()
    assert "greet" not in chat.gateway.config.read_text()
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as db:
        dump = "".join(db.iterdump())
    assert secret not in dump
    assert secret.encode().hex().upper() not in dump

    assert "greet who=" in await chat.owner.say("/workflow list")
    await (await chat.owner.say("/workflow run Greet who=you")).until(": finished")
    assert (chat.workspace / "greeted").read_text() == "hello you nowhere\n"
    scheduled = await chat.owner.say("/schedule every 2h /workflow run greet who=them")
    assert "It starts the workflow greet" in scheduled
    shown = await chat.owner.say("/workflow show greet")
    assert "workflows:\n  greet:\n    inputs:\n      - who\n" in shown
    assert "Saved by" in shown
    assert "is deleted" in await chat.owner.say("/workflow delete greet")
    run_now = f"/schedule run {scheduled.text.split()[-1]}"
    assert "no workflows yet" in await chat.owner.say(run_now)


@with_people
@pytest.mark.every_platform
async def test_a_private_draft_reaches_the_owners_whole_and_only_if_sent(chat, maker, stored):
    steps = [f"Step {number} <b>*{'x' * 350}*</b> ``` end {number}." for number in range(30)]
    maker.does("true", submits(maker, "steps:\n" + "".join(f"- agent: {it}\n" for it in steps)))
    await chat.member.ask("do the routine")
    card = await draft(chat, chat.member)
    await card.click("Save")
    await chat.sees("That needs")
    assert "No draft with that id" in await chat.owner.say(f"/workflow confirm {id_of(card)}")
    assert not [it for it in chat.having("end 0.") if it.chat != chat.member.chat]
    assert not stored("* FROM saved_workflows")

    await card.click("Send to the owners")
    copy = await chat.sees("for an owner to read", where=chat.owner.chat)
    read = "\n".join(it.text for it in chat.stage.shown if it.chat == chat.owner.chat)
    assert re.findall(r"- agent: (.*)", read) == steps
    assert "is saved" in await chat.owner.say(f"/workflow confirm {id_of(card)}")
    await card.until("Saved")
    await copy.until("Saved")
    assert "That needs" in await chat.member.say("/workflow delete greet")
    assert len(stored("* FROM saved_workflows")) == 1


@on_slack
async def test_nothing_is_shadowed_or_replaced_unawares(chat, maker, define, tmp_path, clock):
    define("steps: [run: echo declared]")
    maker.does("true", "echo no", *(submits(maker, f"steps: [run: echo {n}]") for n in range(4)))
    await chat.owner.ask("do the routine")
    for command in ("save Release", "delete release"):
        assert "is in bot.yaml" in await chat.owner.say(f"/workflow {command}")
    assert "cannot be a workflow's name" in await chat.owner.say("/workflow save a/b")
    await chat.owner.send("/workflow save greet")
    await chat.sees("no valid draft")

    first, second, third = [await draft(chat, chat.owner) for _ in range(3)]
    await (await first.click("Save")).until("Saved")
    await (await second.click("Save")).until("It replaces the workflow greet")
    assert "echo 0" in await chat.owner.say("/workflow show greet")
    sqlite.copy(chat.gateway.state_dir / "crewline.db", backup := tmp_path / "backup.db")
    await (await second.click("Save")).until("in place of the earlier one")
    await (await third.click("Discard")).until("Not saved")
    await chat.gateway.stop()
    restore(chat.gateway.state_dir, backup)
    await chat.start()
    assert "echo 1" in await chat.owner.say("/workflow show greet")

    late = await draft(chat, chat.owner)
    define("steps: [run: echo declared]", "greet")
    await chat.restart()
    assert "is in bot.yaml" in await chat.owner.say(f"/workflow confirm {id_of(late)}")
    assert "echo declared" in await chat.owner.say("/workflow show greet")
    clock.ahead += 3 * 86400
    await late.until("No owner saved it within three days")


@on_slack
@pytest.mark.parametrize("agent", ["claude", pytest.param("kimi", marks=pytest.mark.occasional)])
async def test_a_real_agent_drafts_in_a_turn_that_can_change_nothing(chat, use_agent, model, agent):
    use_agent(agent)
    chat.settings["agents"][agent]["permissions"] = "auto"
    model.script("greet someone", Say("Greeted."))
    model.script(
        "Draft the workflow greet",
        Use("Bash", {"command": "touch changed"}),
        Use("mcp__crewline__schedule", {"when": "in 1 hour", "task": "Greet."}),
        Use("mcp__crewline__submit_workflow", {"yaml": GREET}),
        Say("Drafted."),
    )
    await chat.owner.ask("greet someone")
    assert "echo hello" in await draft(chat, chat.owner)
    assert not (chat.workspace / "changed").exists()
    assert model.heard("Greeted.", "The draft is valid")
    assert "no schedules" in await chat.owner.say("/schedule list")
    assert not [it for it in chat.stage.shown if "Go ahead" in it.buttons]
