from bot.testing.listener import Recorder
from connectors.base import History
from connectors.card import Button, Card, Status
from connectors.model import Address

ANSWER = Card(
    status=Status(label="Done", tone="success"),
    text="It is **made**. " * 30 + "Enjoy.",
    buttons=(Button(label="Stop", action="stop"),),
    footer="claude",
)


async def test_a_chat_and_a_thread_are_read_oldest_first(lark, connector, heard):
    ann = lark.person("ann")
    chat = lark.group("team", [ann])
    for number in range(55):
        root = await lark.send(ann, chat, str(number))
    thread = Address(chat=chat, thread=root)
    assert isinstance(connector, History)
    assert [message.id for message in await connector.history(thread, limit=5)] == [root]

    await lark.send(ann, chat, "make it", thread=root, mention=True)
    sent = await connector.post(thread, Card(text="Working", is_live=True), key="k")
    await connector.edit(sent, ANSWER)
    said = await connector.history(thread, limit=5)
    assert [(message.text, message.sender.is_bot) for message in said] == [
        ("54", False),
        ("make it", False),
        (ANSWER.text, True),
    ]
    assert (said[1].sender.id, said[1].thread, said[1].mentions_bot) == (ann, root, True)
    assert await connector.history(thread, limit=2) == said[1:]
    paged = await connector.history(Address(chat=chat), limit=53)
    assert [message.text for message in paged] == [str(number) for number in range(2, 55)]
    assert lark.refusals == []


async def test_a_forward_spoils_neither_its_thread_nor_its_page(lark, connector, heard, ann):
    chat, alert = lark.group("team", [ann]), {"elements": [{"tag": "markdown", "content": "down"}]}
    await lark.send(ann, chat, "first")
    card = await lark.send_content(lark.other_bot("ci"), chat, "interactive", alert, is_heard=False)
    root = await lark.send_content(
        ann, chat, "merge_forward", {}, forwarding=[card], is_heard=False
    )
    reply = await lark.send(ann, chat, "why?", thread=root)
    thread = Address(chat=chat, thread=root)

    forward, _ = await connector.history(thread, limit=5)
    assert [quote.text for quote in (await connector.fetch(forward)).quoted] == ["down"]
    missed = [await connector.missed(where, since=0) for where in (Address(chat=chat), thread)]
    assert [[message.id for message in found.messages][-1] for found in missed] == [root, reply]
    assert [message.text for message in await connector.from_other_bots(chat, since=0)] == ["down"]


async def test_a_card_that_a_person_passed_on_is_caught_up_as_its_event(
    lark, connector, heard, ann
):
    chat, card = lark.group("team", [ann]), {"elements": [{"tag": "markdown", "content": "/stop"}]}
    await lark.send_content(ann, chat, "interactive", card)
    assert (await connector.missed(Address(chat=chat), since=0)).messages == heard.events


async def test_a_message_that_names_only_its_topic_joins_it(lark, connector, connect, listen, ann):
    lark.tenant.omits_roots, chat = True, lark.topic_group("ideas", [ann])
    await listen(connector, before := Recorder())
    root = await lark.send(ann, chat, "one")
    await lark.send(ann, chat, "two", thread=root)
    assert lark.front.calls.count("list_messages") == 1
    await listen(connect(), restarted := Recorder())
    await lark.send(ann, chat, "three", thread=root)
    missed = await connector.missed(Address(chat=chat, thread=root), since=0)
    said = before.events + restarted.events + missed.messages
    assert [message.thread for message in said] == [root] * 6


async def test_an_app_that_cannot_read_groups_knows_the_threads_that_it_began(
    lark, connector, heard, ann
):
    lark.tenant.omits_roots, chat = True, lark.group("team", [ann])
    lark.tenant.scopes.remove("im:message.group_msg")
    root = await lark.send(ann, chat, "one", mention=True)
    await connector.post(Address(chat=chat, thread=root), Card(text="answer"), key="k")
    await lark.send(ann, chat, "two", thread=root, mention=True)
    assert heard.events[-1].thread == root
