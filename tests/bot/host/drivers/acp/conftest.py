from types import SimpleNamespace

import pytest

from bot.testing.model import Use

CALLS = {
    "opencode": SimpleNamespace(
        read=lambda path: Use("read", {"filePath": str(path)}),
        grep=lambda text, path=".": Use("grep", {"pattern": text, "path": path}),
        edit=lambda path, old, new: Use(
            "edit", {"filePath": str(path), "oldString": old, "newString": new}
        ),
        fetch=lambda url: Use("webfetch", {"url": url, "format": "text"}),
    ),
    "kimi": SimpleNamespace(
        read=lambda path: Use("Read", {"path": str(path)}),
        grep=lambda text, path=".": Use(
            "Grep", {"pattern": text, "path": path, "output_mode": "content"}
        ),
        edit=lambda path, old, new: Use(
            "Edit", {"path": str(path), "old_string": old, "new_string": new}
        ),
        fetch=lambda url: Use("FetchURL", {"url": url}),
    ),
    "gemini": SimpleNamespace(
        read=lambda path: Use("read_file", {"file_path": str(path)}),
        grep=lambda text, path=".": Use("grep_search", {"pattern": text, "dir_path": path}),
        edit=lambda path, old, new: Use(
            "replace",
            {"file_path": str(path), "old_string": old, "new_string": new, "instruction": "Edit"},
        ),
        fetch=lambda url: Use("web_fetch", {"prompt": f"Read {url}"}),
    ),
}


@pytest.fixture
def real(chat, use_agent):
    """Makes a real agent the chat's. Returns its section, and how its model calls each tool."""

    def use(name, **settings):
        rig, section = use_agent(name), chat.settings["agents"][name]
        section |= settings
        # Without a ripgrep they would download one. Codex brings its own.
        packages = section["command"][0].parents[1]
        chat.gateway.environ["PATH"] += f":{next(packages.glob('@openai/*/vendor/**/rg')).parent}"
        return SimpleNamespace(section=section, rig=rig, **vars(CALLS[name]))

    return use
