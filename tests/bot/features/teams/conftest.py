import json
import sys
from pathlib import Path

import pytest

PUPPET = Path(__file__).with_name("puppet.py")


class Puppets:
    """The agents ann, bob and cat, which converse and call tools as a test scripts them."""

    def __init__(self, chat, folder):
        self._folder, self._scripts = folder, {}
        folder.mkdir()
        chat.settings["default_agent"] = "ann"
        for name in ("ann", "bob", "cat"):
            command = [sys.executable, "-S", str(PUPPET), str(folder), name]
            chat.settings["agents"][name] = {
                "driver": "acp",
                "command": command,
                "permissions": "auto",
            }
            self.script(name, "nothing", ["say", "ok"])

    def script(self, name, cue, *steps):
        self._scripts.setdefault(name, {})[cue] = steps
        (draft := self._folder / "draft").write_text(json.dumps(self._scripts[name]))
        draft.replace(self._folder / f"{name}.json")

    def heard(self, name):
        file = self._folder / f"{name}.heard"
        return list(map(json.loads, file.read_text().splitlines())) if file.exists() else []

    def open(self, latch):
        (self._folder / latch).touch()


@pytest.fixture
def puppets(chat, tmp_path):
    return Puppets(chat, tmp_path / "puppets")


@pytest.fixture
def shells(chat):
    """The agents one, two and three: each is `sh`, and knows its name as $ME."""
    sh = chat.settings["agents"].pop("sh")
    for name in ("one", "two", "three"):
        chat.settings["agents"][name] = {**sh, "env": {"ME": name}}
    return chat.settings["agents"]


@pytest.fixture
def worktrees(chat, git, workspace):
    """Makes the workspace a repository with a commit, in which each session has a worktree."""
    git(workspace, "init", "-q")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "first")
    chat.settings["workspaces"]["work"]["worktrees"] = True
