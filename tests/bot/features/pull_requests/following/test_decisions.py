"""The decisions of following that need no gateway."""

import pytest
from msgspec.structs import replace

from bot.features.pull_requests import posting
from bot.features.pull_requests.following import events, poller
from bot.features.pull_requests.following.readings import Reading
from bot.features.pull_requests.forges.model import (
    Author,
    Check,
    Comment,
    Head,
    PullRequest,
    Repository,
    Review,
)

PULL = PullRequest(
    **dict.fromkeys(("url", "title", "body", "ref", "target"), ""),
    number=1,
    author=Author("bot"),
    state="open",
    is_draft=False,
    head=Head("acme/app", "topic"),
    commit="a",
    mergeability="clean",
)
FAILED = Check(id="1", name="test", state="failed")


def test_a_review_that_has_grown_brings_only_its_new_comment():
    first, second = (Comment(id=name, thread="t", text=name) for name in "12")
    review = Review(id="9", author=Author("writer"), at=0, text="Hm.", comments=(first,))
    [event] = events.news_in(PULL, [], [review], set())
    grown = replace(review, comments=(first, second))
    [news] = events.news_in(PULL, [], [grown], events.keys_of(event))
    assert (news.review.text, news.review.comments) == ("", (second,))


@pytest.mark.parametrize(
    ("pull", "checks", "holds"),
    [
        (PULL, [FAILED], True),
        (replace(PULL, commit="b"), [FAILED], False),
        (PULL, [replace(FAILED, id="2", state="pending")], False),
    ],
)
def test_a_failure_that_has_gone_away_starts_nothing(pull, checks, holds):
    assert events.still_holds(events.CheckFailed("a", FAILED), pull, checks) is holds


def test_every_pull_request_is_read_in_time_while_others_wait_for_checks():
    repository, pending = Repository("github", "", ""), (replace(FAILED, state="pending"),)
    watched = [
        poller.Watched(str(n), "", repository, n, "", "", last=Reading(PULL, pending * (n < 10)))
        for n in range(100)
    ]
    reads = []
    for now in range(1, 121):
        for one in poller.choose(watched, set(), now):
            one.read_at = now
            reads.append(one.number)
    assert (len(reads), {*reads}) == (120 * poller.MAX_UNCHANGED, {*range(100)})
    assert reads.count(0) > 4 * reads.count(99)
    changed = {str(number) for number in range(50, 70)}
    chosen = {one.id for one in poller.choose(watched, changed, 121)}
    assert (len(chosen), chosen - changed) == (poller.MAX_CHANGED, set())


@pytest.mark.parametrize(
    ("text", "posted"),
    [
        ("Ask @acme/admins, or a@b.c", "Ask @~acme/admins, or a@b.c"),
        ("Use `@cache`:\n```\n@cache\n```\n@you", "Use `@cache`:\n```\n@cache\n```\n@~you"),
        ("/merge\n/usr/bin is fine\n/assign me", "~/merge\n/usr/bin is fine\n~/assign me"),
    ],
)
def test_what_is_posted_notifies_nobody_and_runs_nothing(text, posted):
    assert posting.inert(text) == posted.replace("~", "\u200b")
