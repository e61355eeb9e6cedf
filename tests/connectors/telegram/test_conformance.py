"""The check against aiogram's models, which runs beside every test, catches what is wrong."""

import aiohttp
import pytest

from bot.testing.parts import missing
from connectors.card import Card
from tests.harness import telegram_conformance
from tests.harness.telegram_conformance import mismatches


@pytest.fixture(autouse=True)
def schema():
    if not telegram_conformance.SCHEMA.exists():
        missing("The schema of Telegram's Bot API", "run `make .tools/telegram-api.json`")


@pytest.mark.parametrize(
    ("shape", "payload", "complaint"),
    [
        ("sendMessage", {"chat_id": 1}, "'text' is a required property"),
        ("sendMessage", {"chat_id": 1, "text": "a", "thread_id": 2}, "'thread_id' was unexpected"),
        ("sendMessage", {"chat_id": 1, "text": "a", "entities": None}, "not of type 'array'"),
        ("deleteMessage", {"chat_id": 1, "message_id": "2"}, "not of type 'integer'"),
        (
            "setMessageReaction",
            {"chat_id": 1, "message_id": 2, "reaction": [{"emoji": "👍"}]},
            "fits",
        ),
        ("sendMesage", {}, "no such method"),
        ("getMe result", {"id": 1, "first_name": "a"}, "'is_bot' is a required property"),
    ],
)
def test_a_wrong_payload_is_named(shape, payload, complaint):
    [found] = mismatches(shape, payload)
    assert complaint in found


async def test_a_wrong_request_and_a_wrong_update_are_caught_as_they_pass(
    telegram, connector, listening, here, ann, telegram_mismatches
):
    await connector.post(here, Card(text="right"), key="k")
    await telegram.send(ann, ann, "right")
    assert telegram_mismatches == []

    url = f"{telegram.url}/bot{telegram.world.token}/sendMessage"
    wrong = {"chat_id": int(ann), "text": "a", "silent": True}
    async with aiohttp.ClientSession() as session, session.post(url, json=wrong):
        pass
    await telegram.send(ann, ann, "a", fields={"edit_date": "today"})
    request, update = dict.fromkeys(telegram_mismatches)
    assert "'silent' was unexpected" in request
    assert "message.edit_date: 'today' is not of type 'integer'" in update
    telegram_mismatches.clear()
