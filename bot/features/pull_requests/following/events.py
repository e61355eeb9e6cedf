"""What has happened on a pull request that its agent should act on."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.features.pull_requests.forges.model import Check, PullRequest, Review


class CheckFailed(Struct, frozen=True, tag="check_failed"):
    commit: str
    check: Check


class Conflicted(Struct, frozen=True, tag="conflicted"):
    """The branch conflicts with its target."""

    commit: str


class Diverged(Struct, frozen=True, tag="diverged"):
    """The session's work conflicts with what someone else has pushed to the branch."""


class Reviewed(Struct, frozen=True, tag="reviewed"):
    review: Review
    """Only its parts that were new."""


Event = CheckFailed | Conflicted | Diverged | Reviewed


def keys_of(event: Event) -> list[str]:
    """An event acts once for each of these. A review has several, since it can grow."""
    match event:
        case CheckFailed():
            return [f"check:{event.commit}:{event.check.id}"]
        case Conflicted():
            return [f"conflict:{event.commit}"]
        case Reviewed(review):
            own = [f"review:{review.id}"] if review.text.strip() else []
            return [*own, *(f"comment:{comment.id}" for comment in review.comments)]
    return []


def news_in(
    pull: PullRequest, checks: Sequence[Check], reviews: Sequence[Review], known: Collection[str]
) -> Iterator[Event]:
    found: list[Event] = [CheckFailed(pull.commit, it) for it in checks if it.state == "failed"]
    found += [Conflicted(pull.commit)] if pull.mergeability == "conflict" else []
    yield from (event for event in found if keys_of(event)[0] not in known)
    for review in reviews:
        comments = tuple(it for it in review.comments if f"comment:{it.id}" not in known)
        is_praise = review.verdict == "approved" and not comments
        text = "" if is_praise or f"review:{review.id}" in known else review.text
        if comments or text.strip():
            yield Reviewed(replace(review, text=text, comments=comments))


def still_holds(event: Event, pull: PullRequest, checks: Sequence[Check]) -> bool:
    """False for a failure or a conflict that has gone away while it waited."""
    match event:
        case CheckFailed(commit, failed):
            runs = {check.id for check in checks if check.state == "failed"}
            return commit == pull.commit and failed.id in runs
        case Conflicted(commit):
            return commit == pull.commit and pull.mergeability == "conflict"
    return True
