"""The simulator must refuse what Lark refuses, or the other tests prove little."""

import json

import aiohttp
import pytest

from bot.testing.listener import Recorder
from bot.testing.platform import NotAcknowledged
from tests.harness import lark_models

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
        app = {"app_id": lark.tenant.app_id, "app_secret": lark.tenant.app_secret}
        answer = await call("POST", "/auth/v3/tenant_access_token/internal", **app)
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


async def test_every_test_has_its_requests_checked_against_the_sdk(call, dm, lark_mismatches):
    await call("POST", "/im/v1/chats?user_id=open_id", name=7)
    assert lark_mismatches == [
        "POST /open-apis/im/v1/chats: the SDK has no query parameter user_id",
        "POST /open-apis/im/v1/chats: body.name should be str, not 7",
    ]
    lark_mismatches.clear()
    with pytest.raises(aiohttp.ContentTypeError):
        await call("PUT", "/im/v1/messages")
    assert lark_mismatches.pop() == "PUT /open-apis/im/v1/messages: the SDK has no such request"


async def test_every_test_has_its_answers_and_events_checked_against_the_sdk(
    lark, call, heard, lark_mismatches
):
    lark.tenant.scopes = {7}
    await call("GET", "/application/v6/scopes")
    await lark.push.deliver("im.message.recalled_v1", {"message": "om_1"})
    await lark.push.deliver("im.message.sent_v1", {})
    assert [mismatch.rpartition(": ")[2] for mismatch in lark_mismatches] == [
        "answer.data.scopes[0].scope_name should be str, not 7",
        "P2ImMessageRecalledV1Data has no field message",
        "the SDK has no such event",
    ]
    lark_mismatches.clear()


@pytest.mark.parametrize(
    ("query", "body", "complaint"),
    [
        ([("page_size", "many")], {}, "page_size cannot be 'many'"),
        ([("with_sender_name", "True")], {}, "with_sender_name cannot be 'True'"),
        ([], {"page_size": 1}, "the SDK sends no body"),
    ],
)
def test_a_wrong_query_is_caught(query, body, complaint):
    (found,) = lark_models.of_request("GET", "/open-apis/im/v1/messages", query, body)
    assert found.endswith(complaint)
