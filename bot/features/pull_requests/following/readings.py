"""Reads one pull request from its forge, and acts on what is new. Every event enters here."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from bot.core import posts
from bot.core.transaction import Transaction
from bot.features.pull_requests.following import card, endings, events, rounds, tracking
from bot.features.pull_requests.following.events import Reviewed
from bot.features.pull_requests.following.state import Followed, Seen
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.model import Check, PullRequest, Review
from storage import pull_requests

MAX_CHECKS = 200
"""The most checks that are stored. Those that have failed come first."""


@dataclass(frozen=True, slots=True)
class Reading:
    pull: PullRequest
    checks: tuple[Check, ...] = ()
    reviews: tuple[Review, ...] = ()
    """Only people's, and none of our own."""
    version: str = ""

    @property
    def is_unsettled(self) -> bool:
        """Whether it is about to change in a way that its version would not show."""
        states = {check.state for check in self.checks}
        return self.pull.mergeability == "unknown" or "pending" in states


async def read(forge: Forge, number: int, version: str) -> Reading:
    pull = replace(await forge.pull_request(number), body="")
    checks = await forge.checks(pull.commit) if pull.state == "open" else []
    checks.sort(key=lambda check: (check.state != "failed", check.name))
    us = (await forge.login()).lower()
    reviews = (
        review
        for review in await forge.reviews(number)
        if not review.author.is_bot and review.author.login.lower() != us
    )
    return Reading(pull, tuple(checks[:MAX_CHECKS]), tuple(reviews), version)


def authors_to_check(tx: Transaction, pull_request_id: str, reading: Reading) -> set[str]:
    """Whose write access matters: those with a verdict, and those who have said something new."""
    news = events.news_in(
        reading.pull, (), reading.reviews, pull_requests.event_keys(tx.db, pull_request_id)
    )
    reviews = [event.review for event in news if isinstance(event, Reviewed)]
    reviews += (review for review in reading.reviews if review.verdict != "none")
    return {review.author.login for review in reviews}


def apply(
    tx: Transaction, pull_request_id: str, reading: Reading, writers: Collection[str]
) -> None:
    if not (followed := tracking.load(tx, pull_request_id)):
        return
    with tracking.changing(followed):
        followed.seen, followed.progress.outage = _as_seen(followed.seen, reading, writers), ""
        if reading.pull.state != "open":
            endings.end(followed)
            return
        _record_news(followed, reading, writers)
        if reading.pull.commit != followed.progress.replaced:
            followed.progress.replaced = ""
        rounds.advance(followed)
    if card.state_of(followed) == "ready":  # Nobody is notified of an edit.
        who = posts.mention(followed.row.opener)
        said = followed.i18n.note("pull.ready", who=who, name=followed.name)
        posts.say(tx, followed.place, said, once=f"ready {pull_request_id} {reading.pull.commit}")


def _as_seen(before: Seen, reading: Reading, writers: Collection[str]) -> Seen:
    pull = reading.pull
    if pull.mergeability == "unknown" and pull.commit == before.pull.commit:
        pull = replace(pull, mergeability=before.pull.mergeability)  # Or the card would flicker.
    verdicts: dict[str, Literal["approved", "changes_requested"]] = {
        review.author.login: review.verdict
        for review in reading.reviews
        if review.verdict != "none" and review.author.login in writers
    }
    return Seen(pull, reading.checks, verdicts, reading.version)


def _record_news(followed: Followed, reading: Reading, writers: Collection[str]) -> None:
    progress, known = followed.progress, pull_requests.event_keys(followed.tx.db, followed.row.id)
    for event in events.news_in(reading.pull, reading.checks, reading.reviews, known):
        is_outsider = isinstance(event, Reviewed) and event.review.author.login not in writers
        is_past = progress.skips == "all" or (progress.skips and isinstance(event, Reviewed))
        progress.ignored += is_outsider and not is_past
        rounds.record(followed, event, acts=not (is_outsider or is_past))
    progress.skips = None
