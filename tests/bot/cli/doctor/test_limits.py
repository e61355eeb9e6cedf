"""What doctor says of a confined session's memory and processes."""

import pytest

from bot.host.system import cgroups
from bot.testing.parts import missing

SH = {"driver": "command", "command": ["sh"]}
AGENTS = {
    "small": SH | {"max_memory": "1.5 gb", "max_processes": 50},
    "lifted": SH | {"max_memory": "unlimited", "max_processes": "unlimited"},
    "bare": SH | {"sandbox": False},
}


@pytest.fixture
def lines(site, crewline, bubblewrap):
    async def run():
        site.configure({"agents": AGENTS})
        result = await crewline("doctor")
        assert result.exit_code == 0, result.output
        return [line for line in result.output.splitlines() if "session of" in line]

    return run


async def test_the_limits_that_hold_are_named(lines):
    if len(cgroups.parents()) < len(cgroups.CONTROLLERS):
        missing("A control group to divide", "CONTRIBUTING.md says how to get one")
    [line] = await lines()
    assert "ok    A confined session of small is limited to 1.5GB of memory and 50 proc" in line


async def test_a_limit_that_cannot_hold_is_named(lines, monkeypatch):
    monkeypatch.setattr(cgroups, "parents", dict)
    assert "note  Nothing here limits the memory " in (await lines())[-1]
