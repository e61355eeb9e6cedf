"""A sandboxed agent, and a forge on loopback that demands a made-up token."""

import pytest

from bot.testing.parts import require_bubblewrap
from tests.harness.git_server import TOKEN, serving

GH = f"""#!/bin/sh
[ "$GH_TOKEN" = {TOKEN} ] || exit 4
if [ "$2" != list ]; then printf '%s\\n' "$@" >> ~/asked; fi
if [ -e ~/asked ]; then echo https://example.com/pull/1; fi
"""


@pytest.fixture
def token():
    return TOKEN


@pytest.fixture
def sandboxed(chat):
    require_bubblewrap()
    chat.settings["agents"]["sh"]["sandbox"] = True


@pytest.fixture
def address(tmp_path):
    """Where the repositories in the test's folder are served."""
    with serving(tmp_path) as address:
        yield address


@pytest.fixture
def forge(sandboxed, git, origin, workspace, address):
    """The origin, which the workspace reaches with a token in its URL."""
    git(workspace, "remote", "set-url", "origin", address.replace("//", f"//{TOKEN}:@") + "/origin")
    git(workspace, "config", "http.postBuffer", "100m")
    return origin


@pytest.fixture
def gh(chat, tmp_path):
    """Installs a `gh` that demands the token. Returns a function that gives its arguments."""
    (tools := tmp_path / "bin").mkdir()
    (tools / "gh").write_text(GH)
    (tools / "gh").chmod(0o755)
    chat.gateway.environ["GH_TOKEN"] = TOKEN
    chat.gateway.environ["PATH"] = f"{tools}:{chat.gateway.environ['PATH']}"

    def asked():
        file = chat.gateway.home / "asked"
        return file.read_text().splitlines() if file.exists() else []

    return asked
