"""Allow this turn, and keeping a rule for the workspace."""

import pytest

from bot.testing.agents import codex
from bot.testing.model import Say, Use

GRANT = "Allow this turn"
GRANTED = "with the rest of this turn"

with_people = pytest.mark.platforms("slack", "lark", "telegram")


def ordinary_turn(name, rig, workspace):
    """Thirty steps: reads, edits, new files, tests and git."""
    is_codex = name == "codex"
    git = codex.escalated if is_codex else rig.shell  # Its sandbox keeps `.git` from it.

    def read(path):
        return rig.shell(f"cat {path}") if is_codex else Use("Read", {"file_path": str(path)})

    def edit(path):
        if is_codex:
            return codex.patch(f"*** Update File: {path}\n@@\n-old\n+new")
        return Use("Edit", {"file_path": str(path), "old_string": "old", "new_string": "new"})

    steps = []
    for number in range(5):
        (path := workspace / f"module{number}.py").write_text("old\n")
        test = f"tests/test{number}.sh"
        steps += read(path), edit(path), rig.write(workspace / test, f"grep new {path.name}\n")
        steps += rig.shell(f"sh {test} 2>&1 | tee -a log"), rig.shell("echo $(date) > /dev/null")
    steps += rig.shell("git status"), rig.shell("git diff"), git("git add -A")
    return [*steps, git("git commit -qm Mend"), rig.shell("git log -1")]


@pytest.mark.parametrize(("name", "most"), [("claude", 1), ("codex", 2)])
@pytest.mark.rotates("name")
@pytest.mark.usefixtures("origin")
async def test_thirty_steps_take_two_clicks_at_most_and_leave_no_litter(
    chat, model, use_agent, workspace, git, name, most
):
    steps = ordinary_turn(name, use_agent(name), workspace)
    chat.settings["approvals"]["remind_after"] = 0
    model.script("cue-mend", *steps, Say("All mended."))
    card, clicks = await chat.owner.say("cue-mend"), 0
    await chat.sees("waiting for your approval")
    while await chat.stage.until(lambda: GRANT in card.buttons or "All mended." in card):
        if GRANT not in card.buttons:
            break
        clicks += 1
        await card.click(GRANT)
        await chat.stage.until(lambda clicks=clicks: card.text.count(GRANTED) == clicks)
    assert (len(steps), clicks) == (30, most)
    assert (workspace / "log").read_text() == "new\n" * 5
    assert git(workspace, "log", "-1", "--format=%s") == "Mend"
    await chat.stage.until(
        lambda: [m for m in chat.stage.shown if not m.is_deleted] == [card.shown]
    )
    assert len(chat.stage.shown) == 2, "the card, and one reminder"


@pytest.mark.elsewhere
@pytest.mark.usefixtures("asker")
async def test_it_settles_what_waits_survives_a_restart_and_ends_with_its_turn(chat, latch):
    card = await chat.owner.say("ask one + two, pause, three")
    await card.until("1 more will follow")
    await (await card.click(GRANT)).until(GRANTED)
    await chat.restart()
    latch.open()
    assert "one=allow two=allow three=allow" in await card.until_done()
    audit = await chat.owner.read("/audit")
    assert (audit.count("approval turn"), audit.count("approval covered")) == (1, 2)
    await (await chat.owner.say("ask four")).until("Waiting for approval")


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("claude")
async def test_it_overrides_no_rule_and_no_policy_and_opens_no_settings(
    chat, model, workspace, tmp_path
):
    (plugin := tmp_path / "careful.py").write_text(
        "from bot import Plugin\nplugin = Plugin()\n@plugin.policy()\n"
        "def judge(it): return {'touch vetoed': 'deny', 'touch checked': 'ask'}.get(it.body)"
    )
    chat.add_plugin(plugin)
    chat.settings["workspaces"]["work"]["deny"] = ["touch banned"]
    commands = [f"touch {name}" for name in ("first", "banned", "vetoed", "second", "checked")]
    commands += "echo x > .mcp.json", "touch ../outside"
    settings = Use("Write", {"file_path": str(workspace / ".claude/x.json"), "content": "{}"})
    model.script("cue-try", *(Use("Bash", {"command": one}) for one in commands), settings)
    card = await (await chat.owner.say("cue-try")).click(GRANT)
    for request in ("touch checked", "> .mcp.json", "../outside", ".claude/x.json"):
        await chat.stage.until(lambda it=request: it in card.text.partition("Permission needed")[2])
        assert "does not cover this request" in card
        assert GRANT not in card.buttons
        await card.click("Deny")
    await card.until_done()
    assert {file.name for file in workspace.iterdir()} == {"first", "second"}


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("claude")
@pytest.mark.parametrize("guard", ["approvers", "self_approval"])
@pytest.mark.rotates("guard")
async def test_it_lapses_when_someone_steers_who_may_not_allow(chat, model, workspace, guard):
    chat.settings["workspaces"]["work"][guard] = [chat.owner.id] if guard == "approvers" else False
    chat.settings["when_busy"] = "steer"
    wait = "touch began; until test -e go; do sleep 0.05; done"
    model.script("cue-work", Use("Bash", {"command": wait}), Use("Bash", {"command": "touch more"}))
    card = await chat.member.at(chat.group()).say("cue-work", mention=True)
    await card.click(GRANT)
    await chat.sees("Only this workspace's approvers" if guard == "approvers" else "their own turn")
    await (await card.click(GRANT, by=chat.owner)).until(GRANTED)
    await chat.member.at(card.shown.chat, card.shown.thread).send("and do more")
    await card.until("no longer allowed")
    (workspace / "go").touch()
    await card.until("Waiting for approval")
    assert not (workspace / "more").exists()
    assert "approval lapsed" in await chat.owner.read("/audit")


@with_people
@pytest.mark.usefixtures("asker")
async def test_it_lapses_with_the_rights_of_whoever_pressed_it(chat, latch):
    card = await (await chat.member.say("ask one, pause, two")).click(GRANT)
    await card.until(GRANTED)
    chat.settings["workspaces"]["work"]["approvers"] = [chat.owner.id]
    await chat.restart()
    latch.open()
    assert "no longer allowed" in await card.until("Waiting for approval")


@pytest.mark.usefixtures("asker")
async def test_always_allow_shows_its_rules_and_an_owner_keeps_them(chat):
    card = await chat.owner.say("ask pytest -q a + pytest b, make test && ls")
    assert "Always allow adds “pytest *”" in await card.until("1 more will follow")
    await (await card.click("Always allow")).until("make test")
    assert "pytest b=allow" in await (await card.click("Keep for workspace")).until_done()
    await (await card.click("Keep for workspace: pytest *")).until("workspace: pytest *")
    await chat.owner.say("/new")
    assert "pytest c=allow make test=allow" in await chat.owner.ask("ask pytest c, make test")


@with_people
@pytest.mark.usefixtures("asking")
async def test_keeping_is_for_owners_and_replaces_no_deny_rule(chat):
    card = await chat.member.say("echo hi")
    await card.click("Keep for workspace")
    await chat.sees("needs the owner role")
    await chat.owner.say("/permissions deny echo *")
    await card.click("Keep for workspace", by=chat.owner)
    await chat.sees("has a rule that denies")
    assert "Waiting for approval" in card


@pytest.mark.platforms("slack")
async def test_moving_an_agents_command_moves_no_button_of_that_name(chat, claude, model):
    claude["commands"] = ["keep", "allow_turn"]
    chat.settings["command_roles"] = {"keep": "member", "allow_turn": "owner"}
    model.script("cue-make", Use("Bash", {"command": "touch made"}), Say("Made."))
    card = await (await chat.member.say("cue-make")).click("Keep for workspace")
    await chat.sees("needs the owner role")
    assert "Made." in await (await card.click(GRANT)).until_done()
