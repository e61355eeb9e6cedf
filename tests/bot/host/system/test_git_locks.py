"""A lock that a killed git has left is removed, and no other file is."""

import os
import subprocess
import time

import pytest

from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.link.messages import Failed

COMMIT = "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-qam", "Change"


@pytest.fixture
def checkout(tmp_path, git, monkeypatch):
    """A worktree of the repository `main`, with a change to commit."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (main := tmp_path / "main").mkdir()
    (main / "file").write_text("old")
    git(main, "init", "-q")
    git(main, "add", "file")
    git(main, *COMMIT)
    git(main, "worktree", "add", "-qb", "work", tmp_path / "work")
    (tmp_path / "work/file").write_text("new")
    return Git(Site(tmp_path / "work", tmp_path / "record"))


def leave(path, age=60):
    path.touch()
    os.utime(path, (time.time() - age,) * 2)
    return path


async def test_abandoned_locks_are_removed_as_far_as_they_are_in_the_way(checkout, tmp_path):
    common = tmp_path / "main/.git"
    for name in ("worktrees/work/index", "worktrees/work/HEAD", "refs/heads/work", "index"):
        leave(common / f"{name}.lock")
    await checkout(*COMMIT)
    leave(common / "config.lock")
    await checkout("config", "some.key", "value")
    assert await checkout("show", "HEAD:file") == "new"
    assert [*common.rglob("*.lock")] == [common / "index.lock"]


async def test_a_new_lock_stays(checkout, tmp_path):
    lock = leave(tmp_path / "main/.git/worktrees/work/index.lock", age=-60)
    with pytest.raises(Failed):
        await checkout(*COMMIT)
    assert lock.exists()


async def test_a_lock_stays_while_a_git_that_could_hold_it_runs(checkout, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.host.system.git_locks.MIN_AGE", -60)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(("git", "update-ref", "--stdin"), cwd=tmp_path / "main", **pipes) as held:
        held.stdin.write(b"start\ndelete refs/heads/work\nprepare\n")
        held.stdin.flush()
        assert b"prepare: ok\n" in held.stdout
        with pytest.raises(Failed):
            await checkout(*COMMIT)
        held.kill()
    assert (tmp_path / "main/.git/refs/heads/work.lock").exists()
    await checkout(*COMMIT)
    assert await checkout("show", "HEAD:file") == "new"


async def test_a_file_that_is_no_lock_of_gits_stays_whatever_is_said(checkout, tmp_path):
    lock = leave(tmp_path / "work/yarn.lock")
    said = f"echo \"Unable to create '{lock}': File exists.\" >&2; exit 1"
    with pytest.raises(Failed):
        await checkout.run("sh", "-c", said, kind="git", what="git")
    assert lock.exists()
