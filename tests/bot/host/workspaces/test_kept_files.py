"""What a removed checkout held that git cannot give back."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from bot.host.workspaces import retention
from bot.link.messages import Sweep
from bot.link.paths import HostPaths
from bot.testing.gateway import eventually
from bot.testing.parts import require_bubblewrap

one_platform = pytest.mark.platforms("slack")
RESULTS = "mkdir out; echo 1,2 > out/results.csv"
CACHES = (
    "mkdir -p node_modules/a src/__pycache__ target env; "
    "touch node_modules/a/b.js src/__pycache__/c.pyc target/CACHEDIR.TAG target/d env/pyvenv.cfg"
)


@pytest.fixture(autouse=True)
def section(git, origin, workspace, default_folders):
    ignored = "out", "node_modules", "__pycache__", "target", "env"
    (origin / ".gitignore").write_text("\n".join(("local.env", "built", *ignored)))
    git(origin, "commit", "-qam", "Ignore more")
    git(workspace, "pull", "-q")
    (workspace / "local.env").write_text("copied\n")
    setup = "echo made > built; echo made > lockfile; echo made >> readme"
    default_folders |= {"worktrees": True, "copy": "local.env", "setup": setup}


@pytest.fixture(params=["worktree", "clone"])
def either_kind(chat, request):
    if request.param == "clone":
        require_bubblewrap()
    chat.settings["agents"]["sh"]["sandbox"] = request.param == "clone"


async def kept_folder(chat):
    notice = await chat.sees("are kept for 30 d")
    return Path(re.search(r"/\S+/kept/\w+", notice.text)[0])


def checkouts(chat):
    return list((chat.gateway.state_dir / "worktrees").glob("*"))


@pytest.mark.parametrize("command", ["/new", "/close"])
@pytest.mark.elsewhere
async def test_an_ignored_file_is_kept_and_the_chat_is_told_where(chat, command):
    await chat.owner.ask(RESULTS)
    await chat.owner.send(command)
    assert (await kept_folder(chat) / "out/results.csv").read_text() == "1,2\n"
    assert chat.having("`out/results.csv`")


@one_platform
@pytest.mark.usefixtures("either_kind")
async def test_only_what_somebody_made_or_changed_is_kept_and_no_link_is_followed(chat, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "mine").touch()
    odd = f"ln -s {outside} out/link; touch out/$(printf '\\377'); chmod 555 out"
    await chat.owner.ask(f"{RESULTS}; {CACHES}; echo more >> local.env; {odd}")
    await chat.owner.send("/close")
    kept = await kept_folder(chat)
    assert chat.having("and 1 more")
    names = {os.fsencode(path.relative_to(kept)) for path in kept.rglob("*")}
    assert names == {b"local.env", b"out", b"out/results.csv", b"out/link", b"out/\xff"}
    assert (kept / "out/link").readlink() == outside
    assert not checkouts(chat)
    retention.sweep(HostPaths(chat.gateway.state_dir), Sweep(3600, 3600, kept_files_after=-1))
    assert not kept.exists()
    assert (outside / "mine").exists()


@one_platform
@pytest.mark.usefixtures("either_kind")
async def test_caches_uploads_and_what_setup_made_go_without_a_word(chat):
    await (await chat.owner.say(CACHES, files=[("sent.txt", b"text")])).until_done()
    await chat.owner.say("/close")
    await eventually(lambda: not checkouts(chat) and not chat.gateway.select("id FROM jobs"))
    await chat.owner.say("/whoami")
    assert not chat.having("checkout")
    assert not (chat.gateway.state_dir / "kept").exists()


@one_platform
async def test_a_second_closing_overwrites_nothing_and_the_sweep_takes_the_old(chat, sweep_after):
    await chat.owner.ask(RESULTS)
    await chat.owner.send("/close")
    first = await kept_folder(chat)
    await chat.owner.say("/resume")
    await chat.owner.ask(RESULTS.replace("1,2", "3,4"))
    await chat.owner.send("/close")
    await chat.stage.until(lambda: len(chat.having("are kept")) == 2)
    assert (first / "out/results.csv").read_text() == "1,2\n"
    os.utime(first, (0, 0))
    await sweep_after(1)
    assert [path.read_text() for path in first.parent.glob("*/out/*")] == ["3,4\n"]


@one_platform
@pytest.mark.parametrize("step", ["ls-files -z -v", "branch -D"])
async def test_a_host_that_dies_while_removing_loses_nothing(chat, tmp_path, step):
    (tools := tmp_path / "bin").mkdir()
    wait = f"touch {tools}/reached; while [ -e {tools}/shut ]; do sleep 0.02; done"
    gate = f'case "$*" in *"{step}"*) if [ -e {tools}/shut ]; then {wait}; fi;; esac'
    real = shutil.which("git", path=os.defpath)
    (tools / "git").write_text(f'#!/bin/sh\n{gate}\nexec {real} "$@"\n')
    (tools / "git").chmod(0o755)
    chat.gateway.environ["PATH"] = f"{tools}:{chat.gateway.environ['PATH']}"
    await chat.owner.ask(RESULTS)
    (tools / "shut").touch()
    await chat.owner.send("/close")
    await eventually((tools / "reached").exists)
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    (tools / "shut").unlink()
    assert (await kept_folder(chat) / "out/results.csv").read_text() == "1,2\n"
    assert not checkouts(chat)


@one_platform
async def test_a_schedules_earlier_run_says_where_its_files_are(chat):
    chat.settings["schedules"] = {
        "report": {"when": "every day at 3:00", "task": RESULTS, "chat": chat.owner.chat}
    }
    await chat.owner.send("/schedule run report")
    await (await chat.sees("which starts from")).until_done()
    await chat.owner.send("/schedule run report")
    assert (await kept_folder(chat) / "out/results.csv").exists()
    assert chat.having("was closed")
