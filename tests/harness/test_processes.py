"""A forked process cannot be told from one that was started cold."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from bot.testing.gateway import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the forks")


@pytest.fixture(params=[False, True], ids=["forked", "cold"])
def starts_cold(request):
    return request.param


def test_it_has_its_own_arguments_folder_environment_output_and_status(tmp_path):
    (tmp_path / "bot.yaml").write_text("state_dir: ${PLACE}\n")

    def check(**more):
        env = {"LANG": "C.UTF-8", "HOME": str(tmp_path), "PATH": os.defpath, **more}
        argv = sys.executable, "-m", "bot", "check"
        return subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True)

    valid, wrong = check(PLACE="state"), check()
    assert (valid.returncode, valid.stdout) == (0, f"{tmp_path / 'bot.yaml'} is valid.\n")
    assert (wrong.returncode, wrong.stdout) == (2, "")
    assert "PLACE" in wrong.stderr


@pytest.mark.platforms("slack")
async def test_it_is_our_child_and_a_signal_ends_it(chat, starts_cold):
    await chat.start(as_process=True)
    process = chat.gateway.process
    seen = psutil.Process(process.pid)
    assert seen.ppid() == os.getpid()
    assert any("fork_server" in word for word in seen.cmdline()) != starts_cold
    await chat.gateway.signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


@pytest.mark.platforms("slack")
async def test_a_host_still_detaches_itself(chat):
    await chat.owner.ask("true")
    host = psutil.Process(await eventually(lambda: chat.gateway.host_pid))
    assert host.ppid() != os.getpid()
