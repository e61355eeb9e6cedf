"""What each of Lark's error codes leads to."""

import pytest

from bot.testing.listener import Recorder
from connectors.card import Card
from connectors.errors import ConnectorError, Gone, Refused, TryAgain, UnknownCode
from connectors.lark import messages
from connectors.model import Address

HELLO = Card(text="hello")


@pytest.mark.parametrize("endpoint", ["issue_token", "bot_info", "discover"])
@pytest.mark.parametrize("status", [200, 400])
async def test_a_passing_fault_while_connecting_is_not_final(
    lark, connector, listen, endpoint, status
):
    lark.answer_with(endpoint, *(codes := (1500, 2200, 5000, 55001, 7654321)), status=status)
    for code in codes:
        with pytest.raises(TryAgain, match=str(code)) as failure:
            await connector.listen(Recorder())
        assert isinstance(failure.value, UnknownCode) == (code == 7654321)
    await listen(connector, Recorder())


@pytest.mark.parametrize(
    ("code", "kind"), [(10003, Refused), (10014, Refused), (10015, Refused), (230001, UnknownCode)]
)
async def test_only_a_code_about_the_credentials_ends_signing_in(lark, connector, code, kind):
    lark.answer_with("issue_token", code, status=200)
    with pytest.raises(kind):
        await connector.listen(Recorder())


@pytest.mark.parametrize(
    ("code", "status", "kind"),
    [
        *((code, 400, TryAgain) for code in (11233, 11247, 300120, 232068, 232096)),
        (7654321, 429, TryAgain),
        (7654321, 400, UnknownCode),
        (7654321, 500, UnknownCode),
        (230053, 400, Refused),
        (232009, 400, Gone),
    ],
)
async def test_only_a_known_code_is_final(lark, connector, dm, code, status, kind):
    lark.answer_with("send", code, status=status)
    with pytest.raises(ConnectorError) as failure:
        await connector.post(dm, HELLO, key="k")
    assert isinstance(failure.value, kind)
    assert isinstance(failure.value, UnknownCode) == (kind is UnknownCode)


@pytest.mark.parametrize("code", [230111, 230050, 230054, 230071])
@pytest.mark.parametrize("is_live", [False, True])
async def test_a_refused_reply_goes_to_the_chat(lark, connector, elsewhere, ann, code, is_live):
    root = await elsewhere(ann, "text", {"text": "hi"})
    lark.tenant.messages[root].refuses_replies_with = code
    thread = Address(chat=lark.group("elsewhere"), thread=root)
    await connector.post(thread, Card(text="hello", is_live=is_live), key="k")
    await connector.upload(thread, name="a.txt", content=b"a", key="f")
    assert [(post.chat, post.thread) for post in lark.shown] == [(thread.chat, None)] * 2


async def test_a_reply_that_keeps_getting_an_unknown_code_goes_to_the_chat(
    lark, connector, elsewhere, ann
):
    root = await elsewhere(ann, "text", {"text": "hi"})
    lark.tenant.messages[root].refuses_replies_with = 7654321
    thread = Address(chat=lark.group("elsewhere"), thread=root)
    for _ in range(messages.MAX_UNKNOWN - 1):
        with pytest.raises(UnknownCode):
            await connector.post(thread, HELLO, key="k")
    await connector.post(thread, HELLO, key="k")
    assert [(post.text, post.thread) for post in lark.shown] == [("hello", None)]
