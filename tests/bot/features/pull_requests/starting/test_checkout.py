"""Sessions on someone else's branch: `/checkout`, and what confines them."""

import asyncio
import os
import shutil

import pytest

from bot.core.refusals import Refusal
from bot.features.pull_requests.starting.checkout import parse
from bot.host.workspaces.spares import MIN_FILES
from bot.testing import eventually
from bot.testing.forges.stage import BOT, FORK
from tests.harness.agent_scripts import Agent

one_platform = pytest.mark.platforms("slack")

COMMIT = "git commit -qm Mine --allow-empty"


@pytest.mark.parametrize(
    ("typed", "target", "task"),
    [
        ("fix/login", "fix/login", ""),
        ("`fix_login`: add\na test", "fix_login", "add\na test"),
        ("“修复”， 加测试", "修复", "加测试"),
        (r"refs/heads/fix\_login go", "fix_login", "go"),
        ("#12 go", 12, "go"),
        ("12", "12", ""),
        ("https://github.com/acme/app/pull/7，加测试", 7, "加测试"),
        ("[Fix the login](https://github.com/acme/app/pull/7/files) go", 7, "go"),
    ],
)
def test_the_arguments_are_read_as_people_type_them(typed, target, task):
    found, rest = parse(typed)
    assert (getattr(found, "number", found), rest) == (target, task)


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        *((name, "start_no_branch") for name in ("--all", "a..b", "a:b", "fix/*", "a/", "x" * 300)),
        ("https://github.com/acme/app/issues/7", "start_on_issue"),
        ("https://github.com/acme/app", "start_unknown_link"),
    ],
)
def test_what_is_no_branch_never_reaches_git(typed, reason):
    with pytest.raises(Refusal, match=reason):
        parse(typed)


@one_platform
async def test_diff_compares_with_the_target_as_the_forge_has_it(chat, forge, forged, git):
    git(chat.workspace, "config", "protocol.http.allow", "never")  # Only the token's git fetches.
    await forge.push("main", {"news": "news\n"})
    await forge.push("fix", {"theirs": "theirs\n"})
    await chat.owner.say("/checkout fix")
    await chat.owner.ask("true")
    diff = await chat.owner.say("/diff")
    assert ("+theirs" in diff, "+news" in diff) == (True, False)


@pytest.mark.every_platform
async def test_a_branch_needs_no_forge_and_gets_a_checkout_of_its_own(chat, origin, git, workspace):
    git(origin, "branch", "develop")
    git(origin, "switch", "-qc", "fix")
    (origin / "readme").write_text("theirs\n")
    git(origin, "commit", "-qam", "Theirs")
    git(origin, "switch", "-q", "main")
    chat.settings["workspaces"]["work"]["base"] = "develop"
    await chat.owner.ask("echo kept > notes")
    for name, answer in ("main", "a base branch"), ("develop", "a base"), ("fox", "has no branch"):
        assert answer in await chat.owner.say(f"/checkout {name}")
    assert "has no forge" in await chat.owner.say("/checkout #4")
    assert "kept" in await chat.owner.ask("cat notes")

    assert "continues the branch" in await chat.owner.say("/checkout origin/fix")
    assert "theirs" in await chat.owner.ask("cat readme; echo mine > readme")
    assert (workspace / "readme").read_text() == "old\n"
    await chat.owner.send("/pr")
    await eventually(lambda: git(origin, "show", "fix:readme") == "mine")


@one_platform
async def test_a_failed_checkout_holds_back_what_was_meant_for_it(chat, forge, pull):
    await forge.close(pull.number)
    forge.fail("GET", "pulls/1", "hang")
    await chat.owner.send(f"/checkout {pull.url}")
    await chat.owner.send(": > ran")
    await forge.until(lambda: forge.served("GET", "pulls/1"))
    forge.release()
    await chat.sees("is closed")
    await chat.stage.until(lambda: len(chat.stage.shown) == 2)
    assert not chat.gateway.select("id FROM sessions")
    for typed, answer in (
        (pull.url.replace("acme/app", "acme/other"), "not in the repository"),
        ("#99", "does not have it"),
    ):
        assert answer in await chat.owner.say(f"/checkout {typed}")


@one_platform
async def test_a_forks_pull_request_is_told_to_the_first_turn_and_pushed_to(
    chat, forge, work, tmp_path
):
    forge.is_private = True
    await forge.fork()
    await forge.push("fix", {"login.py": "theirs\n"}, by=BOT, repository=FORK)
    pull = await forge.open("fix", "Fix the login", by=BOT, repository=FORK)
    before = await forge.branches()
    (agent := Agent(chat, "coder", tmp_path)).does("cat login.py", "echo mine >> login.py")
    assert "continues pull request" in await chat.owner.say(f"/checkout {pull.url}")
    await chat.restart()
    assert "theirs" in await chat.owner.ask("look")
    await chat.owner.ask("mend")
    assert ["Fix the login" in prompt for prompt in agent.prompts] == [True, False]
    await chat.owner.send("/pr")
    await chat.stage.until(lambda: any("Stop following" in it.buttons for it in chat.stage.shown))
    assert (await forge.branches(FORK))["fix"] != pull.commit
    assert await forge.branches() == before
    assert len(await forge.pull_requests()) == 1

    await forge.push("main", {"other.py": ""}, by=BOT, repository=FORK)
    other = await forge.open("main", "From its base", by=BOT, repository=FORK)
    await chat.owner.send(f"/checkout {other.url}")
    await chat.sees("cannot update it")


@one_platform
async def test_a_commit_that_the_host_lacks_is_fetched_again(chat, pull, git, workspace):
    await chat.owner.say("/checkout fix_login")
    for ref in git(
        workspace, "for-each-ref", "--format=%(refname)", "--contains", pull.commit
    ).split():
        git(workspace, "update-ref", "-d", ref)
    git(workspace, "gc", "--quiet", "--prune=now")
    assert pull.commit not in git(workspace, "cat-file", "--batch-all-objects", "--batch-check")
    assert "theirs" in await chat.owner.ask("cat login.py")


@one_platform
async def test_a_native_command_gets_a_thread(chat, pull):
    await chat.start()
    await chat.simulator.slash_command(chat.owner.id, chat.group(), "checkout #1 cat login.py")
    card, [request, *_] = await chat.sees("theirs"), chat.stage.shown
    assert "checkout #1" in request.text
    assert card.shown.thread == (await chat.sees("continues")).shown.thread == request.id


@pytest.fixture
async def untrusted(chat, forge, work, workspace, tmp_path):
    """A pull request with a script that says that it ran, and writes outside the checkout.

    It is run by `setup`, by the workspace's post-checkout hook, and by a hook that it installs.
    """
    script = f"""
        echo > "ran.$1"; echo > {tmp_path}/escaped.$1
        mkdir -p "${{hooks:=$(git rev-parse --git-path hooks)}}"
        [ "$1" = setup ] || exit 0
        printf '#!/bin/sh\\nsh prepare pre-commit' > "$hooks/pre-commit"
        chmod +x "$hooks/pre-commit"
    """
    await forge.push("main", {"prepare": "true\n"})
    await forge.push("theirs", {"prepare": script})
    (hook := workspace / ".git/hooks/post-checkout").write_text("#!/bin/sh\nsh prepare checkout")
    hook.chmod(0o755)
    (workspace / "secret.env").touch()
    work |= {"setup": "sh prepare setup", "copy": ["secret.env"]}
    return await forge.open("theirs", "Trust me")


@pytest.fixture
def hostile(chat, untrusted, tmp_path, bubblewrap):
    """The same with the default sandbox, which nothing may leave."""
    chat.settings["agents"]["sh"]["sandbox"] = None
    yield untrusted
    assert not [*tmp_path.glob("escaped.*")]


@one_platform
async def test_an_agent_whose_sandbox_is_turned_off_is_not_confined(chat, untrusted, tmp_path):
    await chat.owner.send(f"/checkout theirs {COMMIT}")
    await chat.sees("Done")
    escaped = {file.suffix for file in tmp_path.glob("escaped.*")}
    assert escaped == {".setup", ".checkout", ".pre-commit"}


@pytest.mark.every_platform
async def test_setup_and_hooks_are_confined_in_an_owners_direct_session(chat, hostile):
    probe = f"[ -s {chat.gateway.config} ] || echo is con''fined"
    await chat.owner.send(f"{COMMIT}; ls; {probe} # {hostile.url}")
    card = await chat.sees("is confined")
    assert "ran.setup" in card
    assert "ran.pre-commit" in card
    assert "in the sandbox" in await chat.sees("continues")
    await chat.owner.send("/new")
    await chat.sees("its checkout stays")
    assert "is confined" not in await chat.owner.ask(probe)


@one_platform
async def test_whatever_checks_the_branch_out_first_is_confined(chat, hostile):
    agents = chat.settings["agents"]
    agents["mate"], chat.settings["default_agent"] = agents["sh"], "sh"
    await chat.owner.say("/team add mate")
    await chat.owner.say("/checkout theirs")
    for command in "/diff", "/unknown", "/terminal":
        await chat.owner.say(command)
    assert "ran.setup" in await chat.owner.ask("@mate ls")
    await chat.owner.send("/race --agents sh,mate ls > listed")
    await chat.sees("pick one")
    assert chat.gateway.select("sandbox IS NOT NULL FROM sessions") == [(1,)] * 4
    assert not [*chat.gateway.state_dir.glob("worktrees/*/secret.env")]


@one_platform
async def test_the_spare_in_the_sessions_folder_is_neither_used_nor_tainted(
    chat, hostile, forge, git, workspace
):
    await forge.push("main", {f"many/{number}": "" for number in range(MIN_FILES)})
    await asyncio.to_thread(git, workspace, "pull", "-q")  # The forge answers on this loop.
    await chat.owner.ask("true")
    await eventually(lambda: [*chat.gateway.state_dir.glob("worktrees/*/many/999")][1:])
    await chat.owner.send(f"/new ls # {hostile.url}")
    assert "git clone" in await chat.sees("ran.setup")
    await chat.owner.send('/new echo "now $(cat prepare)"')
    await chat.sees("now true")


@one_platform
@pytest.mark.usefixtures("claude")
async def test_a_fork_of_such_a_session_is_confined(chat, forge, work, model, bubblewrap):
    chat.settings["agents"]["claude"]["sandbox"] = None
    work |= {"copy": ["secret.env"], "check": "test ! -e secret.env", "worktrees": True}
    (chat.workspace / "secret.env").touch()
    await forge.push("theirs", {"login.py": "theirs\n"})
    await chat.owner.say("/checkout theirs")
    await chat.owner.ask("look")
    await chat.owner.send("/fork again")
    await chat.stage.until(lambda: len(chat.having("Done")) == 2)
    assert chat.gateway.select("sandbox IS NOT NULL FROM sessions") == [(1,)] * 2
    clones = chat.gateway.state_dir.glob("**/login.py")
    assert [(file.parent / ".git").is_dir() for file in clones] == [True, True]
    assert not [*chat.gateway.state_dir.glob("worktrees/*/secret.env")]

    await chat.owner.say("/new")
    await chat.owner.ask("look")
    _, fork, plain = (
        row[0][:8] for row in chat.gateway.select("id FROM sessions ORDER BY created_at")
    )
    await chat.owner.send(f"/merge crewline/{plain} crewline/{fork}")
    await chat.sees("The check passed")


@one_platform
async def test_without_a_sandbox_it_is_refused_and_the_session_stays_usable(
    chat, hostile, tmp_path
):
    (tools := tmp_path / "bin").mkdir()
    for program in "sh", "git":
        (tools / program).symlink_to(shutil.which(program, path=os.defpath))
    chat.gateway.environ["PATH"] = str(tools)
    assert "needs a sandbox" in await chat.owner.say("/checkout theirs")
    assert "needs a sandbox" in await chat.owner.ask(f"true # {hostile.url}")
    assert "prepare: true" in await chat.owner.ask('read -r it < prepare; echo "prepare: $it"')
