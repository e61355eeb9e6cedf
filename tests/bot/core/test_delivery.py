"""Answers arrive once, whatever the platform does to our calls."""

import ssl

import pytest
import trustme

from bot.testing.chat import Chat
from bot.testing.lark import LarkSimulator
from bot.testing.plugin import STAGES
from bot.testing.proxy import Proxy
from bot.testing.slack import SlackSimulator

pytestmark = [pytest.mark.platforms("slack", "lark", "telegram"), pytest.mark.every_platform]


@pytest.mark.parametrize("call", ["post", "edit"])
@pytest.mark.parametrize("fault", ["lose_answer", "server_error", "rate_limit"])
async def test_a_failed_call_gives_one_message(chat, latch, call, fault):
    chat.simulator.fail(call, fault)
    card = await chat.owner.say(f"{latch.wait}; echo answer")
    latch.open()
    assert "answer" in await card.until_done()
    await chat.owner.say("/status")
    assert sum(not shown.is_deleted for shown in chat.stage.shown) == 2


async def test_a_refused_answer_comes_as_plain_text(chat):
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.fail("post", "refuse")
    assert (await chat.owner.say("echo precious")).text == "precious"
    assert "Done" in await chat.sees("came as a plain message")


async def test_an_answer_refused_as_plain_text_too_comes_as_a_file(chat):
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.fail("post", "refuse", "refuse")
    await chat.owner.send("echo precious")
    assert await chat.file("message.md") == b"precious"
    assert "Done" in await chat.sees("refused this text")


async def test_an_ending_that_cannot_be_edited_in_is_posted(chat, latch):
    card = await (await chat.owner.say(f"echo begun; {latch.wait}; exit 3")).until("begun")
    chat.simulator.fail("edit", "refuse", "refuse")
    latch.open()
    assert (await chat.sees("exit status 3")).shown is not card.shown


async def test_a_hanging_chat_holds_up_no_other(chat):
    chat.simulator.fail("post", "hang")
    await chat.owner.say("/status")
    assert "other" in await chat.member.ask("echo other")
    await chat.gateway.stop("gateway")


async def test_live_edits_are_paced_and_the_last_one_wins(chat, latch):
    chat.simulator.enforce_rates = chat.bot["rate_limits"] = True
    card = await chat.owner.say(f"for n in $(seq 60); do echo n$n; sleep 0.02; done; {latch.wait}")
    await card.until("n60")
    latch.open()
    await card.until_done()
    assert len(card.shown.history) < 30


@pytest.mark.platforms("slack")
async def test_thirty_streaming_turns_all_arrive_within_the_rates(chat, latch):
    chat.simulator.enforce_rates = chat.bot["rate_limits"] = True
    chat.settings["max_running"] = 30
    people = [chat.person(f"person{number}") for number in range(30)]
    chat.bot["members"] = [person.id for person in people]
    stream = "until [ -e go ]; do echo more; sleep 0.5; done; echo the end"
    await chat.owner.ask("true")
    cards = [await person.say(stream) for person in people]
    await chat.stage.until(lambda: sum("more" in card for card in cards) >= 3)
    latch.open()
    for card in cards:
        assert "the end" in await card.until_done()
    assert chat.simulator.refusals == [], "no call got a 429"


async def test_many_replies_in_one_chat_stay_within_its_rate(chat):
    chat.simulator.enforce_rates = chat.bot["rate_limits"] = True
    for _ in range(6):
        await chat.owner.send("/whoami")
    await chat.stage.until(lambda: len(chat.having("You are")) == 6)
    assert chat.simulator.refusals == []


async def test_a_dropped_socket_is_made_again(chat):
    await chat.start()
    await chat.simulator.drop_sockets()
    assert "back" in await chat.owner.ask("echo back")


async def test_several_bots_run_and_a_refused_one_is_named(chat, caplog):
    async with SlackSimulator() as slack, LarkSimulator() as lark:
        others = {
            name: {**stage.settings(), "owners": [stage.person("owner")]}
            for name, stage in (("second", slack), ("third", lark))
        }
        wrong = {
            key: f"{value}x" for key, value in chat.bot.items() if "token" in key or "secret" in key
        }
        chat.settings["bots"] = {"team": chat.bot, **others, "broken": {**chat.bot, **wrong}}
        assert "mine" in await chat.owner.ask("echo mine")
        for stage in (slack, lark):
            owner = stage.person("owner")
            await stage.send(owner, stage.direct_chat(owner), "echo theirs")
            await stage.until(lambda stage=stage: any("theirs" in m.text for m in stage.shown))
        assert "broken: not connected" in await chat.owner.say("/status")
        await chat.gateway.stop()
    assert "The bot broken is not running" in caplog.text
    assert not any(secret in caplog.text for secret in wrong.values())
    chat.simulator.refusals.clear()


async def test_a_proxy_and_a_private_ca_carry_everything(chat_platform, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("chat.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    simulator = STAGES[chat_platform](tls=tls, hostname="chat.test")
    async with simulator, Proxy() as proxy:
        chat = Chat(simulator, tmp_path)
        chat.gateway.environ |= {"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": f"{tmp_path}/ca.pem"}
        try:
            card = await chat.owner.say("cat .crewline-uploads/*/*", files=[("a.png", b"pixels")])
            assert "pixels" in await card.until_done()
        finally:
            await chat.gateway.aclose()
    assert set(proxy.tunnels) == {f"chat.test:{simulator.port}"}
