"""A fetch that never ends, with real git."""

import asyncio
import subprocess

from bot.host.workspaces import bases
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import WorkspaceSpec
from bot.link.paths import HostPaths


async def test_sessions_go_on_past_a_hanging_fetch_and_wait_for_it_once(tmp_path, monkeypatch):
    monkeypatch.setattr(bases, "FETCH_DEADLINE", 3)
    script = f"""
        git init -q -b main origin
        git -C origin -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m First
        git clone -q origin work
        git -C work config remote.origin.uploadpack 'echo >> {tmp_path}/fetches; sleep 600 #'
    """
    await asyncio.to_thread(subprocess.run, ["sh", "-ec", script], cwd=tmp_path, check=True)
    (paths := HostPaths(tmp_path / "state")).processes.mkdir(parents=True)
    checkouts, spec = Checkouts(), WorkspaceSpec(str(tmp_path / "work"), worktrees=True)
    made = await asyncio.gather(
        *(checkouts.make(Workspace(paths, letter * 16, spec)) for letter in "abc")
    )
    assert {(checkout.base, checkout.is_fetch_failed) for checkout in made} == {
        ("origin/main", True)
    }
    assert (tmp_path / "fetches").read_text() == "\n\n", "one fetch, and one list of branches"
    assert not list(paths.processes.iterdir())
