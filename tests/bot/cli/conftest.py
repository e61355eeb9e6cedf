import pytest

from bot.testing.registration import LarkWithRegistration, SlackWithScopes
from connectors.slack import guide


@pytest.fixture
async def slack():
    async with SlackWithScopes() as simulator:
        simulator.install(guide.creation_link(guide.GUIDE.needs([])))
        yield simulator


@pytest.fixture
async def lark():
    async with LarkWithRegistration() as simulator:
        yield simulator


@pytest.fixture
def fake_program(site):
    """Puts a shell script ahead of the rest of PATH."""
    folder = site.home / "bin"
    folder.mkdir()
    site.environ["PATH"] = f"{folder}:{site.environ['PATH']}"

    def put(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return put
