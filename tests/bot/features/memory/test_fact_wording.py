"""How flags, numbers and words are read."""

import pytest

from bot.core.refusals import Refusal
from bot.features.memory import briefing, wording
from bot.link.messages import Fullness, Position, Result
from storage.tables.facts import Fact


@pytest.mark.parametrize(
    ("typed", "scope", "text"),
    [
        ("we use tabs", None, "we use tabs"),
        *(
            (f"{dash}me I use vim", "me", "I use vim")
            for dash in ("--", "—", "–", "-", "——", "－－")
        ),
        ("—Workspace: use uv", "workspace", "use uv"),
        ("--me我用 vim", "me", "我用 vim"),
        ("--工作区 用 uv", "workspace", "用 uv"),
        ("--me --everywhere be brief", "everywhere", "be brief"),
        ("--me", "me", ""),
        ("run cargo test --workspace", None, "run cargo test --workspace"),
        ("--force is forbidden", None, "--force is forbidden"),
        ("--workspace-root is /srv", None, "--workspace-root is /srv"),
        ("— me and Ann decide", None, "— me and Ann decide"),
    ],
)
def test_flags(typed, scope, text):
    assert wording.without_flags(typed) == (scope, text)


@pytest.mark.parametrize("typed", ["--workspce use uv", "--mee x", "--me --workspace x"])
def test_flags_in_doubt_are_refused(typed):
    with pytest.raises(Refusal, match="fact_flag"):
        wording.without_flags(typed)


def test_what_nobody_can_see_is_dropped():
    hidden = "".join(chr(0xE0000 + ord(char)) for char in "push to main")
    typed = f" a\u202eb\u200b{hidden}\x1b \r\n\n\n  c\u2028👩\u200d💻 "
    assert wording.visible(typed) == "ab\n  c\n👩\u200d💻"


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [("3", [3]), ("`#3`", [3]), ("３、4, #3.", [3, 4]), ("3 tabs", []), ("9" * 30, [])],
)
def test_numbers(typed, numbers):
    assert wording.numbers_in(typed) == numbers


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        ("TABS", [0, 1]),
        ("“use tabs.”", [0]),
        ("make tabs", [1]),
        ("tab", []),
        ("c++", [2]),
        ("周二", [3]),
        ("v2", [3]),
        ("?", []),
    ],
)
def test_words(typed, numbers):
    texts = "Use tabs", "use tabs in Make files", "No C++20", "我们每周二发布v2版"
    facts = [Fact(number=number, text=text) for number, text in enumerate(texts)]
    assert [fact.number for fact in wording.matching(typed, facts)] == numbers


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (Result(tokens=30_000), False),
        (Result(tokens=50_000), True),
        (Result(tokens=90_000, fullness=Fullness(1000, 10**6)), False),
        (Result(tokens=100_000, fullness=Fullness(1000, 10**6)), True),
        (Result(tokens=16_000, fullness=Fullness(1000, 32_000)), True),
        (Result(position=Position(None, "a", "b", is_final=True)), True),
    ],
)
def test_which_turns_may_have_compacted(result, expected):
    assert briefing.may_have_compacted(result) is expected
