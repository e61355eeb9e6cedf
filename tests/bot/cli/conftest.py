import shutil
import subprocess

import pytest

from bot.testing.parts import missing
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


@pytest.fixture
def bubblewrap():
    argv = "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"
    if not shutil.which("bwrap") or subprocess.run(argv, capture_output=True).returncode:
        missing("bubblewrap", "apt-get install bubblewrap, and allow user namespaces")
