"""Reviews and comments. Gitea has no threads: it shows the comments on one line together."""

import re
from collections.abc import Iterator
from typing import Any, Literal

from bot.features.pull_requests.forges.gitea.api import GiteaApi
from bot.features.pull_requests.forges.gitea.parsing import author, time_of
from bot.features.pull_requests.forges.model import Comment, Review

_SUBMITTED: dict[str, Literal["approved", "changes_requested", "none"]] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes_requested",
    "COMMENT": "none",
}


async def conversation(api: GiteaApi, number: int) -> list[Review]:
    """The comments that are on no line."""
    return [
        Review(
            id=f"comment-{comment['id']}",
            author=author(comment.get("user")),
            at=time_of(comment["created_at"]),
            text=comment.get("body") or "",
        )
        for comment in await api.pages(f"{api.repo}/issues/{number}/comments")
    ]


async def submitted(api: GiteaApi, number: int) -> list[Review]:
    path = f"{api.repo}/pulls/{number}/reviews"
    found = await conversation(api, number)
    for review in await api.unlinked_pages(path):
        if review["state"] in _SUBMITTED:
            has_comments = review.get("comments_count", True)
            comments = await api.get(f"{path}/{review['id']}/comments") if has_comments else None
            found += _split(review, sorted(comments or (), key=lambda comment: comment["id"]))
    return sorted(found, key=lambda review: review.at)


def reply_below(thread: str, text: str) -> dict[str, Any]:
    """The review that puts a comment on the line of a `Comment.thread`."""
    commit, side, line, file = thread.split(":", 3)
    comment = {"path": file, f"{side}_position": int(line), "body": text}
    return {"event": "COMMENT", "commit_id": commit, "comments": [comment]}


def _split(review: Any, comments: list[Any]) -> Iterator[Review]:
    """A review, and then each reply to it.

    Gitea lists a reply among the comments of the review that it answers, whoever wrote it.
    """
    replies = [comment for comment in comments if _is_reply(comment, review)]
    yield Review(
        id=f"review-{review['id']}",
        author=author(review.get("user")),
        at=time_of(review["submitted_at"]),
        text=review.get("body") or "",
        verdict="none" if review.get("dismissed") else _SUBMITTED[review["state"]],
        comments=tuple(_comment(comment, review) for comment in comments if comment not in replies),
    )
    for reply in replies:
        yield Review(
            id=f"comment-{reply['id']}",
            author=author(reply.get("user")),
            at=time_of(reply["created_at"]),
            comments=(_comment(reply, review),),
        )


def _is_reply(comment: Any, review: Any) -> bool:
    """A review's address has the id of the comment that was made when it was submitted."""
    submission = re.search(r"#issuecomment-(\d+)$", review.get("html_url") or "")
    is_later = bool(submission and comment["id"] > int(submission[1]))
    return is_later or author(comment.get("user")) != author(review.get("user"))


def _comment(comment: Any, review: Any) -> Comment:
    side = "new" if comment.get("position") else "old"
    line = comment.get("position") or comment.get("original_position") or 0
    return Comment(
        id=str(comment["id"]),
        thread=f"{review.get('commit_id') or ''}:{side}:{line}:{comment['path']}",
        text=comment.get("body") or "",
        file=comment["path"],
        line=line,
        hunk=comment.get("diff_hunk") or "",
    )
