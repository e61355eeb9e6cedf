"""The menu of commands, which only Telegram has."""

import pytest

from bot.features.command_menu import menus
from bot.testing.gateway import eventually

pytestmark = pytest.mark.platforms("telegram")

THEIRS = [{"command": "deploy", "description": "Ship it."}]
PLUGIN = '''
from bot import Plugin

plugin = Plugin()

@plugin.command()
def greet(call):
    """Say `hello`."""

@plugin.command("no-menu")
def no_menu(call):
    """Telegram takes no hyphen."""
'''


async def menu(chat, language=""):
    commands = await chat.stage.until(lambda: chat.stage.world.menus.get(language))
    return {it["command"]: it["description"] for it in commands}


async def test_it_is_in_the_bots_language_and_in_each_persons(chat):
    await chat.start()
    english, chinese = await menu(chat), await menu(chat, "zh")
    assert list(english)[:4] == ["help", "status", "stop", "new"]
    assert english["new"] == "End this session and start afresh, at once if you add a request."
    assert list(chinese) == list(english)
    assert not any(about.isascii() for about in chinese.values())
    assert "pair" not in english

    chat.bot["language"] = "zh"
    await chat.restart()
    assert await menu(chat, "en") == english
    assert await menu(chat) == chinese


async def test_a_plugins_commands_join_it(chat, tmp_path):
    await chat.start()
    before = await menu(chat)
    (file := tmp_path / "greeter.py").write_text(PLUGIN)
    chat.add_plugin(file)
    await chat.restart()
    await chat.stage.until(lambda: len(chat.stage.world.menus[""]) > len(before))
    assert await menu(chat) == before | {"greet": "Say “hello”."}


async def test_an_operators_own_menu_stays_and_none_of_ours_hides_it(chat):
    await chat.start()
    await menu(chat, "zh")
    chat.stage.world.menus[""] = THEIRS
    await chat.restart()
    await chat.stage.until(lambda: not chat.stage.world.menus["zh"])
    assert chat.stage.world.menus == {"": THEIRS, "zh": []}


async def test_a_refusal_is_noted_once_and_harms_nothing(chat, caplog, monkeypatch):
    monkeypatch.setattr(menus, "LOOK_EVERY", 0.01)
    caplog.set_level("INFO")
    chat.stage.world.missing_methods.add("setMyCommands")
    await chat.start()
    await eventually(lambda: "has no menu" in caplog.text)
    assert "hi" in await chat.owner.ask("echo hi")
    assert (caplog.text.count("has no menu"), len(chat.stage.shown)) == (1, 1)
