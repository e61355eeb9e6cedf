import pytest

from bot.host.permissions import planning
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use
from tests.harness.agent_scripts import Agent

one_platform = pytest.mark.platforms("slack")

OPEN = Agent.calls("open_pull_request", title="Retry uploads", body="They are tried thrice.")
WORK = f"echo 1 >> retry.py; {OPEN}"


async def test_the_tool_shows_its_text_and_waits_across_a_restart(chat, forge, forged, agent):
    await forge.push("main", {".github/pull_request_template.md": "## Checklist\n- [ ] Tested\n"})
    agent.does(WORK, WORK, WORK)
    turn = await (await chat.owner.say("work")).click("Deny")
    assert "A person denied this" in await turn.until_done()
    assert [*await forge.branches()] == ["main"]

    turn = await (await chat.owner.say("again")).until("Into acme/app:main")
    shown = turn.text
    assert turn.buttons[:2] == ["Allow", "Deny"]
    await chat.restart()
    await (await turn.click("Allow")).until_done()
    [pull] = await forge.pull_requests()
    assert pull.url in turn
    assert "- [ ] Tested" in pull.body
    for line in (pull.title, *pull.body.splitlines()):
        assert line in shown
    await chat.sees("Pull request #")

    turn = await (await chat.owner.say("more")).until("Push to the pull request")
    assert "is updated" in await (await turn.click("Allow")).until_done()
    [updated] = await forge.pull_requests()
    assert updated.commit != pull.commit


@one_platform
async def test_the_tool_keeps_to_approvers_and_the_role_of_pr(chat, forge, forged, agent):
    chat.settings["workspaces"]["work"]["self_approval"] = False
    chat.settings["command_roles"] = {"pr": "owner"}
    agent.does(WORK, WORK)
    assert "needs the owner role" in await chat.member.ask("work")
    turn = await (await chat.owner.say("work")).click("Allow")
    await chat.sees("nobody approves their own")
    await turn.click("Allow", by=chat.member)
    assert "with the owner role" in await turn.until_done()
    assert [*await forge.branches()] == ["main"]


@one_platform
async def test_turns_that_may_not_publish(chat, forge, forged, claude, model):
    me, use = chat.owner, Use("mcp__crewline__open_pull_request", {"title": "Retry uploads"})
    for before, request, why in (
        ("/permissions deny git push*", "one", "rules forbid it: git push*"),
        ("/permissions remove git push*", "two", "no changes to commit"),
        ("/mode read", "three", "only reads or plans"),
    ):
        model.script(f"request {request}", use, Say("Done."))
        await me.say(before)
        await me.ask(f"request {request}")
        assert why in model.heard(f"request {request}")
    await me.say("/mode auto")
    model.script("request four", use, Say("Done."))
    await me.say("/plan request four")
    await eventually(lambda: planning.CHANGES_NOTHING in model.heard("request four"))
    await me.say(f"/grant @{chat.person('guest').id}")
    model.script("request five", Say("Done."))
    await chat.person("guest").ask("request five")
    assert "open_pull_request" not in model.heard("request five")
    assert [*await forge.branches()] == ["main"]


@one_platform
async def test_without_a_forge_there_is_no_such_tool(chat, origin, agent):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    agent.does(OPEN)
    assert "There is no such tool" in await chat.owner.ask("work")
