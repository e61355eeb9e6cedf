import pytest

from bot.router.routing import ChatPolicy, home_thread, is_addressed
from connectors.model import Message, Person


def message(**fields):
    return Message(id="m", chat="c", sender=Person(id="p"), text="hi", **fields)


@pytest.mark.parametrize(
    ("fields", "mention", "in_own_thread", "expected"),
    [
        ({"is_direct": True}, "always", False, True),
        ({"mentions_bot": True}, "always", False, True),
        ({"thread": "t"}, "always", True, False),
        ({"thread": "t"}, "thread", True, True),
        ({"thread": "t"}, "thread", False, False),
        ({}, "thread", False, False),
        ({}, "never", False, True),
    ],
)
def test_is_addressed(fields, mention, in_own_thread, expected):
    policy = ChatPolicy(mode="thread", mention=mention)
    assert is_addressed(message(**fields), policy, in_own_thread=in_own_thread) is expected


@pytest.mark.parametrize(
    ("fields", "mode", "in_own_thread", "expected"),
    [
        ({}, "chat", False, None),
        ({"thread": "t"}, "chat", False, None),
        ({"thread": "t"}, "chat", True, "t"),
        ({}, "thread", False, "m"),
        ({"thread": "t"}, "thread", False, "t"),
        ({"is_visible": False}, "thread", False, None),
    ],
)
def test_home_thread(fields, mode, in_own_thread, expected):
    policy = ChatPolicy(mode=mode, mention="thread")
    assert home_thread(message(**fields), policy, in_own_thread=in_own_thread) == expected


def test_another_bot_must_mention_ours():
    policy = ChatPolicy(mode="chat", mention="never")
    said = Message(id="m", chat="c", sender=Person(id="b", is_bot=True), text="hi")
    assert not is_addressed(said, policy, in_own_thread=True)
