"""Mistakes in a plugin or its section are found by `crewline check`, with their place."""

import subprocess
import sys

import pytest

from bot import Button, Place, Plugin, Reply, Role, Text
from bot.config.source import ConfigError
from bot.gateway.configuration import load

SOURCE = """\
from dataclasses import dataclass
from bot import Plugin

@dataclass
class Settings:
    size: int

plugin = Plugin(Settings)
"""
CONFIG = """\
plugins:
  fine: {file: demo.py, settings: {size: 1}}
  wrong:
    file: demo.py
    settings:
      size: big
  typo: {file: demo.py, settings: {sise: 1}}
  lost: lost.py
  absent:
  empty: empty.py
"""


def test_check_loads_each_plugin_and_points_at_each_problem(tmp_path):
    def check(text):
        (tmp_path / "bot.yaml").write_text(text)
        command = [sys.executable, "-m", "bot", "check"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "demo.py").write_text(SOURCE)
    (tmp_path / "empty.py").touch()
    checked = check(CONFIG)
    assert checked.returncode == 2
    for problem in (
        ":6: plugins.wrong.settings.size: write a whole number",
        ":7: plugins.typo.settings.sise: unknown key; did you mean size?",
        ":8: plugins.lost.file: FileNotFoundError",
        ":9: plugins.absent.package: LookupError: no installed package has a plugin named absent",
        ":10: plugins.empty.file: it must make exactly one",
    ):
        assert problem in checked.stderr
    assert check(CONFIG[: CONFIG.index("  wrong")]).returncode == 0


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("a.py", {"a": "a.py"}),
        ("[x/a.py, acme]", {"a": "a.py", "acme": "acme"}),
        ("{b: a.py, c: {package: acme}, d: {settings: {}}}", {"b": "a.py", "c": "acme", "d": "d"}),
        ("[a.py, x/a.py]", "two of these have one name"),
        ("[My Plugin.py]", "a plugin's name is"),
        ("{a: {file: a.py, package: a}}", "either `file` or `package`"),
        ("{a: {file: a.py, size: 1}}", "unknown key"),
    ],
)
def test_the_ways_to_list_a_plugin(tmp_path, written, meant):
    (path := tmp_path / "bot.yaml").write_text(f"plugins: {written}")
    if isinstance(meant, str):
        with pytest.raises(ConfigError, match=meant):
            load(path, {})
    else:
        plugins = load(path, {}).plugins.items()
        assert {name: plugin.package or plugin.file.name for name, plugin in plugins} == meant


def fine(call): ...
def listed(call, names: list[str]): ...
def early(call, text: Text, more: str): ...


@pytest.mark.parametrize(
    ("mistake", "problem"),
    [
        (lambda plugin: plugin.command(fine), "with the brackets"),
        (lambda plugin: plugin.command("Fine!")(fine), "a name is"),
        (lambda plugin: plugin.command("stop")(fine), "the bot's own"),
        (lambda plugin: plugin.command(role=Role.STRANGER)(fine), "open to strangers"),
        (lambda plugin: plugin.command(role="owner")(fine), "write the role as"),
        (lambda plugin: plugin.command()(listed), "names must be one str"),
        (lambda plugin: plugin.command()(early), "must be the last"),
        (lambda plugin: plugin.button()(fine), r"called with \(call, value\)"),
        (lambda plugin: [plugin.policy()(fine) for _ in "ab"], "a policy already"),
        (lambda plugin: plugin.job("whenever"), "whenever"),
        (lambda plugin: plugin.store.get("x"), "once the bot has loaded"),
        (lambda plugin: plugin.say(Place("c"), Reply(buttons=[Button("B", fine)])), "declare the"),
    ],
)
def test_a_mistake_is_named(mistake, problem):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=problem):
        mistake(Plugin())


@pytest.mark.platforms("web")
@pytest.mark.parametrize("sibling", ["storage.py", "connectors.py", "connectors/model.py"])
async def test_a_sibling_that_is_named_like_a_package_of_ours_is_the_plugins_own(
    chat, write, tmp_path, sibling
):
    (tmp_path / sibling).parent.mkdir(exist_ok=True)
    (tmp_path / sibling).write_text("ANSWER = 'my own'")
    (tmp_path / "between.py").write_text(f"from {sibling[:-3].replace('/', '.')} import ANSWER")
    write(
        """
        from between import ANSWER
        from bot.connector import Person

        @dataclass
        class Settings:
            size: int

        plugin = Plugin(Settings)

        @plugin.command()
        def whose(call):
            return f"{ANSWER} {isinstance(call.person, Person)} {plugin.settings.size}"

        @plugin.job("every day at 9:00")
        def daily(): ...
        """,
        size=3,
    )
    assert "my own True 3" in await chat.owner.say("/whose")


def test_a_sibling_named_bot_gets_a_message_that_names_the_clash(tmp_path):
    (tmp_path / "bot.yaml").write_text("plugins: mine/demo.py")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/bot.py").write_text("helper = 1")
    (tmp_path / "mine/demo.py").write_text("from bot import Plugin, helper")
    command = [sys.executable, "-m", "bot", "check"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 2
    assert (
        f"`bot` is Crewline's package, and hides the module of that name in {tmp_path}"
        in checked.stderr
    )
