"""A real repository, agents that follow a script, and gates at which a flow can be held."""

import os
import shutil
import subprocess

import pytest

from bot.testing.gateway import eventually
from tests.harness.agent_scripts import Agent


class Repository:
    def __init__(self, chat):
        self.folder = chat.workspace
        self.section = chat.settings["workspaces"]["work"]
        self._chat = chat
        self._environ = dict(chat.gateway.environ)

    def git(self, *arguments, inside=None):
        options = {"cwd": inside or self.folder, "env": self._environ, "text": True}
        return subprocess.check_output(["git", *arguments], **options).strip()

    def commit(self, **files):
        for name, text in files.items():
            (self.folder / name).write_text(f"{text}\n")
        self.git("add", "--", *files)
        self.git("commit", "-qm", f"Write {' '.join(files)}")
        return self.git("rev-parse", "HEAD")

    def branch(self, name, **files):
        self.git("switch", "-qc", name)
        commit = self.commit(**files)
        self.git("switch", "-q", "main")
        return commit

    def read(self, name):
        return (self.folder / name).read_text().strip()

    @property
    def head(self):
        return self.git("rev-parse", "main")

    @property
    def ours(self):
        """The branches that the bot has made."""
        return self.git("branch", "--list", "crewline/*", "--format=%(refname:short)").split()

    async def until_tidy(self):
        checkouts = self._chat.gateway.state_dir / "worktrees"
        await eventually(lambda: not (self.ours or list(checkouts.glob("*"))))
        await eventually(lambda: not self.git("for-each-ref", "refs/crewline"))
        await eventually(lambda: len(self.git("worktree", "list").splitlines()) == 1)


@pytest.fixture
def repository(chat, default_folders):
    (chat.gateway.home / ".gitconfig").write_text("[user]\nname = Test\nemail = t@example.com\n")
    made = Repository(chat)
    made.git("init", "-q", "-b", "main")
    made.commit(readme="old")
    return made


@pytest.fixture
def maker(chat, tmp_path):
    agent = Agent(chat, "maker", tmp_path)
    agent.section["mounts"] = [f"{agent.folder}:rw"]
    return agent


@pytest.fixture
def critic(chat, maker, tmp_path):
    agent = Agent(chat, "critic", tmp_path)
    agent.section["mounts"] = [f"{agent.folder}:rw"]
    return agent


_GIT = """#!/bin/sh
for word; do
  if [ -f "{folder}/$word.shut" ]; then {folder}/gate "$word"; fi
done
exec {git} "$@"
"""
_GATE = """#!/bin/sh
echo $PPID > "{folder}/$1.reached"
while [ -e "{folder}/$1.shut" ]; do sleep 0.02; done
"""


class Gates:
    """`gate NAME` waits while that gate is shut, and so does a git that is given the word NAME."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, text in (("git", _GIT), ("gate", _GATE)):
            git = shutil.which("git", path=os.defpath)
            (folder / name).write_text(text.format(folder=folder, git=git))
            (folder / name).chmod(0o755)

    def shut(self, name):
        (self.folder / f"{name}.reached").unlink(missing_ok=True)
        (self.folder / f"{name}.shut").touch()

    def open(self, name):
        (self.folder / f"{name}.shut").unlink()

    async def reached(self, name, besides=0):
        """The id of the process that waits there."""
        mark = self.folder / f"{name}.reached"
        return await eventually(
            lambda: mark.exists() and (pid := int(mark.read_text() or 0)) != besides and pid
        )


@pytest.fixture
def gates(chat, repository, tmp_path):
    chat.gateway.environ["PATH"] = f"{tmp_path}/gates:{chat.gateway.environ['PATH']}"
    return Gates(tmp_path / "gates")
