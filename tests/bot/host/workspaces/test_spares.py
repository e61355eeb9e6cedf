import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from bot.host.workspaces import spares
from bot.link.repository import branch_of
from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say

REPORT = "echo $PWD on $(git branch --show-current): $(cat readme) [$(git status -s --ignored)]"


@pytest.fixture
def large(chat, git, origin, workspace):
    """Makes the workspace large enough to have spares. Returns its section."""
    (origin / "many").mkdir()
    for number in range(spares.MIN_FILES):
        (origin / "many" / str(number)).touch()
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "Many")
    git(workspace, "pull", "-q")
    chat.settings["workspaces"]["work"]["worktrees"] = True
    return chat.settings["workspaces"]["work"]


@pytest.fixture
def next_spare(chat, git):
    """Runs a session to its end, and returns the spare that is then made."""

    def built():
        for mark in (chat.gateway.state_dir / "worktrees").glob("*.spare"):
            if (mark.with_suffix("") / "readme").exists():  # It is the last of the files.
                return mark.with_suffix("")
        return None

    async def run(prompt="true"):
        await chat.owner.ask(prompt)
        spare = await eventually(built)
        await eventually(lambda: not git(spare, "--no-optional-locks", "status", "-s"))
        await chat.owner.say("/new")
        return spare

    return run


async def test_a_spare_becomes_what_a_new_worktree_would_be(
    chat, large, next_spare, git, origin, workspace
):
    large |= {"copy": ["local.env"], "setup": "cat readme local.env >> built"}
    (hook := workspace / ".git/hooks/post-checkout").write_text('echo "$1" $3 > built')
    hook.chmod(0o755)
    (workspace / "local.env").write_text("A=0\n")
    spare = await next_spare()
    inode = (spare / "many/0").stat().st_ino
    assert not (spare / "built").exists()
    assert branch_of(spare.name) not in git(workspace, "branch", "--all")

    (origin / "readme").write_text("new\n")
    git(origin, "commit", "-qam", "Later")
    (workspace / "local.env").write_text("A=1\n")
    (spare / "many/1").write_text("litter")
    (spare / "litter").touch()
    card = await chat.owner.ask(REPORT)
    assert f"{spare} on {branch_of(spare.name)}: new [!! built !! local.env]" in card
    assert (spare / "built").read_text() == f"{'0' * 40} 1\nnew\nA=1\n"
    assert (spare / "many/0").stat().st_ino == inode
    await chat.owner.say("/new")
    await eventually(lambda: not spare.exists())


async def test_a_spare_outlives_the_host_and_the_gateway(chat, large, next_spare, stored):
    spare = await next_spare()
    inode, host = (spare / "many/0").stat().st_ino, chat.gateway.host_pid
    await chat.gateway.stop("gateway")
    os.kill(host, signal.SIGKILL)
    await eventually(lambda: not is_running(host))
    await chat.start()
    card = await chat.owner.ask(REPORT)
    [(session,)] = stored("id FROM sessions WHERE state = 'open'")
    assert f"{spare.with_name(session)} on {branch_of(session)}: old []" in card
    assert (spare.with_name(session) / "many/0").stat().st_ino == inode
    assert not spare.exists()


@pytest.mark.occasional
@pytest.mark.parametrize("damage", ["deleted", "left half made"])
async def test_a_broken_spare_is_passed_over(chat, large, next_spare, workspace, damage):
    spare = await next_spare()
    if damage == "deleted":
        shutil.rmtree(spare)
    else:
        (spare / "readme").unlink()
        (workspace / ".git/worktrees" / spare.name / "index.lock").touch()
    assert f"on {branch_of(spare.name)}: old []" in await chat.owner.ask(REPORT)


@pytest.mark.occasional
async def test_a_spare_that_nobody_takes_is_deleted(
    chat, large, next_spare, git, workspace, sweep_after
):
    spare = await next_spare()
    os.utime(spare.with_suffix(".spare"), (0, 0))
    await sweep_after(0)
    assert not list(spare.parent.glob(f"{spare.name}*"))
    assert spare.name not in git(workspace, "worktree", "list")


async def test_a_small_repository_gets_a_spare_clone_once_it_is_in_steady_use(
    chat, origin, confined, next_spare
):
    for _ in range(spares.MIN_CLONES - 1):
        await chat.owner.ask("true")
        await chat.owner.say("/new")
    assert not [*chat.gateway.state_dir.glob("worktrees/*.spare")]
    spare = await next_spare()
    assert str(spare) in await chat.owner.ask("pwd")


@pytest.mark.cold
async def test_a_spare_clone_catches_up_and_has_nothing_private_of_its_source(
    chat, large, confined, next_spare, git, origin, workspace
):
    git(origin, "branch", "gone")
    git(workspace, "config", "fetch.prune", "true")
    git(workspace, "config", "user.name", 'A "B" \\ #C')
    (workspace / "readme").write_text("stashed")
    git(workspace, "stash")
    git(workspace, "repack", "-adq")
    stashed = git(workspace, "rev-parse", "stash:readme")
    spare = await next_spare()
    inode = (spare / "many/0").stat().st_ino
    (home := chat.gateway.state_dir / "homes" / spare.name).mkdir()

    (origin / "readme").write_text("new\n")
    git(origin, "commit", "-qam", "Later")
    git(origin, "tag", "-am", "One", "v1")
    git(origin, "branch", "-D", "gone")
    await chat.gateway.stop("gateway")  # The next session gets another id.
    await chat.start()
    card = await chat.owner.ask(f"{REPORT}; git describe; git config user.name")
    clone = spare.with_name(re.search(r"worktrees/(\w+)", card.text)[1])
    assert f'{clone} on {branch_of(clone.name)}: new []\nv1\nA "B" \\ #C' in card.text
    assert (clone / "many/0").stat().st_ino == inode
    assert not spare.exists()
    assert not home.exists()

    shutil.rmtree(workspace / ".git/objects")
    git(clone, "fsck", "--strict")
    assert stashed not in git(clone, "cat-file", "--batch-all-objects", "--batch-check")
    assert git(clone, "branch", "-r").split() == ["origin/HEAD", "->", "origin/main", "origin/main"]


@pytest.mark.cold
@pytest.mark.occasional
@pytest.mark.parametrize("change", [{"mounts": ["~/other"]}, {"sandbox": False}])
async def test_a_spare_clone_goes_to_no_session_with_another_confinement(
    chat, large, confined, next_spare, change
):
    spare = await next_spare()
    (spare / ".git/planted").touch()
    confined |= change
    await chat.gateway.stop("gateway")
    await chat.start()
    assert "planted: 0" in await chat.owner.ask("echo planted: $(ls .git | grep -c planted)")
    assert (spare / ".git/planted").exists()


@pytest.mark.cold
@pytest.mark.occasional
async def test_a_spare_makes_way_for_a_session_of_another_kind(chat, large, confined, next_spare):
    chat.settings["agents"]["free"] = confined | {"sandbox": False}
    chat.settings["default_agent"] = "sh"
    spare = await next_spare()
    (spare / ".git/planted").touch()
    await chat.owner.say("/agent free")
    assert f"{spare} on {branch_of(spare.name)}: old []" in await chat.owner.ask(REPORT)
    assert (spare / ".git").is_file()
    await chat.owner.say("/new")
    await chat.owner.say("/agent sh")
    assert "planted: 1" in await chat.owner.ask("echo planted: $(ls .git | grep -c planted)")


@pytest.mark.cold
@pytest.mark.occasional
@pytest.mark.parametrize("thrift", ["--depth=1", "--filter=blob:none"])
async def test_a_source_that_lacks_history_is_cloned(
    chat, confined, git, origin, workspace, thrift
):
    git(origin, "config", "uploadpack.allowFilter", "true")
    for text in ("newer", "newest"):
        (origin / "readme").write_text(text)
        git(origin, "commit", "-qam", text)
        if text == "newer":
            shutil.rmtree(workspace)
            git(workspace, "clone", "-q", thrift, origin.as_uri(), ".")
    card = await chat.owner.ask("git fsck && git log --oneline && echo has $(cat readme)")
    assert "has newest" in card


@pytest.mark.cold
async def test_a_confined_claude_is_started_ahead(chat, large, next_spare, claude, model, confined):
    model.script("ping", Say("pong"))
    script = 'echo $PWD >> ~/starts; exec "$0" "$@"'
    claude["mounts"] = [str(Path(claude["command"][0]).parents[1])]
    claude["command"] = ["sh", "-c", script, *claude["command"]]
    spare = await next_spare("ping")
    starts = chat.gateway.state_dir / "homes" / spare.name / "starts"
    await eventually(starts.exists)
    assert "pong" in await chat.owner.ask("ping again")
    assert starts.read_text() == f"{spare}\n"
    assert branch_of(spare.name) in model.heard("ping again")


@pytest.mark.parametrize("has_base_moved", [False, True])
async def test_claude_is_started_ahead_and_kept_only_if_no_file_changes(
    chat, large, next_spare, claude, model, git, origin, has_base_moved
):
    model.script("ping", Say("pong"))
    (starts := chat.gateway.home / "starts").touch()
    claude["command"] = ["sh", "-c", f'echo $PWD >> {starts}; exec "$0" "$@"', *claude["command"]]
    spare = await next_spare("ping")
    await eventually(lambda: spare.name in starts.read_text())
    if has_base_moved:
        (origin / "CLAUDE.md").write_text("Speak like a pirate.")
        git(origin, "add", ".")
        git(origin, "commit", "-qm", "Later")
    assert "pong" in await chat.owner.ask("ping again")
    assert starts.read_text().count(spare.name) == 1 + has_base_moved
    assert branch_of(spare.name) in (heard := model.heard("ping again"))
    assert ("pirate" in heard) == has_base_moved
