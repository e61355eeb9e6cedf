from connectors.base import History
from connectors.card import Card
from connectors.model import Address

HERE = Address(chat="c")


async def test_the_last_messages_are_read_oldest_first(site):
    await site.say("c", "first", message="m1")
    await site.say("c", "second", message="m2")
    await site.connector.post(HERE, Card(text="an **answer**", footer="claude"), key="k1")
    await site.connector.post(HERE, Card(notes=(("a notice",),)), key="k2")
    assert isinstance(site.connector, History)
    said = await site.connector.history(HERE, limit=3)
    assert [(message.text, message.sender.is_bot) for message in said] == [
        ("second", False),
        ("an **answer**", True),
        ("a notice", True),
    ]
