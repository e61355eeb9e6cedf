"""What the bot sends as a rich message, and what it does where that is refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.testing.telegram import rich_messages
from connectors.card import Button, Card, Quote, Status, Step
from connectors.errors import Refused
from connectors.model import Person
from connectors.telegram.render import rich_message

TABLE = "| a | b |\n|---|---|\n| `1` | [c](https://a.b/) |"
ANSWER = f"## Plan\n\n{TABLE}\n\n3. **one**\n   - two\n\n> said\n\n---\n\n```py\nx = 1\n```"
PIECES = [
    *("\n", "\n\n", " ", "# ", "- ", "1. ", "> ", "[ ] ", "**", "`", "```", "|a|\n|-|\n", "|"),
    *("@someone", "/stop", "[a](tg://user?id=5)", "![a](https://a.b/c.png)", "[](http://a)"),
    *('<img src="https://a.b/c">', "<tg-button>", '<a href="tg://user?id=5">a</a>', "$x$"),
    *("[a](http://[::1)", "<mailto:a@b.c>"),
]


def is_rich(telegram):
    return ["rich_message" in post.message for post in telegram.world.posts.values()]


def kinds(node):
    if isinstance(node, dict):
        return {node.get("type")}.union(*map(kinds, node.values()))
    return set().union(*map(kinds, node)) if isinstance(node, list) else set()


async def test_a_whole_card_is_rich_and_can_change_its_form(telegram, connector, here, ann):
    sent = await connector.post(here, Card(text="Working"), key="k")
    card = Card(
        status=Status(label="Done", tone="success"),
        steps=(Step(title="# ls", state="done"),),
        text=ANSWER,
        notes=(("For ", Person(id=ann)),),
        buttons=(Button(label="Undo", action="undo:1", style="danger"),),
        footer="3 s",
    )
    await connector.edit(sent, card)
    [shown] = telegram.shown
    assert shown.text == f"**✅ Done**\n✓ # ls\n\n{ANSWER}\n\nFor @{ann}\n\n3 s"
    assert (is_rich(telegram), shown.buttons, shown.mentions) == ([True], ["Undo"], {ann})
    await connector.edit(sent, Card(text="Undone"))
    assert (is_rich(telegram), shown.text) == ([False], "Undone")


def test_a_task_list_has_checkboxes():
    rich = rich_message(Card(text="# a\n- [x] b\n- [ ] c"))["rich_message"]
    assert rich_messages.as_seen(rich) == "# a\n\n- ☑ b\n- ☐ c"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_an_agents_text_stays_text(text):
    if not (sent := rich_message(Card(text=f"# a\n\n{text}"))):
        return
    rich = sent["rich_message"]
    rich_messages.stored(rich)
    assert rich_messages.notified(rich, {}) == set()
    blocks = {"paragraph", "heading", "pre", "list", "1", "table", "blockquote", "divider"}
    assert kinds(rich) <= blocks | {None, "bold", "italic", "code", "url"}


@pytest.mark.parametrize(
    "card",
    [
        Card(text="**no** table\n- or heading"),
        Card(text=TABLE, quote=Quote(title="Run?", body="ls")),
        Card(text=TABLE, is_plain=True),
        Card(text="|a" * 21 + "|\n" + "|-" * 21 + "|"),
        Card(text="# a\n" + "-\n" * 500),
        Card(text="# a\n" + ">" * 17 + " b"),
    ],
)
def test_what_needs_none_or_fits_in_none_is_an_ordinary_message(card):
    assert rich_message(card) is None


@pytest.mark.parametrize("begins_with", ["post", "edit"])
async def test_an_older_server_is_asked_once(telegram, connector, here, begins_with):
    telegram.world.missing_methods.add("sendRichMessage")
    first = Card(text=TABLE if begins_with == "post" else "Working")
    await connector.edit(await connector.post(here, first, key="1"), Card(text=ANSWER))
    telegram.world.missing_methods.clear()
    await connector.post(here, Card(text=ANSWER), key="2")
    assert is_rich(telegram) == [False, False]
    assert all(TABLE in shown.text for shown in telegram.shown)


async def test_a_refusal_of_both_forms_is_not_held_against_rich_messages(telegram, connector, here):
    telegram.fail("post", "refuse", "refuse")
    with pytest.raises(Refused):
        await connector.post(here, Card(text=TABLE), key="k")
    await connector.post(here, Card(text=TABLE), key="k")
    assert is_rich(telegram) == [True]


async def test_they_can_be_turned_off(telegram, connect, here):
    await connect(rich_messages=False).post(here, Card(text=TABLE), key="k")
    assert is_rich(telegram) == [False]
