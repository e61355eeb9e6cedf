"""Turns Gitea's pull requests and issues into ours."""

import re
from datetime import datetime
from typing import Any

from bot.features.pull_requests.forges.model import Author, Head, Issue, PullRequest

_DRAFT_PREFIX = re.compile(r"\A(?:(?:WIP:|\[WIP\])\s*)+", re.IGNORECASE)
"""Gitea has no flag for a draft, only the start of its title."""


def author(user: Any) -> Author:
    """The accounts that Gitea makes up, such as that of Actions, have negative ids."""
    user = user or {}
    return Author(user.get("login", ""), is_bot=user.get("id", 0) < 0)


def time_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def title(text: str, *, is_draft: bool) -> str:
    return "WIP: " * is_draft + _DRAFT_PREFIX.sub("", text)


def is_draft(pull: Any) -> bool:
    return bool(pull.get("draft", _DRAFT_PREFIX.match(pull["title"])))


def head(pull: Any) -> Head:
    """Once a branch is deleted, only `label` still holds its name."""
    source = pull["head"]
    return Head((source.get("repo") or {}).get("full_name", ""), source["label"] or source["ref"])


def pull_request(pull: Any) -> PullRequest:
    is_merged = pull.get("merged")
    return PullRequest(
        number=pull["number"],
        url=pull["html_url"],
        title=title(pull["title"], is_draft=False),
        body=pull.get("body") or "",
        author=author(pull.get("user")),
        state="merged" if is_merged else pull["state"],
        is_draft=is_draft(pull),
        head=head(pull),
        commit=pull["head"]["sha"],
        ref=f"refs/pull/{pull['number']}/head",
        target=pull["base"]["ref"],
        merge_commit=pull.get("merge_commit_sha") or "",
        merged_by=author(pull.get("merged_by")).login,
    )


def issue(found: Any) -> Issue:
    return Issue(
        number=found["number"],
        url=found["html_url"],
        title=found["title"],
        body=found.get("body") or "",
        author=author(found.get("user")),
    )
