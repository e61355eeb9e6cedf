"""A real sandbox with a made-up home."""

from dataclasses import replace
from pathlib import Path

import pytest

from bot.host.network.egress import online
from bot.host.system.git import Git
from bot.host.workspaces.workspace import scratch
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.testing.parts import require_bubblewrap


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def home(tmp_path, monkeypatch):
    require_bubblewrap()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return Path.home()


@pytest.fixture
def site(home):
    paths, folder = HostPaths(home / "state"), home / "state/worktrees/s"
    paths.processes.mkdir(parents=True)
    folder.mkdir(parents=True)
    spec = link.WorkspaceSpec(str(folder), sandbox=link.Sandbox((), (str(home / "work"),)))
    site = online(scratch(paths, folder, spec.sandbox), "s", spec)
    return replace(site, sandbox=replace(site.sandbox, home=paths.homes / "s"))


async def shell(site, script, flags="-c"):
    return await Git(site).run("bash", flags, script, kind="setup", what="")


def on_path(monkeypatch, *folders):
    monkeypatch.setenv("PATH", ":".join(map(str, (*folders, "/usr/bin", "/bin"))))
