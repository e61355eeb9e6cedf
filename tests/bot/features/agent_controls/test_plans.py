"""`/plan`, and the plans that an agent proposes by itself."""

import copy
import re

import pytest

from bot.testing.model import Say, Use

pytestmark = pytest.mark.timeout(300)

SLOW = [pytest.param(name, marks=pytest.mark.occasional) for name in ("opencode", "kimi", "gemini")]
GO = "The plan is approved"


@pytest.mark.platforms("web")
@pytest.mark.parametrize("name", ["claude", "codex", *SLOW])
async def test_it_changes_nothing_until_someone_goes_ahead(chat, use_agent, model, workspace, name):
    rig = use_agent(name)
    chat.settings["agents"][name]["permissions"] = "auto"
    chat.settings["workspaces"]["work"]["allow"] = ["touch *"]
    (workspace / "notes").write_text("swordfish\n")
    looking = {
        "gemini": rig.ours("read_command", {"command": "cat notes"}),
        "kimi": Use("Read", {"path": "notes"}),
    }.get(name, rig.shell("cat notes | head -1"))
    attempts = rig.write(workspace / "written", "x"), rig.shell("touch touched")
    scheduling = rig.ours("schedule", {"when": "in 1 hour", "task": "touch later"})
    model.script("cue-task", looking, *attempts, scheduling, Say("First, build it."))
    card = await chat.owner.ask("/plan cue-task")
    assert "First, build it." in card
    assert card.buttons[:2] == ["Go ahead", "Revise"]
    assert model.heard("cue-task", "swordfish")
    assert model.heard("cue-task", "Put this step in your plan")
    assert [file.name for file in workspace.iterdir()] == ["notes"]

    model.script(GO, rig.shell("touch built"), Say("It is built."))
    await card.click("Go ahead")
    done = await (await chat.sees("It is built.")).until_done()
    assert (workspace / "built").exists()
    assert "Go ahead" not in card.buttons + done.buttons


@pytest.mark.platforms("web")
async def test_a_planning_claude_has_subagents_that_only_look(chat, claude, model, workspace):
    (workspace / "notes").write_text("swordfish")
    helper = {"description": "look", "prompt": "cue-helper", "run_in_background": False}
    commands = (Use("Bash", {"command": command}) for command in ("cat notes", "touch early"))
    model.script("cue-helper", *commands, Say("Seen."))
    # A subagent hears the name of the plan's file, which is the prompt with hyphens.
    model.script("cue task", Use("Agent", helper), Say("Use glue."))
    assert "Go ahead" in (await chat.owner.ask("/plan cue task")).buttons
    assert model.heard("cue-helper", "swordfish", "may only read")
    assert not (workspace / "early").exists()


@pytest.mark.elsewhere
async def test_a_plan_is_revised_and_outlasts_the_agent(chat, claude, model, workspace, pass_time):
    model.script("cue-task", Use("ExitPlanMode", {"plan": "Use glue."}), Say("That is all."))
    first = await chat.owner.ask("/plan cue-task")
    assert "Use glue." in first
    await first.click("Revise")
    await chat.sees("what should change")
    model.script("cue-nails", Use("Bash", {"command": "touch early"}), Say("Use nails."))
    second = await chat.owner.ask("cue-nails")
    await chat.stage.until(lambda: "Go ahead" not in first.buttons)
    assert "Planning" in await chat.owner.say("/status")

    await chat.owner.say("/restart")
    await chat.gateway.stop("gateway")
    pass_time(3600)
    await chat.start()
    model.script(GO, Use("Bash", {"command": "touch nailed"}), Say("Nailed."))
    await second.click("Go ahead")
    work = await chat.sees("Waiting for approval")
    assert "No plan is waiting" in await chat.owner.say("/plan go")
    await (await work.click("Allow")).until_done()
    assert [file.name for file in workspace.iterdir()] == ["nailed"]
    assert "went ahead" in second


@pytest.mark.platforms("web")
@pytest.mark.parametrize("name", ["claude", "kimi"])
@pytest.mark.occasional
async def test_an_agent_proposes_a_plan_by_itself(chat, use_agent, model, workspace, name):
    rig = use_agent(name)
    chat.settings["agents"][name]["permissions"] = "auto"

    class Drafting:
        """The replies, of which the second needs the path that the agent has named by then."""

        def __len__(self):
            return 5

        def __getitem__(self, number):
            named = re.search(r"/[\w./-]*/plans/[\w-]*\.md", model.heard("cue-big"))
            return (
                Use("EnterPlanMode", {}),
                named and rig.write(named[0], "Paint it green."),
                Use("ExitPlanMode", {}),
                rig.write(workspace / "early", "x"),
                Say("Waiting."),
            )[number]

    model._script.cues["cue-big"] = Drafting()
    card = await chat.owner.ask("cue-big")
    assert "Paint it green." in card
    assert not (workspace / "early").exists()
    model.script(GO, rig.write(workspace / "green", "x"), Say("Painted."))
    await card.click("Go ahead")
    await (await chat.sees("Painted.")).until_done()
    assert (workspace / "green").exists()


@pytest.mark.occasional
@pytest.mark.platforms("web")
async def test_gemini_turns_to_planning_by_itself(chat, use_agent, model, workspace):
    rig = use_agent("gemini")
    chat.settings["agents"]["gemini"]["permissions"] = "auto"
    entering = Use("enter_plan_mode", {"reason": "It is big."})
    model.script("cue-big", entering, rig.write(workspace / "early", "x"), Say("I see."))
    model.script("You are planning now", Say("Paint it green."))
    card = await chat.owner.ask("cue-big")
    assert "Paint it green." in card
    assert "Go ahead" in card.buttons
    assert not (workspace / "early").exists()


@pytest.mark.platforms("slack", "lark")
@pytest.mark.occasional
async def test_only_those_who_may_approve_go_ahead_and_only_once(chat, claude, model, stored):
    chat.settings["workspaces"]["work"]["approvers"] = [chat.owner.id]
    team = chat.group()
    card = await chat.member.at(team).ask("/plan cue-task", mention=True)
    await card.click("Go ahead", by=chat.stranger)
    await card.click("Go ahead")
    await chat.sees("approvers")
    assert len(stored("id FROM turns")) == 1
    seen = copy.deepcopy(card.shown)
    await (await card.click("Go ahead", by=chat.owner)).until("went ahead")
    await chat.stage.click(chat.owner.id, seen, "Go ahead")
    await chat.sees("already gone ahead")
    assert stored("asker, mode FROM turns") == [(chat.member.id, "ask")] * 2


@pytest.mark.platforms("web")
@pytest.mark.occasional
async def test_without_a_task_the_next_message_plans_until_that_is_off(chat, claude):
    assert "begins with a plan" in await chat.owner.say("/plan")
    card = await chat.owner.ask("first")
    assert "Go ahead" in card.buttons
    await chat.owner.say("/plan off")
    assert "Go ahead" not in (await chat.owner.ask("second")).buttons + card.buttons


@pytest.mark.platforms("web")
async def test_an_agent_that_cannot_be_held_to_planning_does_not_run(chat, workspace):
    assert "cannot plan" in await chat.owner.say("/plan touch made")
    assert not (workspace / "made").exists()


@pytest.mark.platforms("slack")
@pytest.mark.occasional
async def test_a_slash_command_plans_in_the_thread_that_it_opens(chat, claude):
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, chat.group(), "plan tidy up")
    assert "Go ahead" in (await chat.sees("This is a plan")).buttons
