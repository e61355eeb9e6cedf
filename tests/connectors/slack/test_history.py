from connectors.base import History
from connectors.card import Button, Card, Status
from connectors.model import Address

ANSWER = Card(
    status=Status(label="Done", tone="success"),
    text="It is **made**. " * 30 + "Enjoy.",
    buttons=(Button(label="Stop", action="stop"),),
    footer="claude",
)


async def test_a_chat_and_a_thread_are_read_oldest_first(slack, connector, listening):
    ann = slack.person("ann")
    chat = slack.group("team", [ann])
    for number in range(105):
        root = await slack.send(ann, chat, str(number))
    thread = Address(chat=chat, thread=root)
    assert isinstance(connector, History)
    assert [message.id for message in await connector.history(thread, limit=5)] == [root]

    await slack.send(ann, chat, "make it", thread=root, mention=True)
    sent = await connector.post(thread, Card(text="Working", is_live=True), key="k")
    await connector.edit(sent, ANSWER)
    said = await connector.history(thread, limit=5)
    assert [(message.text, message.sender.is_bot) for message in said] == [
        ("104", False),
        ("make it", False),
        (ANSWER.text, True),
    ]
    assert (said[1].sender.id, said[1].thread, said[1].mentions_bot) == (ann, root, True)
    assert await connector.history(thread, limit=2) == said[1:]
    paged = await connector.history(Address(chat=chat), limit=103)
    assert [message.text for message in paged] == [str(number) for number in range(2, 105)]
    assert slack.refusals == []
