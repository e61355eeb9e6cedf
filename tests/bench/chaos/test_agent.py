"""The campaign's scripted agent, against the real bot."""

import os
import signal

import pytest

from bench.chaos.ledger import Ledger


@pytest.mark.platforms("slack")
async def test_it_resumes_a_parked_run_with_the_call_that_was_allowed(chat, tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    chat.settings["agents"] = {"puppet": ledger.agent()}
    await chat.owner.say("/schedule same in 1 second: job1 ask")
    card = await chat.sees("Permission needed")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    assert "answered job1" in await (await card.click("Allow")).until_done()
    assert [deed.what for deed in ledger.deeds()] == ["begin", "resume", "act", "finish"]
