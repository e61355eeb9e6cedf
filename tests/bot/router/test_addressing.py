import pytest

from bot.router.addressing import Addressed, read_message
from connectors.model import Person

TEAM = "claude", "codex", "codex-mini"


def read(text, *people):
    return read_message(text, TEAM, [Person(id="p", name=person) for person in people], ["kimi"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@codex look", Addressed("look", ("codex",))),
        (" @Codex, look", Addressed("look", ("codex",))),
        ("@codex-mini: look", Addressed("look", ("codex-mini",))),
        ("＠codex看一下", Addressed("看一下", ("codex",))),
        ("@codex @claude @codex\nlook", Addressed("look", ("codex", "claude"))),
        ("@team look", Addressed("look", TEAM, True)),
        ("@codex @dataclass fails", Addressed("@dataclass fails", ("codex",))),
        ("@codex /stop", Addressed("/stop", ("codex",))),
        ("!stop @codex all", Addressed("!stop @codex all", ("codex",))),
    ],
)
def test_names_at_the_start_choose(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    "text", ["ask @codex", "@codex/sdk is broken", "@codex.md is old", "@here look", "@", ""]
)
def test_anything_else_is_text(text):
    assert read(text) == Addressed(text)


@pytest.mark.parametrize(
    ("text", "stray"), [("@kimi hi", "kimi"), ("@codx hi", "codx"), ("@codex @kimi hi", "kimi")]
)
def test_a_name_that_is_no_members_is_stray(text, stray):
    assert read(text).stray == stray


@pytest.mark.parametrize("person", ["claude", "Claude", "Claude Monet", "team", "kimi", "Ann"])
def test_a_mention_of_a_person_is_no_agent(person):
    assert read(f"@{person} look", person) == Addressed(f"@{person} look")
