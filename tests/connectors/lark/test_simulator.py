"""The simulator must refuse what Lark refuses, or the other tests prove little."""

import json

import aiohttp
import pytest

from bot.testing.listener import Recorder
from bot.testing.platform import NotAcknowledged
from connectors.lark import sdk

TABLE = "a|b\n-|-\n1|2\n\n"


def card(*elements, streaming=False):
    body = {"elements": list(elements)}
    return json.dumps({"schema": "2.0", "config": {"streaming_mode": streaming}, "body": body})


def markdown(content, **fields):
    return {"tag": "markdown", "content": content, **fields}


@pytest.fixture
async def call(lark):
    async with aiohttp.ClientSession(lark.url) as session:

        async def call(method, path, **body):
            async with session.request(method, f"/open-apis{path}", json=body) as response:
                return await response.json()

        assert (await call("GET", "/bot/v3/info"))["code"] == 99991663
        lark.refusals.clear()
        answer = await call("POST", "/auth/v3/tenant_access_token/internal", **lark.settings())
        session.headers["Authorization"] = f"Bearer {answer['tenant_access_token']}"
        yield call


@pytest.fixture
def send(call, dm):
    async def send(content, **more):
        path = "/im/v1/messages?receive_id_type=chat_id"
        body = {"receive_id": dm.chat, "msg_type": "interactive", "content": content}
        return (await call("POST", path, **body, **more))["code"]

    return send


BAD_CARDS = {
    "too large": (card(markdown("字" * 11_000)), 230025),
    "four tables": (card(markdown(TABLE * 2), markdown(TABLE * 2)), 230099),
    "too many elements": (card(*[markdown("a")] * 201), 300305),
    "image address": (card(markdown("![a](https://example.com/a.png)")), 230099),
    "unknown person": (card(markdown("<at id=ou_nobody></at>")), 230099),
    "bad element id": (card(markdown("a", element_id="1-a")), 230099),
    "repeated element id": (card(*[markdown("a", element_id="a")] * 2), 300301),
    "not JSON": ("{", 230001),
}


@pytest.mark.parametrize("case", BAD_CARDS)
async def test_bad_cards_are_refused(lark, send, case):
    content, code = BAD_CARDS[case]
    assert await send(content) == code
    assert (lark.shown, len(lark.refusals)) == ([], 1)


async def test_a_tag_mentions_only_outside_code(lark, send, ann):
    await send(card(markdown(f"<at id=all></at> &#60; `<at id={ann}></at> &#60;`")))
    assert lark.shown[0].text == f"@all < `<at id={ann}></at> &#60;`"
    assert lark.shown[0].mentions == {"all"}


async def test_the_rules_of_an_entity(lark, call, send):
    data = card(markdown("a", element_id="t"), streaming=True)
    made = (await call("POST", "/cardkit/v1/cards", type="card_json", data=data))["data"]
    reference = json.dumps({"type": "card", "data": made})
    assert [await send(reference), await send(reference)] == [0, 230099]

    async def write(sequence, element="t"):
        path = f"/cardkit/v1/cards/{made['card_id']}/elements/{element}/content"
        return (await call("PUT", path, content="b", sequence=sequence))["code"]

    assert [await write(sequence) for sequence in (5, 5, 2**31)] == [0, 300317, 99992402]
    assert await write(6, "other") == 300313
    lark.advance(601)
    assert await write(7) == 300309


async def test_uuids_and_rates(lark, send, monkeypatch):
    monkeypatch.setattr(lark.tenant, "now", lambda: lark.tenant.skew)
    lark.enforce_rates = True
    assert await send(card(), uuid="u" * 51) == 99992402
    assert [await send(card(), uuid=uuid) for uuid in "aabcdef"] == [0] * 6 + [230020]
    assert len(lark.shown) == 5
    lark.advance(1)
    assert await send(card(), uuid="f") == 0


async def test_silence_is_not_an_acknowledgement(lark, connector, listen, ann, dm):
    await listen(connector, slow := Recorder())
    slow.may_commit.clear()
    lark.ack_patience = 0.05
    with pytest.raises(NotAcknowledged):
        await lark.send(ann, dm.chat, "hello")
    slow.may_commit.set()


async def test_the_sdk_understands_a_simulated_message(lark, heard, ann):
    im = await sdk.load("api.im.v1")
    sent = await lark.send(ann, lark.topic_group("ideas"), "hi", mention=True)
    event = lark.tenant.messages[sent].event
    parsed = im.P2ImMessageReceiveV1Data(event)
    assert parsed.sender.sender_id.open_id == ann
    assert parsed.message.mentions[0].id.open_id == lark.tenant.bot
    assert event["message"].keys() <= vars(im.EventMessage()).keys()
