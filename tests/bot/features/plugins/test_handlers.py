"""What a plugin can add, as people meet it."""

import asyncio
import json
import sqlite3
import time

import pytest

from bot.testing.chat import Chat
from bot.testing.gateway import eventually
from bot.testing.slack import SlackSimulator

one_platform = pytest.mark.platforms("slack")


async def test_a_command_has_typed_arguments_help_and_a_button(chat, write):
    write('''
        @plugin.command()
        async def scale_up(
            call: Call, where: Literal["EU", "us"], count: int, load: float = 1, why: Text = ""
        ):
            """Add machines.

            Not part of the help.
            """
            text = f"{where} {count + 1} {load * 2} [{why}] {call.role}"
            return Reply(text, buttons=[Button("Undo", undo, "空 a:b")], key="scale")

        @plugin.button()
        def undo(call, value):
            return Reply(f"undid {value}", note=["by ", call.person], key="scale")
    ''')
    card = await chat.owner.say("/scale-up eu 2 0.25 it is slow")
    assert "EU 3 0.5 [it is slow] owner" in card
    await (await card.click("Undo")).until("undid 空 a:b")
    assert card.buttons == []
    for wrong in ("eu two", "mars 2", "eu", "eu 2.5", "eu 2 nan"):
        usage = await chat.owner.say(f"/scale-up {wrong}")
        assert chat.spelled("/scale-up EU|us COUNT [LOAD] [WHY]") in usage, wrong
    before = len(chat.stage.shown)
    await chat.owner.send("/help scale-up")
    await chat.owner.send("/scale-op")
    await chat.sees(chat.spelled("Did you mean /scale-up"))
    listed = "".join(post.text for post in chat.stage.shown[before:])
    assert chat.spelled("/scale-up EU 3 0.5 why") in listed
    assert "Add machines." in listed
    assert "Not part" not in listed


@one_platform
async def test_roles_are_declared_moved_and_audited(chat, write):
    write("""
        @plugin.command(role=Role.OWNER)
        def thank(call, who: Person):
            return Reply(note=["Thanks, ", who], buttons=[Button("Again", again)])

        @plugin.command(role=Role.OWNER)
        def secret(call):
            return "the secret"

        @plugin.button()
        def again(call, value):
            return "once more"
    """)
    chat.settings["command_roles"] = {"thank": "member", "demo.again": "owner"}
    assert "needs the owner role" in await chat.member.say("/secret")
    assert "secret" not in await chat.member.read("/help")
    card = await chat.member.say(f"/thank @{chat.owner.id}")
    assert card.shown.mentions == {chat.owner.id}
    await card.click("Again")
    await chat.stage.until(lambda: len(chat.having("needs the owner role")) == 2)
    await card.click("Again", by=chat.owner)
    await chat.sees("once more")
    audit = await chat.owner.say("/audit")
    assert all(
        phrase in audit for phrase in ("command refused", chat.spelled("/thank"), "demo.again")
    )


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_listener_hears_members_unmentioned_and_takes_nothing_away(chat, write):
    write("""
        @plugin.listener(r"BUG-(\\d+)")
        def link(call, match):
            return f"Ticket {match[1]}"
    """)
    group = chat.group()
    await chat.stranger.at(group).send("BUG-1")
    await chat.actor(chat.simulator.other_bot("ci")).at(group).send("BUG-2")
    await chat.member.at(group).send("no ticket here")
    assert "Ticket 3" in await chat.member.at(group).say("see BUG-3")
    await chat.member.send("echo BUG-4 ran")
    await chat.sees("BUG-4 ran")
    await chat.sees("Ticket 4")
    assert len(chat.having("Ticket")) == 2


@one_platform
async def test_the_store_is_atomic_bounded_private_and_lasting(chat, write):
    write("""
        @plugin.command()
        def count(call):
            return f"count {plugin.store.update('n', lambda n: time.sleep(0.01) or n + 1, 0)}."

        @plugin.command()
        def misuse(call):
            store, refused = plugin.store, 0
            for key, value in (("", 1), ("a\\0", 1), ("big", "x" * 300_000), ("nan", float("nan"))):
                try:
                    store.set(key, value)
                except ValueError:
                    refused += 1
            store.set("N", None)
            return f"{refused} {store.keys('n')} {store.pop('N', 1)} {store.pop('N', 2)}"
    """)
    write("@plugin.command()\ndef peek(call): return f'sees {plugin.store.keys()}'", "other")
    await chat.start()
    await asyncio.gather(*(chat.owner.send("/count") for _ in range(20)))
    await chat.stage.until(lambda: len(chat.having("count ")) == 20)
    assert {post.text for post in chat.having("count ")} == {f"count {n + 1}." for n in range(20)}
    await chat.restart()
    assert "count 21." in await chat.owner.say("/count")
    assert "4 ['n'] None 2" in await chat.owner.say("/misuse")
    assert "sees []" in await chat.owner.say("/peek")


@one_platform
async def test_a_job_runs_when_it_is_due_also_after_a_stop_and_never_twice_at_once(
    chat, write, marks, tmp_path
):
    write("""
        @plugin.job("every day at 3:00")
        def nightly():
            mark("ran")
            wait_for("go")
    """)
    assert "03:00" in await chat.owner.say("/plugins")
    await chat.gateway.stop()
    database = sqlite3.connect(chat.gateway.state_dir / "crewline.db")
    with database:
        [jobs] = map(json.loads, database.execute("SELECT jobs FROM plugins").fetchone())
        jobs["nightly"]["next_at"] = time.time() - 60
        database.execute("UPDATE plugins SET jobs = ?", [json.dumps(jobs).encode()])
    database.close()

    await chat.start()
    await eventually(lambda: marks("ran"))
    assert "has not ended" in await chat.run_job("demo.nightly")
    assert "There are: demo.nightly" in await chat.run_job("demo.daily")
    (tmp_path / "go").touch()
    await chat.restart()
    assert "has run" in await chat.run_job("demo.nightly")
    assert len(marks("ran")) == 2


@one_platform
async def test_a_reload_replaces_what_a_plugin_declares_in_its_own_gateway_only(
    chat, write, reload, tmp_path
):
    write("@plugin.command()\ndef alpha(call): return 'first'")
    assert "first" in await chat.owner.say("/alpha")
    async with SlackSimulator() as stage:
        other = Chat(stage, tmp_path / "other")
        try:
            assert "alpha" not in await other.owner.read("/help")
            assert "no plugins" in await other.owner.say("/plugins")
        finally:
            await other.gateway.aclose()

    write("@plugin.command()\ndef status(call): return 'second'")
    await reload()
    await chat.sees("applying it")
    assert "second" in await chat.owner.say("/status"), "it wins over a command of ours"
    assert "alpha" not in await chat.owner.read("/help")


@one_platform
async def test_a_package_is_loaded_only_when_listed_and_gets_settings_but_no_credential(
    chat, tmp_path
):
    (info := tmp_path / "site/acme-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[crewline.plugins]\nacme = acme\nspare = spare\n")
    (info.parent / "spare.py").write_text("open('imported', 'w')")
    (info.parent / "acme.py").write_text(
        "import os, bot, pydantic\n"
        "class Settings(pydantic.BaseModel):\n    size: int\n    api_key: str\n"
        "plugin = bot.Plugin(Settings)\n"
        "@plugin.command()\n"
        "def size(call):\n"
        "    return f'{plugin.settings.size + 1} {plugin.settings.api_key} {os.getenv(\"OURS\")}'\n"
    )
    chat.gateway.environ |= {"PYTHONPATH": str(info.parent), "OURS": chat.bot["bot_token"]}
    chat.add_plugin("acme", size="41", api_key="made-up-key")
    assert "42 [secret] None" in await chat.owner.say("/size")
    assert not (tmp_path / "imported").exists()
