"""Modes, rules and approvers."""

import pytest

from bot.testing.model import Use

with_people = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.mark.usefixtures("asking")
async def test_always_allow_remembers_a_prefix_for_one_session(chat):
    card = await (await chat.owner.say("echo hi")).click("Always allow")
    assert "for this session" in await card.until_done()
    await chat.restart()
    assert "Done" in await chat.owner.ask("echo ho 2>&1 | tail -1 && echo hum")
    assert "Allowed in this session: `echo *`" in await chat.owner.say("/permissions")
    await (await (await chat.owner.say("echo hi; true")).click("Deny")).until_done()
    await (await chat.owner.say("/new echo hi")).until("Waiting for approval")


@pytest.mark.usefixtures("asking")
async def test_a_workspaces_rules_last_and_deny_wins(chat, workspace):
    chat.settings["workspaces"]["work"]["allow"] = ["touch *"]
    await chat.owner.say("/permissions deny touch secret")
    assert "Done" in await chat.owner.ask("touch made")
    await chat.owner.say("/mode auto")
    assert "rules forbid it" in await chat.owner.ask("true; touch secret")
    assert [file.name for file in workspace.iterdir()] == ["made"]
    await chat.owner.say("/new")
    assert "Denied in this workspace: `touch secret`" in await chat.owner.say("/permissions")
    assert "bot.yaml" in await chat.owner.say("/permissions remove touch *")
    assert "Denied" not in await chat.owner.say("/permissions remove touch secret")


@with_people
@pytest.mark.usefixtures("asking")
async def test_loosening_is_for_owners_and_a_mode_must_be_one_the_agent_holds(chat):
    await (await (await chat.member.say("true")).click("Allow")).until_done()
    for text in ("/mode auto", "/permissions allow rm *"):
        assert "needs the owner role" in await chat.member.say(text)
    assert "can only be held to: ask, edits, auto" in await chat.member.say("/mode read")
    assert "Mode `ask`" in await chat.member.say("/mode")


@with_people
@pytest.mark.usefixtures("asking")
async def test_a_workspace_names_its_approvers_and_forbids_self_approval(chat):
    approver, other = chat.person("approver"), chat.person("other")
    chat.bot["members"] += [approver.id, other.id]
    section = {"approvers": [chat.member.id, approver.id], "self_approval": False}
    chat.settings["workspaces"]["work"] |= section
    chat.settings["approvals"]["remind_after"] = 0
    card = await chat.member.at(chat.group()).say("true", mention=True)
    reminded = (await chat.sees("waiting for your approval")).shown.mentions
    assert reminded == {chat.owner.id}
    await card.click("Always allow")
    await chat.sees("nobody approves their own turn")
    await card.click("Allow", by=other)
    await chat.sees("Only this workspace's approvers")
    await card.click("Allow", by=approver)
    assert f"Allowed by @{approver.id}" in await card.until_done()


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("claude")
async def test_edits_mode_frees_only_ordinary_files_of_the_workspace(chat, model, workspace):
    def write(path):
        return Use("Write", {"file_path": str(path), "content": "new\n"})

    (workspace / "link").symlink_to(chat.gateway.home)
    await chat.owner.ask("hello")
    await chat.owner.say("/mode edits")
    model.script("plain", write(workspace / "a.txt"))
    assert "Done" in await chat.owner.ask("plain")
    assert (workspace / "a.txt").exists()
    for number, path in enumerate((workspace / ".git/hooks/pre-commit", workspace / "link/new")):
        model.script(f"risky-{number}", write(path))
        card = await (await chat.owner.say(f"risky-{number}")).until("Waiting for approval")
        assert "Always allow" not in card.buttons
        await (await card.click("Deny")).until_done()
        assert not path.exists()


@pytest.mark.platforms("slack")
async def test_a_workspace_keeps_its_rules_under_any_name(chat, workspace, tmp_path):
    (workspace / ".git").mkdir()
    section = chat.settings["workspaces"].pop("work") | {"deny": "touch"}
    chat.settings |= {"workspaces": {"prod": section}, "repos": {"roots": tmp_path}}
    assert (await chat.member.say("/repo")).buttons == ["prod"]
    await chat.member.ask("true")
    chat.settings["workspaces"] = {"renamed": section}
    await chat.restart()
    assert "rules forbid it" in await chat.member.ask("touch made")


@pytest.mark.platforms("slack")
async def test_a_stricter_bot_yaml_overrules_an_earlier_choice_of_mode(chat):
    await chat.owner.ask("true")
    await chat.owner.say("/mode auto")
    chat.settings["agents"]["sh"]["permissions"] = "ask"
    await chat.restart()
    await (await chat.owner.say("true")).until("Waiting for approval")


@pytest.mark.platforms("slack")
async def test_only_an_owner_lifts_a_configured_read(chat, claude):
    claude["permissions"] = "read"
    await chat.member.ask("hello")
    assert "needs the owner role" in await chat.member.say("/mode ask")
