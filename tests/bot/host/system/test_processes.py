import asyncio
import subprocess
import time

import psutil
import pytest

from bot.host.system import process_reaper
from bot.host.system.processes import Process
from bot.testing.gateway import is_running

DETACH = "setsid sh -c 'echo $$ > new; mv new child; exec sleep 600' &"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "records").mkdir()
    return lambda script: Process.start(
        ("sh", "-c", script), cwd=tmp_path, env={}, records=tmp_path / "records/test"
    )


def child_in(folder):
    """Blocks, so that nothing on the loop moves on meanwhile."""
    while not (folder / "child").exists():
        time.sleep(0.01)
    return int((folder / "child").read_text())


async def test_a_start_that_is_cancelled_ends_all_that_had_begun(start, tmp_path):
    starting = asyncio.create_task(start(f"{DETACH} wait"))
    while not any((tmp_path / "records").iterdir()):
        await asyncio.sleep(0)
    child = child_in(tmp_path)
    starting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await starting
    assert not is_running(child)
    assert not any((tmp_path / "records").iterdir())


async def test_a_child_that_detaches_between_two_scans_is_found(start, tmp_path):
    process = await start(f"read line; {DETACH} until [ -e child ]; do sleep 0.01; done")
    await (await start("true")).wait()
    process.stdin.close()
    await process.wait()
    assert not is_running(child_in(tmp_path))


def test_a_scan_forgets_a_parent_that_has_ended_since_its_id_may_be_reused(tmp_path, monkeypatch):
    monkeypatch.setattr(process_reaper, "FRESH_FOR", 3600)
    argv, env = ("sh", "-c", f"{DETACH} read line"), {"PATH": "/usr/bin:/bin"}
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdin=subprocess.PIPE) as parent:
        child = psutil.Process(child_in(tmp_path))
        before = process_reaper._ProcessTable(None)
    after = process_reaper._ProcessTable(before)
    child.kill()
    assert before._by_parent[parent.pid] == [child]
    assert after._by_parent[parent.pid] == []


async def test_no_shell_goes_on_to_its_next_command(start, tmp_path, monkeypatch):
    (tmp_path / "nest").write_text(
        'if [ "$1" = 0 ]; then echo $$ > new; mv new child; exec sleep 600; fi\n'
        "sh nest $(($1 - 1)); touch went-on\n"
    )
    process = await start("exec sh nest 12")
    innermost = psutil.Process(child_in(tmp_path))
    outermost_first = [*reversed(innermost.parents()[:12]), innermost]
    signalled, terminate = [], psutil.Process.terminate
    monkeypatch.setattr(
        psutil.Process, "terminate", lambda it: signalled.append(it) or terminate(it)
    )
    await process.end()
    assert signalled == outermost_first
    assert not (tmp_path / "went-on").exists()
