"""A sandboxed agent's own git and gh, once its session has a pull request on a forge."""

import pytest

from bot.testing.forges.github import GitHubSimulator
from bot.testing.forges.stage import FORK, REPOSITORY, WRITER
from bot.testing.model import Say
from tests.bot.host.remote.test_remote import COMMIT, output

pytestmark = pytest.mark.platforms("slack")


@pytest.fixture
async def github(chat, git, default_folders):
    """The workspace is a clone from it, and only the forge's token can push."""
    async with GitHubSimulator() as simulator:
        await simulator.clone(chat.workspace)
        default_folders["forge"] = dict(simulator.config)
        yield simulator


@pytest.mark.elsewhere
@pytest.mark.parametrize("repository", [REPOSITORY, FORK])
async def test_a_push_of_either_name_goes_to_the_upstream(
    chat, sandboxed, github, git, gh, default_folders, repository
):
    if repository == FORK:
        await github.fork()
        default_folders["forge"]["fork"] = FORK
    me = chat.owner
    own = await output(me, f"{COMMIT}; git branch --show-current")
    await me.say("/pr Add a file")
    [pull] = await github.pull_requests()
    login = github.clone_url(by=WRITER).partition("//")[2].partition("@")[0].partition(":")
    helper = f"!echo username={login[0]}; echo password={login[2]}; :"
    git(chat.workspace, "config", "credential.helper", helper)

    for push in ("git push --force-with-lease", f"git push -f origin HEAD:{pull.branch}"):
        amend = f"git commit -q --amend -m '{push}'"
        head = await output(me, f"{amend}; {push} -q; git rev-parse HEAD")
        assert (await github.branches(repository))[pull.branch] == head
    assert own not in {*await github.branches(), *await github.branches(repository)}

    theirs = await github.push(pull.branch, {"theirs": "theirs"}, repository=repository)
    assert "someone else pushed" in await output(me, "git push --force")
    assert await output(me, "git pull -q; git rev-parse HEAD") == theirs
    await me.ask(f"gh pr checks {own}")
    assert gh() == [
        "pr",
        "checks",
        f"crew-bot:{pull.branch}" if repository == FORK else pull.branch,
    ]


async def test_an_agent_that_has_the_tool_is_told_to_use_it(
    chat, confined, github, use_agent, model
):
    rig = use_agent("claude")
    chat.settings["agents"]["claude"] |= {"permissions": "auto", "sandbox": True}
    tries = "git push", "git push origin HEAD:other", "gh pr create --fill"
    counting = f"{COMMIT}; ({'; '.join(tries)}) 2>&1 | grep -c 'tool open_pull_request' > told"
    model.script("cue", rig.shell(counting), Say("Tried."))
    await chat.owner.ask("cue")
    [told] = chat.gateway.state_dir.glob("worktrees/*/told")
    assert int(told.read_text()) == len(tries)
