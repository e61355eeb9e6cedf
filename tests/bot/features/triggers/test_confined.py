"""With the default `sandbox`, a trigger's turn is confined although only an owner can chat."""

import pytest

from tests.bot.features.triggers.test_watch import Monitor

SECRET = "made-up-for-the-hook"


@pytest.fixture
def probe(chat, bubblewrap):
    """A command that says whether it can read the bot's configuration."""
    chat.settings["agents"]["sh"]["sandbox"] = None
    chat.bot.pop("members", None)
    return f"if [ -s {chat.gateway.config} ]; then echo is op''en; else echo is con''fined; fi"


async def test_a_webhook_and_a_token_are_confined_and_an_owner_is_not(chat, outside, probe):
    hook = {"chat": outside.chat, "token": SECRET, "instruction": probe, "permissions": "auto"}
    chat.settings["webhooks"] = {"ops": hook}
    await outside.call("POST", "/hooks/ops", SECRET, json={})
    await chat.sees("is confined")
    _, turn = await outside.ask(await outside.token(), probe)
    assert turn["answer"] == "is confined"
    await chat.owner.send("/new")
    await chat.owner.send(probe)
    await chat.sees("is open")


async def test_a_schedule_in_bot_yaml_is_confined(chat, probe):
    nightly = {"chat": chat.owner.chat, "when": "every day at 9am", "task": probe}
    chat.settings["schedules"] = {"nightly": nightly | {"permissions": "auto"}}
    await (await chat.owner.say("/schedule list")).click("Run now")
    await chat.sees("is confined")


@pytest.mark.platforms("slack", "lark")  # Elsewhere bots do not hear each other.
async def test_a_watch_is_confined(chat, stored, probe):
    (monitor := Monitor(chat, stored)).watch["instruction"] = probe
    await monitor.start()
    await monitor.post("FIRING disk")
    await chat.sees("is confined")


async def test_without_a_sandbox_a_token_is_told_the_remedy(chat, outside, probe, tmp_path):
    chat.settings["agents"]["sh"]["command"] = ["/bin/sh"]
    chat.gateway.environ["PATH"] = str(tmp_path / "nothing")
    _, turn = await outside.ask(await outside.token(), ": > ran")
    assert turn["failure"]["kind"] == "no_sandbox"
    assert "bwrap is not on PATH" in turn["failure"]["output"]
    assert "apt-get install bubblewrap" in await chat.sees("bwrap is not on PATH")
    assert not (chat.workspace / "ran").exists()
