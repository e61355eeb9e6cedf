"""GitHub's JSON as our values."""

from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from bot.features.pull_requests.forges.model import (
    Author,
    Comment,
    Head,
    Issue,
    Mergeability,
    PullRequest,
    Review,
)

Json = dict[str, Any]

_VERDICTS: dict[str, Literal["approved", "changes_requested"]] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes_requested",
}


def time_of(text: str | None) -> float:
    return datetime.fromisoformat(text).timestamp() if text else 0


def issue(data: Json) -> Issue:
    return Issue(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=_author(data),
    )


def pull_request(data: Json, repository: str) -> PullRequest:
    is_merged = bool(data.get("merged") or data.get("merged_at"))
    return PullRequest(
        number=data["number"],
        url=data["html_url"],
        title=data["title"],
        body=data.get("body") or "",
        author=_author(data),
        state="merged" if is_merged else data["state"],
        is_draft=bool(data.get("draft")),
        head=head(data, repository),
        commit=data["head"]["sha"],
        ref=f"refs/pull/{data['number']}/head",
        target=data["base"]["ref"],
        mergeability=_mergeability(data),
        # Before the merge, this field names a trial.
        merge_commit=(data.get("merge_commit_sha") or "") if is_merged else "",
        merged_by=(data.get("merged_by") or {}).get("login", ""),
    )


def head(data: Json, repository: str) -> Head:
    """Our own repository keeps the name that we know it by, in any case and after a renaming."""
    source = data["head"].get("repo", {})
    name = "" if source is None else source.get("full_name", repository)
    own = (data["base"].get("repo") or {}).get("full_name", repository)
    return Head(repository if name.lower() == own.lower() else name, data["head"]["ref"])


def lone_comment(data: Json) -> Review:
    return Review(
        id=f"comment-{data['id']}",
        author=_author(data),
        at=time_of(data.get("created_at")),
        text=data.get("body") or "",
    )


def reviews(submitted: list[Json], line_comments: list[Json]) -> list[Review]:
    """Each review with its comments. A comment that belongs to no review is one by itself."""
    known = {f"review-{data['id']}": data for data in submitted}
    comments = defaultdict[str, list[Comment]](list)
    for data in line_comments:
        review = data.get("pull_request_review_id")
        key = f"review-{review}" if review else f"line-{data['id']}"
        known.setdefault(key, {"user": data.get("user"), "submitted_at": data.get("created_at")})
        comments[key].append(_comment(data))
    return [
        Review(
            id=key,
            author=_author(data),
            at=time_of(data.get("submitted_at")),
            text=data.get("body") or "",
            verdict=_VERDICTS.get(data.get("state", ""), "none"),
            comments=tuple(comments[key]),
        )
        for key, data in known.items()
        if data.get("state") != "PENDING"
    ]


def _comment(data: Json) -> Comment:
    return Comment(
        id=str(data["id"]),
        thread=str(data.get("in_reply_to_id") or data["id"]),
        text=data.get("body") or "",
        file=data.get("path") or "",
        line=data.get("line") or data.get("original_line") or 0,
        hunk=data.get("diff_hunk") or "",
    )


def _author(data: Json) -> Author:
    user = data.get("user") or {"login": "ghost"}  # GitHub's name for a deleted account
    return Author(user["login"], user.get("type") == "Bot")


def _mergeability(data: Json) -> Mergeability:
    mergeable, state = data.get("mergeable"), data.get("mergeable_state")
    if mergeable is False or state == "dirty":
        return "conflict"
    if state in ("blocked", "behind"):
        return "blocked"
    return "clean" if mergeable or state == "clean" else "unknown"
