"""The target moves with its working tree or not at all, whatever a person has going on there."""

import subprocess

import pytest

from bot.host.repository.landing import land
from bot.link.messages import Failed
from bot.link.repository import Land

HISTORY = """
git init -q -b main .; git config user.name Test; git config user.email t@example.com
echo '*.env' > .gitignore; for name in changed gone same; do echo old > $name; done
git add .; git commit -qm First; git switch -qc next
mkdir deep; for name in changed added deep/added a.env zz; do echo new > $name; done
git rm -q gone; git add -f .; git commit -qm Next; git switch -q main
"""
STATE = "git rev-parse main; git status --porcelain --ignored; git diff HEAD; cat * 2>&-; true"


@pytest.fixture
def sh(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "work").mkdir()

    def run(script):
        return subprocess.check_output(script, shell=True, cwd=tmp_path / "work", text=True).strip()

    run(HISTORY)
    return run


@pytest.fixture
def move(sh, tmp_path):
    order = Land("main", sh("git rev-parse main"), sh("git rev-parse next"))
    return lambda: land(tmp_path / "work", order)


@pytest.mark.parametrize(
    ("doing", "outcome"),
    [
        ("echo mine > changed", "in_the_way"),
        ("echo mine > gone; git add gone", "in_the_way"),
        ("rm changed", "in_the_way"),
        ("echo mine > added", "in_the_way"),
        ("echo mine > a.env", "in_the_way"),
        ("echo mine > deep", "in_the_way"),
        ("mkdir added; echo mine > added/b.env", "in_the_way"),
        ("git commit -q --allow-empty -m Theirs", "moved"),
        ("git merge -q --no-commit --no-ff next", "busy"),
        ("git rebase -q --root --exec false || true", "busy"),
        ("git worktree add -q --force ../second main", "busy"),
    ],
)
async def test_it_gives_way(sh, move, doing, outcome):
    sh(doing)
    before = sh(STATE)
    assert (await move()).outcome == outcome
    assert sh(STATE) == before


@pytest.mark.parametrize(
    "fault",
    [
        "touch .git/refs/heads/main.lock",
        "echo 'zz filter=x' > .git/info/attributes; git config filter.x.smudge false; "
        "git config filter.x.required true",
    ],
)
async def test_a_failure_leaves_the_tree_as_it_was(sh, move, fault):
    sh(fault)
    before = sh(STATE)
    with pytest.raises(Failed):
        await move()
    assert sh(STATE) == before


async def test_other_uncommitted_work_stays_and_a_repeat_changes_nothing(sh, move):
    sh("echo staged > same; git add same; echo mine > same; touch untracked changed")
    for _ in range(2):
        assert (await move()).outcome == "landed"
        assert sh("git status --porcelain; cat changed same") == "MM same\n?? untracked\nnew\nmine"
    assert sh("git rev-parse main") == sh("git rev-parse next")


async def test_a_linked_worktree_that_has_the_target_comes_along(sh, move):
    sh("git switch -qc other; git worktree add -q ../linked main")
    assert (await move()).outcome == "landed"
    assert sh("git -C ../linked status --porcelain; cat ../linked/changed changed") == "new\nold"
