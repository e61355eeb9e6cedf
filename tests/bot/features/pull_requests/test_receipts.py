"""A line is traced through a pull request after its branch and its session are gone."""

import pytest

from bot.testing.gateway import eventually
from tests.harness.agent_scripts import Agent


@pytest.mark.platforms("slack")
async def test_each_line_keeps_its_own_turn(
    chat, any_forge, use_forge, tmp_path, blame_in_terminal
):
    await use_forge(forge := any_forge)
    chat.settings["workspaces"]["work"]["worktrees"] = True
    (agent := Agent(chat, "coder", tmp_path)).section["sandbox"] = False
    describing = "true"
    agent.does("echo one > app.txt", "echo two >> app.txt", describing, "echo three >> app.txt")
    await chat.owner.ask("Write alpha")
    await chat.owner.ask("Write beta")
    await chat.owner.send("/pr Add the app")
    card = await chat.sees("Checks:")
    [pull] = await forge.pull_requests()
    await forge.review(pull.number, "Count on.", verdict="changes_requested")
    await chat.stage.until(lambda: pull.commit[:8] not in card)
    await forge.push(pull.branch, {"app.txt": "zero\none\ntwo\nthree\n"})
    await forge.review(pull.number, verdict="approved")
    await card.until("writer approves")
    await forge.merge(pull.number, "squash", "All of it")
    await chat.sees("was merged into")
    await eventually(lambda: not [*chat.gateway.state_dir.glob("worktrees/*/app.txt")])

    forge.is_private = True  # A simulator now serves only the token.

    zero, one, two, three = [
        (await chat.owner.say(f"/blame app.txt:{line}")).text for line in (1, 2, 3, 4)
    ]
    assert "has no receipt" in zero
    assert "could not be fetched" not in zero
    assert ("alpha" in one, "beta" in one) == (True, False)
    assert two.index("beta") < two.index("The session began") < two.index("alpha")
    assert three.index("the pull request started the turn") < three.index("The session began")
    assert ("alpha" in three, "beta" in three) == (True, False)
    for fact in ("writer approved the pull request", "writer merged the pull request", pull.url):
        assert fact in three

    await chat.gateway.stop()
    forge.is_private = False
    fresh = await forge.clone(tmp_path / "fresh")
    answer = (await blame_in_terminal(fresh, "app.txt:3")).output
    assert "Write beta" in answer
    assert "In the pull request, it came from" in answer
