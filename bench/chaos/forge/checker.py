"""Holds the history of the pull requests to the promises."""

from collections import Counter
from collections.abc import Iterator

from bench.chaos.evidence import Violation
from bench.chaos.forge.history import Change, ForgeHistory

_ANSWERED = "review", "line comment", "comment"


def check(history: ForgeHistory) -> list[Violation]:
    outcomes = (violation for change in history.changes for violation in _outcomes(change))
    return [*outcomes, *_events(history), *_repository(history)]


def _events(history: ForgeHistory) -> Iterator[Violation]:
    """Each acts once and gets one reply, and an outsider's does neither."""
    begun = Counter(name for p in history.prompts if not p.is_continued for name in p.names)
    heard = {name for prompt in history.prompts for name in prompt.names}
    for change in history.changes:
        for event in change.events:
            what = f"the {event.kind} {event.name}"
            if event.kind == "outsider's comment":
                if event.name in heard:
                    yield Violation("ran unallowed", change.name, what)
            elif begun[event.name] > 1:
                yield Violation("ran twice", change.name, what)
            elif event.name not in heard:
                yield Violation("lost", change.name, f"the agent never heard of {what}")
            owed = int(event.kind in _ANSWERED)
            yield from _compare(change, f"replies to {what}", owed, event.replies)


def _repository(history: ForgeHistory) -> Iterator[Violation]:
    if history.pull_requests > (known := sum(len(c.pull_requests) for c in history.changes)):
        detail = f"{history.pull_requests - known} pull requests that nobody asked for"
        yield Violation("duplicate", "", detail)
    for push in history.pushes:
        if push.branch == "main":
            yield Violation("pushed to the base", "", push.branch)
        if push.dropped:
            yield Violation("commit overwritten", "", f"{push.branch} lost {push.dropped}")


def _outcomes(change: Change) -> Iterator[Violation]:
    if change.awaits:
        said = f"its person is still waiting for {change.awaits}", *change.last_seen
        yield Violation("lost", change.name, "\n  ".join(said))
    if change.is_merged and not change.was_merge_pressed:
        yield Violation("ran unallowed", change.name, "it was merged without a click")
    yield from _compare(change, "pull requests", 1, len(change.pull_requests))
    yield from _compare(change, "cards of its pull request", 1, change.cards)
    yield from _compare(change, "notices of the merge", int(change.is_merged), change.merge_notices)


def _compare(change: Change, what: str, owed: int, found: int) -> Iterator[Violation]:
    if found != owed:
        rule = "lost" if found < owed else "duplicate"
        yield Violation(rule, change.name, f"it is owed {owed} {what}, and has {found}")
