import textwrap

import pytest

HEAD = """\
import asyncio, os, pathlib, subprocess, sys, time
from dataclasses import dataclass
from typing import Literal
from bot import *

def mark(name):
    with open(name, "a") as file:
        file.write(f"{os.getpid()}\\n")

def wait_for(name):
    while not os.path.exists(name):
        time.sleep(0.02)

"""


@pytest.fixture
def write(chat, tmp_path):
    """Writes a plugin beside bot.yaml, which is where it runs, and lists it."""
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk", "gateway_crashed"]}

    def write(source, name="demo", **settings):
        made = "" if "Plugin(" in source else "plugin = Plugin()\n"
        (file := tmp_path / f"{name}.py").write_text(HEAD + made + textwrap.dedent(source))
        chat.add_plugin(file, **settings)

    return write


@pytest.fixture
def marks(tmp_path):
    """The process id of each `mark(name)` so far."""

    def marks(name):
        file = tmp_path / name
        return [int(pid) for pid in file.read_text().split()] if file.exists() else []

    return marks


@pytest.fixture
def reload(chat):
    async def reload():
        chat.gateway.lines.clear()
        await chat.owner.send("/reload")
        await chat.gateway.printed("is reloaded")
        await chat.until_connected()

    return reload
