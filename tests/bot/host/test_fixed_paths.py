"""A host or an agent that outlives an upgrade still starts these files by their old paths."""

from importlib.resources import files

import pytest


@pytest.mark.parametrize(
    "path",
    [
        "__main__.py",
        "repository/landing.py",
        "drivers/acp/flavours/kimi_hook.py",
        "drivers/acp/flavours/opencode_plugin.js",
    ],
)
def test_a_file_that_is_started_by_its_path_stays_there(path):
    assert files("bot.host").joinpath(path).is_file()
