import json

import pytest

from connectors.base import Details
from connectors.card import Card, Status
from connectors.errors import Sensitive
from connectors.lark import card_text, quotes
from connectors.model import Attachment, Deleted, Quoted


@pytest.fixture
def elsewhere(lark):
    """Writes in a chat that the bot does not hear."""

    async def write(sender, kind, content, **options):
        chat = lark.group("elsewhere")
        return await lark.send_content(sender, chat, kind, content, is_heard=False, **options)

    return write


@pytest.fixture
def fetched(lark, connector, heard, ann, dm):
    async def send(kind, content, **options):
        await lark.send_content(ann, dm.chat, kind, content, **options)
        assert "get_message" not in lark.front.calls
        return await connector.fetch(heard.events[-1])

    return send


async def test_a_quote_of_our_streamed_card(connector, fetched, dm):
    sent = await connector.post(dm, Card(text="…", is_live=True), key="k")
    await connector.edit(sent, Card(status=Status(label="Done", tone="success"), text="a <b>"))
    message = await fetched("text", {"text": "why?"}, quoting=sent.id)
    assert message.quoted == (Quoted(author="Crewline", text="a <b>"),)
    assert (message.text, message.unfetched) == ("why?", "")


async def test_a_reply_in_a_thread_quotes_nothing(lark, heard, ann, dm):
    await lark.send(ann, dm.chat, "two", thread=await lark.send(ann, dm.chat, "one"))
    assert heard.events[-1].unfetched == ""


async def test_forwards_within_a_forward_are_read_in_order(lark, elsewhere, fetched, ann):
    guest = lark.outsider("guest")
    inner = [
        await elsewhere(guest, "file", {"file_key": "f", "file_name": "a.txt"}),
        await elsewhere(ann, "sticker", {"file_key": "s"}),
    ]
    outer = [
        await elsewhere(ann, "text", {"text": "first"}),
        await elsewhere(ann, "merge_forward", {}, forwarding=inner),
        await elsewhere(lark.person("bo"), "text", {"text": "last"}),
    ]
    message = await fetched("merge_forward", {}, forwarding=outer)
    assert [(quote.author, quote.text) for quote in message.quoted] == [
        ("ann", "first"),
        (guest, "[file a.txt]"),
        ("ann", "[sticker]"),
        ("bo", "last"),
    ]
    assert message.attachments == (Attachment(name="a.txt", ref=""),)
    assert not lark.refusals


@pytest.mark.parametrize(("size", "kept"), [(1, quotes.MAX_MESSAGES), (60_000, 2)])
async def test_a_huge_forward_is_cut_and_says_so(elsewhere, fetched, ann, size, kept):
    held = [await elsewhere(ann, "text", {"text": "x" * size}) for _ in range(kept + 3)]
    *quoted, remark = (await fetched("merge_forward", {}, forwarding=held)).quoted
    assert len(quoted) == kept
    assert sum(quote.text.count("x") for quote in quoted) <= quotes.MAX_CHARACTERS
    assert "3 more left out" in remark.text


TITLE = {"title": {"tag": "plain_text", "content": "Build"}}
LINE = {"tag": "div", "text": {"tag": "lark_md", "content": "it failed"}}
RAW = {"header": {"property": TITLE}, "body": {"property": {"elements": [{"property": LINE}]}}}


@pytest.mark.parametrize(
    "card",
    [
        {"header": TITLE, "elements": [LINE]},
        {"header": TITLE, "i18n_elements": {"en_us": [LINE], "zh_cn": [LINE]}},
        {"header": TITLE, "body": {"elements": [{"columns": [{"elements": [LINE]}]}]}},
        {"title": "Build", "elements": [[{"text": "it "}, {"text": "failed"}]]},
        {"json_card": json.dumps(RAW)},
    ],
)
def test_the_words_of_a_card(card):
    assert card_text.theirs(card) == "Build\nit failed"


async def test_a_card_that_someone_passes_on_is_fetched(fetched):
    message = await fetched("interactive", {"header": TITLE, "elements": [LINE]})
    assert message.quoted == (Quoted(author="ann", text="Build\nit failed"),)


async def test_a_recall_is_handed_over(lark, heard, ann, dm):
    await lark.delete(message := await lark.send(ann, dm.chat, "oops"))
    assert heard.events[-1] == Deleted(chat=dm.chat, message=message)


async def test_names(lark, connector, ann):
    assert isinstance(connector, Details)
    assert [await connector.name_of(person) for person in (ann, lark.outsider("x"))] == ["ann", ""]


async def test_a_plain_message_is_shown_as_written_and_sent_once(lark, connector, dm):
    card = Card(text='<at user_id="all"></at> **a**\n&lt;', is_plain=True)
    assert await connector.post(dm, card, key="k") == await connector.post(dm, card, key="k")
    assert [(post.text, post.mentions) for post in lark.shown] == [(card.text, set())]


@pytest.mark.parametrize("form", [{}, {"is_live": True}, {"is_plain": True}])
async def test_the_audit_is_told_from_other_refusals(lark, connector, dm, form):
    lark.tenant.audits_addresses = True
    with pytest.raises(Sensitive):
        await connector.post(dm, Card(text="dev@example.com", **form), key="k")
    assert lark.shown == []
