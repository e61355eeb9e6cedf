import json

import pytest

from connectors.base import Details
from connectors.card import Card, Status
from connectors.errors import Sensitive
from connectors.lark import card_text, forwards, quotes
from connectors.model import Address, Attachment, Deleted, Quoted


@pytest.fixture
def fetched(lark, connector, heard, ann, dm, monkeypatch):
    monkeypatch.setattr(forwards, "WAIT", 0)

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
        ("guest", "[file a.txt]"),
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


URL = "https://ci.example.com/7"
LABEL = {"tag": "plain_text", "content": "Logs"}
OPENS = {"behaviors": [{"type": "callback"}, {"type": "open_url", "default_url": URL}]}


@pytest.mark.parametrize(
    "element",
    [
        {"tag": "button", "text": LABEL, **OPENS},
        {"tag": "button", "text": LABEL, "url": URL},
        {"tag": "button", "text": LABEL, "url": "", "multi_url": {"url": URL, "pc_url": "x://y"}},
        {"tag": "button", "text": LABEL, "multi_url": {"url": "", "pc_url": URL}},
        {"tag": "interactive_container", "elements": [{"text": LABEL}], **OPENS},
        {"tag": "overflow", "options": [{"text": LABEL, "multi_url": {"url": URL}}]},
        {"tag": "markdown", "content": "[Logs]($log)", "href": {"log": {"url": URL}}},
        {"tag": "a", "text": "Logs", "href": URL},
        {"tag": "link", "property": {"content": "Logs", "url": {"url": URL}}},
        {"tag": "button", "property": {"text": LABEL, "actions": [{"action": {"url": URL}}]}},
    ],
)
def test_a_link_in_a_card_comes_with_its_label(element):
    plain = {"tag": "button", "text": {"content": "Mute"}, "behaviors": [{"type": "callback"}]}
    assert card_text.theirs({"body": {"elements": [element, plain]}}) == f"[Logs]({URL})"


def test_a_card_that_is_itself_a_link():
    card = {"header": TITLE, "elements": [LINE], "card_link": {"url": URL}}
    assert card_text.theirs(card) == f"Build\nit failed\n{URL}"


async def test_a_card_inside_a_forward_is_read_whole(lark, elsewhere, fetched):
    card = await elsewhere(
        lark.other_bot("ci"), "interactive", {"header": TITLE, "elements": [LINE]}
    )
    message = await fetched("merge_forward", {}, forwarding=[card])
    assert message.quoted == (Quoted(author="ci", text="Build\nit failed"),)


async def test_a_kind_that_the_event_cannot_show_is_fetched(lark, connector, heard, ann, dm):
    sent = await lark.send_content(ann, dm.chat, "nonsupport", {})
    whole = {"message_type": "text", "content": json.dumps({"text": "the words"})}
    lark.tenant.messages[sent].event["message"] |= whole
    message = await connector.fetch(heard.events[-1])
    assert (message.unreadable, message.quoted) == ("", (Quoted(author="ann", text="the words"),))


async def test_images_keep_their_places_in_quotes_forwards_and_history(
    lark, connector, elsewhere, fetched, ann
):
    rows = [[{"tag": "text", "text": key}, {"tag": "img", "image_key": key}] for key in "ab"]
    post, expected = (
        await elsewhere(ann, "post", {"content": rows}),
        "a[file image.png]\nb[file image-2.png]",
    )
    quoting = await fetched("text", {"text": "why?"}, quoting=post)
    lark.front.calls.clear()
    forward = await fetched("merge_forward", {}, forwarding=[post])
    (earlier,) = await connector.history(Address(chat=lark.group("elsewhere")), limit=5)
    assert [quoting.quoted[0].text, forward.quoted[0].text, earlier.text] == [expected] * 3


@pytest.mark.parametrize("cause", ["beyond the range", "outsider", "no scope"])
async def test_a_name_that_the_address_book_withholds_comes_from_a_message(
    lark, connector, heard, cause
):
    bo = lark.outsider("bo") if cause == "outsider" else lark.person("bo")
    lark.tenant.users[bo].is_in_range = cause != "beyond the range"
    if cause == "no scope":
        lark.tenant.scopes.remove("contact:contact.base:readonly")
    chat = lark.group("team", [bo])
    await lark.send(bo, chat, "again", thread=(first := await lark.send(bo, chat, "hello")))
    assert await connector.name_of(bo) == "bo"
    earlier = await connector.history(Address(chat=chat, thread=first), limit=5)
    assert [message.sender.name for message in earlier] == ["bo", "bo"]


async def test_an_edit_that_adds_the_mention_is_handed_over(lark, heard, ann):
    sent = await lark.send(ann, lark.group("team", [ann]), "fix it")
    await lark.edit(sent, f"@{lark.tenant.bot} fix it")
    await lark.edit(sent, "never mind")
    _, first, second = heard.events
    assert (first.message.id, first.message.text, first.message.mentions_bot) == (
        sent,
        "fix it",
        True,
    )
    assert first.key != second.key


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
