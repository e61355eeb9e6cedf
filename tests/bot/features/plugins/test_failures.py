"""Whatever a plugin does, people are told, and the rest of the bot goes on."""

import signal

import pytest

from bot.testing.gateway import eventually, is_running

pytestmark = pytest.mark.platforms("slack")

FINE = "@plugin.command()\ndef fine(call): return 'all fine'\n"
SLOW = """
    @plugin.command()
    def deploy(call):
        mark("began")
        child = subprocess.Popen(["sleep", "600"])
        pathlib.Path("child").write_text(str(child.pid))
        wait_for("go")
        return "deployed"
"""
FAULTS = {
    "raises": ("def", "raise KeyError('boom')", "failed in", "KeyError"),
    "exits": ("def", "sys.exit(2)", "failed in", "SystemExit"),
    "quits": ("async def", "sys.exit(2)", "failed in", "SystemExit"),
    "cancels": ("async def", "raise asyncio.CancelledError", "failed in", "CancelledError"),
    "misreplies": ("def", "return 42", "failed in", "not int"),
    "dies": ("def", "os._exit(7)", "crashed during", "status 7"),
    "sleeps": ("def", "time.sleep(600)", "took too long", "within 1 s"),
    "spins": ("def", "while True: pass", "took too long", "within 1 s"),
    "locks": ("def", "__import__('re').match('(a*)*b', 'a' * 99)", "took too long", "within 1 s"),
    "waits": ("async def", "await asyncio.Event().wait()", "took too long", "within 1 s"),
    "blocks": ("async def", "time.sleep(600)", "took too long", "within 1 s"),
}


async def test_each_fault_gets_a_reply_and_an_alert_and_leaves_nothing_running(chat, write, marks):
    write(
        FINE
        + "".join(
            f"@plugin.command(timeout={1 if 'long' in reply else 30})\n"
            f"{kind} {name}(call):\n    mark('{name}')\n    {code}\n"
            for name, (kind, code, reply, _) in FAULTS.items()
        )
    )
    for name, (_, _, reply, details) in FAULTS.items():
        said = await chat.member.say(f"/{name}")
        assert reply in said, name
        assert details not in said
        assert details in await chat.sees(chat.spelled(f"demo (/{name})"), where=chat.owner.chat), (
            name
        )
        if "long" in reply:
            await eventually(lambda name=name: not any(map(is_running, marks(name))))
        assert "all fine" in await chat.member.say("/fine"), name
    assert "still here" in await chat.member.ask("echo still here")


async def test_a_call_that_overruns_does_not_end_another(chat, write, marks, tmp_path):
    write(SLOW + "\n    @plugin.command(timeout=0.1)\n    def hang(call): time.sleep(600)")
    await chat.member.send("/deploy")
    await eventually(lambda: marks("began"))
    assert "took too long" in await chat.member.say("/hang")
    assert "meanwhile" in await chat.member.ask("echo meanwhile")
    (tmp_path / "go").touch()
    await chat.sees("deployed")
    await eventually(lambda: not is_running(marks("began")[0]))


@pytest.mark.parametrize(
    ("source", "problem"), [("def broken(:", "SyntaxError"), ("os._exit(4)", "status 4")]
)
async def test_a_plugin_that_breaks_on_reload_keeps_its_names_and_stops_no_other(
    chat, write, reload, source, problem
):
    write(FINE)
    write("@plugin.command()\ndef other(call): return 'the other'", "other")
    assert "all fine" in await chat.member.say("/fine")
    write(source)
    await reload()
    assert problem in await chat.sees("A plugin is not running")
    assert "the other" in await chat.member.say("/other")
    assert problem in await chat.owner.say("/plugins")
    assert chat.spelled("is not running, so /fine was not done") in await chat.member.say("/fine")

    write(FINE)
    await reload()
    await chat.sees("The trouble with the plugin demo is over")
    assert "all fine" in await chat.member.say("/fine")


async def test_an_import_that_never_ends_holds_up_neither_a_stop_nor_the_turns(chat, write, marks):
    write("mark('importing'); time.sleep(600)")
    chat.settings["plugins"]["demo"]["load_timeout"] = "1h"
    await chat.member.send("echo still here")
    await eventually(lambda: marks("importing"))
    chat.settings["plugins"]["demo"]["load_timeout"] = 0.5
    await chat.restart()
    assert "more than 0.5 s" in await chat.sees("A plugin is not running")
    card = await chat.sees("the policy of demo failed")
    assert "still here" in await (await card.click("Allow")).until_done()
    await eventually(lambda: not any(map(is_running, marks("importing"))))


async def test_after_a_crash_a_command_is_not_run_again_and_a_waiting_one_is_not_lost(
    chat, write, marks, tmp_path
):
    write(SLOW)
    await chat.start(as_process=True)
    for _ in range(17):
        await chat.member.send("/deploy")
    await eventually(lambda: len(marks("began")) == 16 and marks("child"))
    await chat.gateway.signal(signal.SIGKILL)
    await eventually(lambda: not any(map(is_running, marks("began") + marks("child"))))

    (tmp_path / "go").touch()
    await chat.start()
    await chat.sees("deployed")
    await chat.stage.until(lambda: len(chat.having(chat.spelled("was cut short in /deploy"))) == 16)
    assert len(marks("began")) == 17


async def test_a_reload_waits_for_a_command_and_a_stop_outlasts_one(chat, write, marks, tmp_path):
    write(SLOW)
    await chat.member.send("/deploy")
    await eventually(lambda: marks("began"))
    assert "applying it" in await chat.owner.say("/reload")
    assert "meanwhile" in await chat.member.ask("echo meanwhile")
    assert not any("reloaded" in line for line in chat.gateway.lines)
    (tmp_path / "go").touch()
    await chat.gateway.printed("is reloaded")
    await chat.sees("deployed")

    (tmp_path / "go").unlink()
    chat.settings["shutdown_grace"] = 0.2
    await chat.restart()
    await chat.member.send("/deploy")
    await eventually(lambda: len(marks("began")) == 2)
    await chat.gateway.stop(now=False)
    assert chat.having("was cut short")
    assert not any(map(is_running, marks("began")))


async def test_what_waited_for_a_plugin_that_has_left_is_settled(chat, write, marks):
    write("@plugin.before_turn(timeout=60)\ndef hook(turn): mark('hooked'); wait_for('never')")
    await chat.owner.send("echo finished")
    await eventually(lambda: marks("hooked"))
    del chat.settings["plugins"]
    await chat.restart()
    await chat.sees("finished")


@pytest.mark.parametrize("kind", ["before_turn", "policy"])
async def test_a_plugin_that_left_while_it_was_next_is_skipped(chat, write, marks, tmp_path, kind):
    for name in ("first", "second"):
        write(f"@plugin.{kind}(timeout=60)\ndef hook(it): mark('asked'); wait_for('go')", name)
    card = await chat.owner.say("echo finished")
    await eventually(lambda: marks("asked"))
    del chat.settings["plugins"]["second"]
    await chat.restart()
    (tmp_path / "go").touch()
    assert "Done" in await card.until_done()


async def test_a_name_that_is_taken_or_unknown_is_an_alert(chat, write):
    write(FINE)
    write(FINE.replace("all fine", "the second"), "second")
    chat.settings["command_roles"] = {"fin": "owner"}
    assert "all fine" in await chat.member.say("/fine")
    alert = await chat.sees("A plugin failed")
    assert "its command fine is left out, because demo has one" in alert
    assert "did you mean fine?" in alert


@pytest.mark.platforms("slack")
async def test_a_listeners_endless_pattern_ends_and_is_named(chat, write):
    write("""
        @plugin.listener("(a|aa)+$")
        def scream(call, match):
            return f"heard {match[0]}"
    """)
    member = chat.member.at(chat.group())
    await member.send("a" * 80 + "!")
    assert "listener scream" in await chat.sees("the pattern (a|aa)+$ took over 1 s")
    await member.send("baa")
    await chat.sees("heard aa")
