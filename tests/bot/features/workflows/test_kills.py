"""A run outlives `kill -9`, and repeats no step by itself."""

import os
import signal

import pytest

from bot.testing.gateway import eventually, is_running

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.timeout(300)]


async def test_the_gateway_is_killed_in_each_step(chat, define, repository, maker, gates, tmp_path):
    log = tmp_path / "log"
    define(f"""
    steps:
      - agent: Write.
      - run: echo run >> {log}; gate run; echo ran
      - parallel: [run: echo side >> {log}; gate side; echo side >> readme]
      - approve: Ship
      - run: echo last >> {log}; gate last; echo the end
    """)
    repository.section["worktrees"] = False
    maker.does(f"echo agent >> {log}; gate agent")
    for name in ("agent", "run", "side", "apply", "last"):
        gates.shut(name)
    await chat.start(as_process=True)
    card = await chat.owner.say("/workflow run release")
    for name in ("agent", "run", "side", "apply"):
        await gates.reached(name)
        await chat.gateway.signal(signal.SIGKILL)
        await chat.start(as_process=True)
        gates.open(name)
    await (await card.until("for approval")).click("Approve")

    # The command ends while no gateway runs, and the host that knew of it is gone too.
    await gates.reached("last")
    host = chat.gateway.host_pid
    await chat.gateway.signal(signal.SIGKILL)
    gates.open("last")
    runs = chat.gateway.state_dir / "host" / "runs"
    await eventually(lambda: any(b"the end" in file.read_bytes() for file in runs.glob("*[!w]")))
    os.kill(host, signal.SIGKILL)
    await chat.start(as_process=True)
    await card.until("release: finished")
    assert log.read_text().split() == ["agent", "run", "side", "last"]
    assert repository.read("readme") == "old\nside"
    assert len(chat.having("Workflow release")) == 1


async def test_a_command_that_died_with_its_host_waits_for_a_person(chat, define, gates):
    chat.settings["workspaces"]["work"]["worktrees"] = False
    define("steps: [{run: echo begun >> log; gate slow, continue_on_error: true}]")
    gates.shut("slow")
    card = await chat.owner.say("/workflow run release")
    command = await gates.reached("slow")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until("runs again only if you retry it")
    await eventually(lambda: not is_running(command))
    assert (chat.workspace / "log").read_text() == "begun\n"
    gates.open("slow")
    await (await card.click("Retry")).until("release: finished")
    assert (chat.workspace / "log").read_text() == "begun\n" * 2
