"""One message's trouble, or one person's flood, holds up nobody else."""

import asyncio
import re
from dataclasses import replace

import pytest

from bot.base import retries
from bot.core import spare_cards
from bot.core.delivery import paced_connector, sender, transmission
from bot.testing.gateway import eventually
from connectors.base import Rate
from connectors.slack import render

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")

HUGE_ANSWER = "head -c 210000 /dev/zero | tr '\\0' x"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(transmission, "SUSPECT_FAILURES", 2)
    monkeypatch.setattr(transmission, "FILE_PATIENCE", 0)


@pytest.fixture
def slack_rates(chat, monkeypatch):
    def use(*rates):
        monkeypatch.setattr(render, "LIMITS", replace(render.LIMITS, rates=rates))
        chat.bot["rate_limits"] = True

    return use


@pytest.mark.parametrize("fault", ["too_large", "server_error"])
async def test_a_file_that_always_fails_is_set_aside(chat, impatient, fault):
    chat.simulator.fail("upload", *[fault] * 20)
    await chat.owner.ask(HUGE_ANSWER)
    await chat.owner.send("echo later")
    await chat.sees("later")
    notice = await chat.sees("The file answer.md could not be delivered")
    assert "Undelivered in the console" in notice
    assert len(chat.having("The file answer.md")) == 1
    assert chat.simulator.faults_met[fault] == (1 if fault == "too_large" else 5)


@pytest.mark.platforms("slack", "lark")
async def test_a_text_that_always_fails_leaves_a_notice_and_the_chat_goes_on(chat, impatient):
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.lasting_faults["poison"] = "server_error"
    card = await chat.owner.say("printf 'poi%s' son")
    assert "has not taken this message yet" in card.shown.history[0]
    await chat.owner.send("echo later")
    await chat.sees("later")
    await card.until("This message could not be delivered")


@pytest.mark.platforms("slack")
async def test_a_restart_does_not_give_a_failing_file_all_its_time_again(chat, monkeypatch):
    monkeypatch.setattr(transmission, "SUSPECT_FAILURES", 1)
    monkeypatch.setattr(transmission, "FILE_PATIENCE", 600)
    chat.simulator.fail("upload", *["server_error"] * 100)
    await chat.owner.send(HUGE_ANSWER)
    notice = await chat.sees("has not taken the file")
    await eventually(lambda: chat.simulator.faults_met["server_error"] > 1)
    await chat.restart()
    await notice.until("could not be delivered")


@pytest.mark.platforms("slack")
async def test_the_wait_for_its_notice_counts_towards_a_failing_files_time(
    chat, slack_rates, monkeypatch
):
    monkeypatch.setattr(transmission, "SUSPECT_FAILURES", 1)
    monkeypatch.setattr(transmission, "FILE_PATIENCE", 1)
    chat.settings["cards"] = {"quiet_for": "1h"}
    slack_rates(Rate("post", "chat", 1, 1.5))
    chat.simulator.fail("upload", *["server_error"] * 100)
    await chat.owner.send(HUGE_ANSWER)
    await chat.sees("could not be delivered")
    assert chat.simulator.faults_met["server_error"] == 1 + transmission.MAX_STRIKES


@pytest.mark.platforms("slack")
async def test_a_file_is_not_set_aside_for_a_rate_limit(chat, impatient, monkeypatch):
    monkeypatch.setattr(transmission, "MAX_STRIKES", 1)
    chat.simulator.fail("upload", "rate_limit", "rate_limit")
    await chat.owner.send(HUGE_ANSWER)
    assert len(await chat.file("answer.md")) == 210000


async def test_a_delayed_file_arrives_and_its_notice_says_so(chat, impatient):
    chat.simulator.fail("upload", "server_error", "server_error")
    await chat.owner.send(HUGE_ANSWER)
    assert len(await chat.file("answer.md")) == 210000
    notice = await chat.sees("has now been sent")
    assert "has not taken the file answer.md yet" in notice.shown.history[0]


@pytest.mark.platforms("slack", "lark")
async def test_a_card_keeps_its_state_while_its_text_is_delayed(chat, impatient, latch):
    card = await (await chat.owner.say(f"{latch.wait}; echo answer")).until("Working")
    chat.simulator.lasting_faults["answer"] = "server_error"
    latch.open()
    assert "Done" in await card.until("has not taken this message yet")
    chat.simulator.lasting_faults.clear()
    await chat.sees("answer")


@pytest.mark.platforms("slack", "lark")
async def test_a_notice_does_not_replace_an_answer_that_did_arrive(chat, monkeypatch):
    monkeypatch.setattr(transmission, "SUSPECT_SECONDS", 0)
    chat.simulator.fail("post", "lose_answer")
    reply = await chat.owner.say("/whoami")
    await chat.owner.say("/status")
    assert all("You are" in text for text in reply.shown.history)


async def test_an_outage_sets_nothing_aside_and_keeps_the_order(chat, impatient):
    await chat.start()
    chat.simulator.fail("post", *["server_error"] * 100)
    for command in ("/whoami", "/status"):
        await chat.owner.send(command)
    await eventually(lambda: chat.simulator.faults_met["server_error"] >= 7)
    chat.simulator.mend()
    await chat.stage.until(lambda: len(chat.stage.shown) == 2 and chat.having("You are"))
    assert "You are" in chat.stage.shown[0].text
    assert not chat.having("has not taken")


@pytest.mark.platforms("slack")
async def test_owners_hear_of_a_chat_that_takes_nothing(chat, monkeypatch):
    monkeypatch.setattr(sender, "STALLED", 0)
    monkeypatch.setattr(sender, "MAX_LONE_FAILURES", 2)
    chat.settings["alerts"] = {}
    chat.simulator.lasting_faults[f"'channel': '{chat.member.chat}'"] = "server_error"
    await chat.member.send("/whoami")
    await chat.sees("Replies are not getting through", where=chat.owner.chat)
    while not chat.having("A reply was not delivered"):
        await chat.owner.say("/whoami")
        await asyncio.sleep(0.05)


@pytest.mark.platforms("slack")
async def test_a_flood_in_a_channel_lets_others_go_first(chat, slack_rates):
    slack_rates(Rate("post", "chat", 4, 2))
    team = chat.group()
    for _ in range(20):
        await chat.owner.at(team).send("true", mention=True)
    before = len(chat.stage.shown)
    await chat.member.at(team).send("echo mine", mention=True)
    assert chat.stage.shown.index((await chat.sees("mine")).shown) <= before + 4
    await chat.gateway.stop("gateway")


@pytest.mark.platforms("slack")
async def test_a_history_that_always_fails_holds_a_reply_only_for_a_while(chat, monkeypatch):
    monkeypatch.setattr(transmission, "MAX_LOOKING", 0.3)
    await chat.owner.say("/status")
    chat.simulator.fail("post", "server_error")
    chat.simulator.lasting_faults["include_all_metadata"] = "server_error"
    assert "You are" in await chat.owner.say("/whoami")


@pytest.mark.platforms("slack")
async def test_retries_keep_to_the_rates(chat, slack_rates):
    slack_rates(Rate("post", "chat", 2, 600))
    chat.simulator.fail("post", "server_error", "server_error")
    await chat.owner.send("/whoami")
    await eventually(lambda: chat.simulator.faults_met["server_error"] == 2)
    await chat.member.ask("sleep 1")
    assert [shown.chat for shown in chat.stage.shown] == [chat.member.chat]
    await chat.gateway.stop("gateway")


@pytest.mark.platforms("slack")
async def test_a_message_that_has_failed_gives_way_to_others_only_for_a_while(
    chat, slack_rates, monkeypatch
):
    monkeypatch.setattr(sender, "MAX_GIVING_WAY", 0.5)
    slack_rates(Rate("post", "bot", sender.FOR_FIRST_ATTEMPTS + 1, 600))
    chat.simulator.fail("post", "server_error", "server_error")
    assert "with the role owner" in await chat.owner.say("/whoami")


@pytest.mark.platforms("slack")
async def test_a_card_is_tried_again_as_soon_as_its_notice_has_arrived(chat, impatient, caplog):
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.fail("post", "server_error", "server_error")
    card = await chat.owner.ask("echo $((6 * 7))th")
    await card.until("42th")
    assert "has not taken this message yet" in card.shown.history[0]
    waits = re.findall(r"Trying again in (\S+) s", caplog.text)
    assert waits[1:] == ["0.0"]


@pytest.mark.platforms("slack")
async def test_finding_a_lost_post_does_not_make_later_failures_its_own(chat, monkeypatch):
    monkeypatch.setattr(transmission, "SUSPECT_SECONDS", 0)
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.fail("post", "lose_answer")
    chat.simulator.fail("edit", *["server_error"] * transmission.MAX_STRIKES)
    await chat.owner.ask("echo $((6 * 7))th")
    await eventually(lambda: chat.simulator.faults_met["server_error"] == transmission.MAX_STRIKES)
    await chat.owner.say("/status")
    await chat.gateway.stop()
    assert [shown for shown in chat.having("42th") if "Done" in shown.text] == chat.having("42th")


@pytest.mark.platforms("slack")
async def test_a_reload_does_not_forget_the_calls_that_were_made(chat, slack_rates):
    slack_rates(Rate("post", "chat", 1, 600))
    await chat.owner.say("/reload")
    await chat.gateway.printed("is reloaded")
    await eventually(lambda: "".join(chat.gateway.lines).count("team: connected") == 2)
    await chat.owner.send("/whoami")
    await chat.member.ask("sleep 1")
    assert [shown.chat for shown in chat.stage.shown] == [chat.owner.chat, chat.member.chat]
    await chat.gateway.stop("gateway")


@pytest.mark.platforms("slack")
async def test_a_restart_does_not_forget_the_calls_that_were_made(chat, slack_rates):
    slack_rates(Rate("post", "chat", 1, 600))
    await chat.owner.say("/whoami")
    await chat.restart()
    await chat.owner.send("/whoami")
    await chat.member.ask("sleep 1")
    assert [shown.chat for shown in chat.stage.shown] == [chat.owner.chat, chat.member.chat]
    await chat.gateway.stop("gateway")


@pytest.mark.platforms("slack")
async def test_calls_are_stored_while_the_gateway_runs_in_case_it_dies(chat, slack_rates, stored):
    slack_rates(Rate("post", "chat", 5, 600))
    await chat.owner.say("/whoami")
    [(document,)] = await eventually(
        lambda: stored("value FROM documents WHERE owner = 'delivery'")
    )
    assert chat.owner.chat.encode() in document


@pytest.mark.platforms("slack", "lark")
async def test_a_text_that_was_sent_apart_is_not_repeated_after_a_restart(chat, latch):
    card = await (await chat.owner.say(f"echo begun; {latch.wait}; echo $((6 * 7))th")).until(
        "begun"
    )
    chat.simulator.lasting_faults["came as a plain message"] = "hang"
    chat.simulator.lasting_faults["Done"] = "refuse"
    latch.open()
    plain = await eventually(lambda: [s for s in chat.having("42th") if s is not card.shown])
    await chat.gateway.stop("gateway")
    chat.simulator.lasting_faults.clear()
    await chat.start()
    assert "came as a plain message" in await card.until_done()
    assert chat.having("42th") == plain


@pytest.mark.platforms("telegram")  # It cannot look for what an earlier run has posted.
async def test_a_text_that_went_apart_is_not_repeated_when_its_card_is_redrawn(chat, sql):
    chat.settings["cards"] = {"quiet_for": "1h"}
    chat.simulator.fail("post", "refuse")
    await chat.owner.send("echo $((6 * 7))th")
    card = await chat.sees("came as a plain message")
    await chat.gateway.until_posted(chat.owner.chat)
    await chat.gateway.stop("gateway")
    sql("UPDATE outbox SET state = 'pending', revision = revision + 1")
    await chat.start()
    await chat.gateway.until_posted(chat.owner.chat)
    assert chat.stage.shown == [*chat.having("42th")[:1], card.shown]


@pytest.mark.platforms("slack")
async def test_progress_leaves_the_edits_to_changes_of_state(chat, slack_rates, latch):
    slack_rates(Rate("edit", "bot", 12, 600))
    first = await chat.owner.say(f"for n in 1 2 3; do echo n$n; sleep 0.3; done; {latch.wait}")
    queued = await chat.owner.say("sleep 600")
    await first.until("n")
    assert "Queued" in queued
    latch.open()
    await first.until_done()
    await queued.click("Stop")
    await queued.until("Stopped")


@pytest.mark.platforms("slack")
async def test_the_status_line_shows_each_state_of_a_card_that_must_wait(chat, slack_rates, latch):
    slack_rates(Rate("post", "chat", 1, 600))
    team, slack = chat.group(), chat.simulator
    await chat.owner.at(team).say("/whoami", mention=True)
    thread = await chat.owner.at(team).send(latch.wait, mention=True)
    await chat.stage.until(lambda: slack.status_line(team, thread).startswith("Working"))
    latch.open()
    await chat.stage.until(lambda: slack.status_line(team, thread).startswith("Done"))
    await chat.gateway.stop("gateway")


@pytest.mark.platforms("slack")
async def test_the_status_line_shows_progress_until_the_card_catches_up(chat, slack_rates, latch):
    slack_rates(Rate("edit", "bot", 6, 600))
    team, slack = chat.group(), chat.simulator
    stream = "until [ -e go ]; do echo more; sleep 0.2; done"
    card = await chat.owner.at(team).say(stream, mention=True)
    await chat.stage.until(lambda: slack.status_line(team, card.shown.thread).startswith("Working"))
    latch.open()
    await card.until_done()
    await chat.stage.until(lambda: not slack.status_line(team, card.shown.thread))


@pytest.mark.platforms("slack")
async def test_a_spare_card_is_found_and_retired(chat, latch, monkeypatch):
    monkeypatch.setattr(spare_cards, "LOOK_AFTER", 1)
    await chat.owner.say("/whoami")
    chat.simulator.fail("post", "lose_answer")
    chat.simulator.workspace.withheld["conversations.history"] = "im:history"
    spare = await chat.owner.say(latch.wait)
    await chat.stage.until(lambda: len(chat.stage.shown) == 3)
    chat.simulator.workspace.withheld.clear()
    await spare.until("posted twice")
    assert (spare.buttons, chat.stage.shown[-1].buttons) == ([], ["Stop"])


@pytest.mark.platforms("telegram")
async def test_a_press_retires_a_spare_card_that_cannot_be_found(chat, monkeypatch):
    monkeypatch.setattr(spare_cards, "LOOK_AFTER", 0.2)
    chat.stage.world.missing_methods.add("editMessageCaption")
    await chat.owner.say("/whoami")
    chat.simulator.fail("post", "lose_answer")
    spare = await chat.owner.say("sleep 600")
    await chat.stage.until(lambda: len(chat.stage.shown) == 3)
    await spare.click("Stop")
    await chat.sees("Stopped")
    assert (await spare.until("posted twice")).buttons == []


@pytest.fixture
def unknown_codes(chat, monkeypatch):
    monkeypatch.setattr(retries, "MIN_WAIT", 0.001)
    chat.settings |= {"alerts": {}, "cards": {"quiet_for": "1h"}}
    return lambda count: chat.simulator.answer_with("chat.postMessage", *["brand_new"] * count)


@pytest.mark.platforms("slack")
async def test_an_unknown_code_that_passes_is_only_tried_again(chat, unknown_codes):
    unknown_codes(2)
    assert "2nd" in await chat.member.ask("echo $((1 + 1))nd")
    assert len(chat.stage.shown) == 1


@pytest.mark.platforms("slack")
async def test_an_unknown_code_that_stays_has_the_text_sent_apart_and_is_reported(
    chat, unknown_codes
):
    unknown_codes(paced_connector.MAX_UNKNOWN + 1)
    await chat.member.send("echo $((1 + 1))nd")
    await chat.sees("brand_new", where=chat.owner.chat)
    await chat.sees("it came as a plain message")
    assert [shown.text for shown in chat.having("2nd")] == ["2nd"]


@pytest.mark.platforms("slack")
async def test_a_message_that_gets_nothing_but_unknown_codes_is_given_up(chat, unknown_codes):
    unknown_codes(1000)
    await chat.member.at(chat.group()).send("/whoami", mention=True)
    await eventually(lambda: chat.gateway.select("1 FROM alerts WHERE kind = 'undelivered'"))
    await eventually(lambda: not chat.gateway.select("1 FROM outbox WHERE state = 'pending'"))
    assert len(chat.simulator.workspace.errors["chat.postMessage"]) > 950
