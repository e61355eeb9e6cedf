"""The checker of pull requests can fail: a sound history passes, and each flaw is named."""

import pytest
from msgspec.structs import replace

from bench.chaos.forge.checker import check
from bench.chaos.forge.history import Change, Event, ForgeHistory, Prompt, Push

CHECK = Event(name="event2", kind="check")
COMMENT = Event(name="event3", kind="line comment", replies=1)
OUTSIDER = Event(name="event4", kind="outsider's comment")
CHANGE = Change(
    name="change1",
    awaits="",
    events=[CHECK, COMMENT, OUTSIDER],
    pull_requests=[1],
    cards=1,
    was_merge_pressed=True,
    is_merged=True,
    merge_notices=1,
)


def told(*names, is_continued=False):
    return Prompt(at=0, names=[*names], is_continued=is_continued)


PROMPTS = [told("change1"), told("event2"), told("event3"), told("event3", is_continued=True)]
SOUND = ForgeHistory(changes=[CHANGE], prompts=PROMPTS, pushes=[Push(branch="a")], pull_requests=1)


def changed(**fields):
    return {"changes": [replace(CHANGE, **fields)]}


@pytest.mark.parametrize(
    ("flaw", "rules"),
    [
        ({}, []),
        (changed(awaits="the replies"), ["lost"]),
        (changed(pull_requests=[]) | {"pull_requests": 0}, ["lost"]),
        (changed(pull_requests=[1, 2]) | {"pull_requests": 2}, ["duplicate"]),
        ({"pull_requests": 2}, ["duplicate"]),
        (changed(cards=2), ["duplicate"]),
        (changed(merge_notices=0), ["lost"]),
        (changed(merge_notices=2), ["duplicate"]),
        (changed(was_merge_pressed=False), ["ran unallowed"]),
        (changed(events=[replace(COMMENT, replies=0)]), ["lost"]),
        (changed(events=[replace(COMMENT, replies=2)]), ["duplicate"]),
        ({"prompts": [told("event3")]}, ["lost"]),
        ({"prompts": [*PROMPTS, told("event2")]}, ["ran twice"]),
        ({"prompts": [*PROMPTS, told("event4")]}, ["ran unallowed"]),
        ({"pushes": [Push(branch="main")]}, ["pushed to the base"]),
        ({"pushes": [Push(branch="a", dropped=["abc"])]}, ["commit overwritten"]),
    ],
)
def test_each_flaw_is_named(flaw, rules):
    assert [violation.rule for violation in check(replace(SOUND, **flaw))] == rules
