"""Real control groups where the tests may make them. Every trial is small and bounded."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from bot.host.system import cgroups
from bot.host.system.cgroups import Cgroup, Parent
from bot.host.system.quotas import Meter, Quota, metered
from bot.host.system.sandbox_support import BUBBLEWRAP, ISOLATION
from bot.link.messages import Failure, Limits
from bot.testing.gateway import eventually, is_running
from bot.testing.model import Say, Use
from bot.testing.parts import missing

HOG = "dd if=/dev/zero of=/dev/null bs={}M count=1"
CROWD = "sh -c 'for n in $(seq 40); do sleep 1 & done'"
LIFT = """
import ctypes, pathlib, subprocess, sys
libc, top = ctypes.CDLL(None), pathlib.Path("/mnt")
assert not libc.unshare(0x10000000 | 0x02000000 | 0x20000)  # User, control group and mounts.
assert not libc.mount(b"", b"/mnt", b"cgroup", 0, b"pids") or not libc.mount(
    b"", b"/mnt", b"cgroup2", 0, None
)
assert len((top / "cgroup.procs").read_text().split()) < 4, "This is not the test's own group."
(top / "left behind").mkdir()
if (top / "pids.max").exists():
    (top / "pids.max").write_text("100")
subprocess.run(sys.argv[1], shell=True)
"""


@pytest.fixture
def groups():
    """Lists the control groups of a host."""
    if len(cgroups.parents()) < len(cgroups.CONTROLLERS):
        missing("A control group to divide", "CONTRIBUTING.md says how to get one")
    folders = {parent.folder for parent in cgroups.parents().values()}
    return lambda host: [group for top in folders for group in top.glob(f"crewline-{host}-*")]


@pytest.mark.cold
async def test_the_card_names_the_limit_that_was_hit(chat, confined, groups):
    confined |= {"max_memory": "64MB", "max_processes": 20}
    card = await chat.owner.ask(HOG.format(128))
    assert "ended because the session reached its memory limit of 64MB" in card
    assert "raise max_memory" in card
    card = await chat.owner.ask(f"{HOG.format(128)}; {CROWD}; echo went on")
    assert "Done" in card
    assert "A command was killed because the session reached its memory limit of 64MB" in card
    assert "its limit of 20 processes and threads. An owner can raise max_processes" in card
    assert "limit" not in await chat.owner.ask(HOG.format(8))
    assert not groups(chat.gateway.host_pid)

    confined |= {"max_memory": "unlimited", "max_processes": "unlimited"}
    await chat.gateway.stop("gateway")
    await chat.start()
    assert "Done" in await chat.owner.ask(f"{HOG.format(128)} && {CROWD}")


@pytest.mark.cold
async def test_setup_and_check_are_limited(chat, confined, groups, origin):
    confined["max_memory"] = "64MB"
    section = chat.settings["workspaces"]["work"]
    section |= {"copy": ["local.env"], "setup": HOG.format("$(cat local.env)")}
    section["check"] = HOG.format(128)
    (chat.workspace / "local.env").write_text("128")
    assert "memory limit of 64MB" in await chat.owner.ask("true")
    (chat.workspace / "local.env").write_text("8")
    assert "Done" in await chat.owner.ask("git commit --allow-empty -m Work")
    await chat.owner.say("/merge")
    await chat.sees("The check failed at the memory limit of 64MB")


@pytest.mark.cold
@pytest.mark.platforms("slack")
async def test_a_killed_agent_is_not_retried_and_a_killed_host_leaves_no_group(
    chat, claude, confined, groups, model
):
    model.script("hog", Use("Bash", {"command": HOG.format(900)}), Say("went on"))
    claude |= {"max_memory": "700MB", "permissions": "auto"}
    card = await chat.owner.ask("hog")
    assert "went on" in card
    assert "A command was killed because the session reached its memory limit of 700MB" in card
    host = chat.gateway.host_pid
    assert groups(host)

    await chat.gateway.stop("gateway")
    os.kill(host, signal.SIGKILL)
    await eventually(lambda: not is_running(host))
    claude["max_memory"] = "16MB"
    await chat.start()
    card = await chat.owner.ask("again")
    assert "ended because the session reached its memory limit of 16MB" in card
    assert not any("attempt" in text for text in card.shown.history)
    assert not groups(host)


@pytest.mark.cold
@pytest.mark.platforms("slack")
async def test_a_host_that_stops_leaves_no_group(chat, groups):
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["sandbox"] = True
    await chat.owner.ask("say hello")
    host = chat.gateway.host_pid
    assert groups(host)
    await chat.gateway.aclose()
    assert not groups(host)


async def test_a_program_cannot_lift_its_limit_from_namespaces_of_its_own(bubblewrap, groups):
    sandbox = BUBBLEWRAP, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"
    with metered(Quota("session", Limits(processes=20))) as meter:
        lifting = sys.executable, "-c", LIFT, CROWD.replace("sleep 1", "sleep 0.3")
        process = await asyncio.create_subprocess_exec(*meter.outside, *sandbox, *lifting)
        assert await process.wait() == 0
        assert meter.hits() == (Failure("process_limit", "20"),)
        members = [file for it in groups(os.getpid()) for file in it.rglob("cgroup.procs")]
        await eventually(lambda: not any(file.read_text() for file in members))
    assert not groups(os.getpid())


def test_version_2_is_used_below_the_group_that_was_delegated(tmp_path, monkeypatch):
    """Plain files stand in for the kernel's."""
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    (unit := tmp_path / "crewline.service").mkdir()
    mounts = f"30 23 0:26 / {tmp_path} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
    assert not cgroups.find("0::/crewline.service/main\n", mounts)
    (unit / "cgroup.procs").touch()
    (unit / "cgroup.controllers").write_text("cpu memory pids\n")
    parents = cgroups.find("0::/crewline.service/main\n", mounts)
    assert parents == dict.fromkeys(("memory", "pids"), Parent(unit, 2))

    limits = {"memory": 2**30, "pids": 50}
    meter = Meter(limits, Cgroup(limits, parents))
    [group] = unit.glob("crewline-*")
    assert {file.name: file.read_text() for file in group.glob("*.*")} == {
        "memory.max": str(2**30),
        "pids.max": "50",
    }
    assert meter.outside[-1] == str(group / "programs/cgroup.procs")
    (group / "programs").rmdir()
    assert subprocess.run((*meter.outside, "true"), check=False).returncode
    (group / "memory.events").write_text("max 9\noom 0\noom_kill 1\n")
    assert not meter.hits()
    (group / "memory.events").write_text("max 9\noom 1\noom_kill 2\n")
    assert meter.explain(Failure("crash")) == Failure("memory_limit", "1GB")
    assert meter.explain(Failure("rate_limit")) == Failure("rate_limit")


def test_without_a_control_group_only_processes_are_limited(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    monkeypatch.setattr(cgroups, "parents", dict)
    with metered(Quota("session", Limits(processes=20))) as meter:
        if not meter.inside:
            missing("A limit on processes", "it needs prlimit, and Linux 5.14 or later")
        assert meter.inside[1:] == ("--nproc=20", "--")
        assert not meter.holds("memory")
        assert meter.explain(Failure("exit", "2", "sh: 0: Cannot fork")).kind == "process_limit"
        assert meter.explain(Failure("exit", "2", "sh: x: not found")).kind == "exit"
