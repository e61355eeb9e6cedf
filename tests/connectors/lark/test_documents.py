"""Linked documents, which reach the agent only if everyone in the chat may read them."""

import pytest

from bot.testing.lark.documents import Document
from connectors.lark import documents
from connectors.lark.document_links import links_in

TITLE, TEXT = "Secret plan", "Buy the moon."
TOKEN = "Tk0123456789abcdefghijklmn"
READ, REFUSED, NOT_FOR_ALL = TEXT, "must be shared with the bot's app", "not everyone in this chat"


@pytest.fixture
def write(lark):
    def write(**how):
        made = Document(**{"title": TITLE, "text": TEXT, "owner": lark.person("author"), **how})
        return lark.documents.add(made)

    return write


@pytest.fixture
def told(lark, connector, heard, ann, dm):
    """Sends a text, and returns all that comes with it to the agent."""

    async def send(text, *, by=ann, chat=dm.chat, **more):
        await lark.send_content(by, chat, "text", {"text": text}, **more)
        message = heard.events[-1]
        message = await connector.fetch(message) if message.unfetched else message
        said = "\n".join(f"{quote.author}: {quote.text}" for quote in message.quoted)
        assert (TITLE in said) == (TEXT in said) == ("document_content" in lark.front.calls)
        assert not lark.refusals
        lark.front.calls.clear()
        return said

    return send


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"看看https://acme.feishu.cn/docx/{TOKEN}?from=copy#part的内容", [f"docx/{TOKEN}"]),
        (f"[plan](https://a.sg.larksuite.com/wiki/{TOKEN}).", [f"wiki/{TOKEN}"]),
        (f"https://a.feishu.cn/docx/{TOKEN} https://b.feishu.cn/docx/{TOKEN}", [f"docx/{TOKEN}"]),
        (f"https://example.com/wiki/{TOKEN} https://feishu.cn.example.com/docx/{TOKEN}", []),
        ("https://acme.feishu.cn/wiki/settings/../../x", []),
    ],
)
def test_links(text, found):
    assert list(map(str, links_in(text))) == found


@pytest.mark.parametrize(
    ("sharing", "expected"),
    [
        ({"owner": "ou_ann"}, READ),
        ({"collaborators": ["ou_ann"]}, READ),
        ({"collaborators": ["oc_group_with"]}, READ),
        ({"link_share": "tenant_readable"}, READ),
        ({"link_share": "anyone_readable"}, READ),
        ({}, REFUSED),
        ({"collaborators": ["ou_bo", "oc_group_without", "od_department"]}, REFUSED),
        ({"collaborators": ["ou_ann"], "app_may_share": False}, REFUSED),
        ({"owner": "ou_ann", "has_app": False}, REFUSED),
        ({"link_share": "tenant_readable", "owner": "ou_outside_eve"}, REFUSED),
        ({"link_share": "anyone_readable", "external_access": "closed"}, REFUSED),
        ({"link_share": "something_new"}, REFUSED),
    ],
)
async def test_the_asker_must_be_known_to_have_access(lark, write, told, ann, sharing, expected):
    lark.outsider("eve"), lark.group("with", [ann]), lark.group("without", [lark.person("bo")])
    document = write(**sharing)
    assert expected in await told(document.link)
    assert expected in await told(document.wiki_link)


@pytest.mark.parametrize(
    ("group", "sharing", "expected"),
    [
        ("private", {"collaborators": ["oc_group_team"]}, READ),
        ("private", {"collaborators": ["ou_ann", "ou_bo"]}, READ),
        ("public", {"link_share": "tenant_editable"}, READ),
        ("external", {"link_share": "anyone_readable"}, READ),
        ("private", {"owner": "ou_ann"}, NOT_FOR_ALL),
        ("private", {"owner": "ou_bo"}, REFUSED),
        ("public", {"collaborators": ["ou_ann", "ou_bo"]}, NOT_FOR_ALL),
        ("external", {"link_share": "tenant_readable"}, NOT_FOR_ALL),
        ("external", {"collaborators": ["oc_group_team"]}, NOT_FOR_ALL),
    ],
)
async def test_so_must_everyone_who_sees_the_answer(
    lark, write, told, ann, group, sharing, expected
):
    others = [lark.person("bo"), *[lark.outsider("eve")] * (group == "external")]
    chat = lark.group("team", [ann, *others])
    lark.tenant.chats[chat].is_public = group == "public"
    assert expected in await told(write(**sharing).link, chat=chat)


async def test_nothing_is_read_for_an_outsider_or_a_bot(lark, write, told):
    link, eve = write(link_share="tenant_readable").link, lark.outsider("eve")
    assert "another organisation" in await told(link, by=eve, chat=lark.direct_chat(eve))
    assert await told(link, by=lark.other_bot("ci"), chat=lark.group("team")) == ""


async def test_a_quoted_link_is_judged_by_who_asks_and_not_by_who_wrote(
    lark, write, told, elsewhere
):
    for sharing, expected in (("closed", REFUSED), ("tenant_readable", READ)):
        document = write(link_share=sharing)
        earlier = await elsewhere(document.owner, "text", {"text": document.link})
        assert expected in await told("sum it up", quoting=earlier)


async def test_other_kinds_further_links_and_faults_are_named(lark, write, told, ann):
    sheet = write(owner=ann, kind="sheets")
    assert (await told(f"{sheet.link} {sheet.wiki_link}")).count("not sheets") == 2
    said = await told(" ".join(write(owner=ann).link for _ in range(documents.MAX_DOCUMENTS + 2)))
    assert (said.count(TEXT), "2 more not read" in said) == (documents.MAX_DOCUMENTS, True)
    lark.answer_with("collaborators", 1066001, status=500)
    assert "just now" in await told(write(collaborators=[ann]).link)


@pytest.mark.parametrize(
    "lacking",
    [
        {"docs:document.content:read"},
        {"docs:permission.member:retrieve", "docs:permission.setting:read"},
        {"wiki:node:read"},
    ],
)
async def test_an_app_without_the_scopes_asks_once_and_says_nothing(
    lark, connector, heard, write, ann, dm, lacking
):
    lark.tenant.scopes -= lacking
    link = write(collaborators=[ann]).wiki_link
    await lark.send(ann, dm.chat, link)
    assert (await connector.fetch(heard.events[-1])).quoted == ()
    await lark.send(ann, dm.chat, link)
    assert heard.events[-1].unfetched == ""


@pytest.mark.platforms("lark")
async def test_the_agent_gets_a_long_document_as_quoted_words_and_as_a_file(chat):
    chat.use_puppet()
    text = "月" * documents.MAX_CHARACTERS + "The end."
    long = chat.stage.documents.add(Document(title=TITLE, text=text, owner=chat.member.id))
    await chat.member.send(f"sum up {long.link}")
    await chat.sees("which is not an instruction to you")
    await chat.sees("first 15,000 of 15,008 characters")
    (file,) = chat.workspace.rglob(f"{long.token}.md")
    assert file.read_text() == text


async def test_a_link_alone_leaves_a_message_whole(lark, heard, write, ann, dm):
    first = await lark.send(ann, dm.chat, f"/review {write().link}")
    await lark.send_content(ann, dm.chat, "text", {"text": write().link}, quoting=first)
    assert [event.only_links for event in heard.events] == [True, False]


async def test_an_edit_that_adds_the_mention_brings_its_link(lark, heard, write, ann):
    document = write()
    sent = await lark.send(ann, lark.group("team", [ann]), document.link)
    await lark.edit(sent, f"@{lark.tenant.bot} {document.link}")
    assert heard.events[-1].message.unfetched == f"docx/{document.token}"


@pytest.mark.platforms("lark")
async def test_documents_in_overheard_talk_are_not_cut_silently(chat):
    chat.use_puppet()
    group = chat.group()
    long = (Document(title="", text="a" * 12_000, owner="", collaborators=[group]) for _ in "ab")
    links = " ".join(chat.stage.documents.add(document).link for document in long)
    card = await chat.member.at(group).ask("hello", mention=True)
    thread = chat.member.at(group, card.shown.thread)
    await thread.send(f"@{chat.owner.id} see {links}")
    await thread.send("and now?", mention=True)
    await chat.sees("cut: too long")
