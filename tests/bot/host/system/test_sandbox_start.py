"""A kill while a sandbox starts is a crash, which is tried again, and no fault of the machine's."""

import sys

import pytest

from bot.host.network.egress import online
from bot.host.system import socket_maker
from bot.host.workspaces.workspace import scratch
from bot.link import messages as link
from bot.link.paths import HostPaths

KILLER = """
import json, psutil, socket, sys, time
said = b""
with socket.socket(fileno=0) as channel:
    while b"}" not in said:
        said += channel.recv(4096)
inside = psutil.Process(json.loads(said)["child-pid"])
while "sh" not in (child.name() for child in inside.children()):
    time.sleep(0.01)
bubblewrap = inside.parent()
{"maker": psutil.Process(), "bubblewrap": bubblewrap, "inside": inside}[sys.argv[1]].kill()
bubblewrap.wait()
sys.exit("The sandbox is gone.")
"""


@pytest.mark.parametrize("victim", ["maker", "bubblewrap", "inside"])
async def test_a_killed_start_is_a_crash(bubblewrap, tmp_path, monkeypatch, victim):
    monkeypatch.setattr(socket_maker, "COMMAND", (sys.executable, "-c", KILLER, victim))
    paths, folder = HostPaths(tmp_path / "state"), tmp_path / "work"
    paths.processes.mkdir(parents=True)
    folder.mkdir()
    spec = link.WorkspaceSpec(str(folder), sandbox=link.Sandbox((), ()))
    with pytest.raises(link.Failed) as raised:
        await online(scratch(paths, folder, spec.sandbox), "s", spec).start(["true"], {})
    assert raised.value.failure.kind == "crash"
