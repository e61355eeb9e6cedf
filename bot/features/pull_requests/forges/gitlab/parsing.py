"""Turns GitLab's objects into ours."""

import re
from typing import Any
from urllib.parse import quote

from bot.features.pull_requests.forges.model import Author, Head, Issue, Mergeability, PullRequest

MAX_TITLE = 255

_DRAFT = re.compile(r"(?:\s*(?:\[draft\]|\(draft\)|draft:))+\s*", re.IGNORECASE)
_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot|service_account_")
_UNSETTLED = "unchecked", "checking", "preparing", "approvals_syncing", "cannot_be_merged_recheck"


def project_path(project: str | int) -> str:
    return f"/projects/{quote(str(project), safe='')}"


def author(user: Any) -> Author:
    login = (user or {}).get("username") or "ghost"
    return Author(login, bool((user or {}).get("bot") or _BOT_NAME.match(login)))


def title(text: str, *, is_draft: bool) -> str:
    """A merge request is a draft for as long as its title says so."""
    prefix = _DRAFT.match(text)
    return ("Draft: " * is_draft + text[prefix.end() if prefix else 0 :])[:MAX_TITLE]


def is_draft(request: Any) -> bool:
    return bool(request.get("draft") or _DRAFT.match(request["title"]))


def merge_status(request: Any) -> str:
    """Before version 15.6, GitLab has only the coarse status."""
    return str(request.get("detailed_merge_status") or request.get("merge_status") or "unchecked")


def mergeability(request: Any) -> Mergeability:
    if request["state"] != "opened" or (status := merge_status(request)) in _UNSETTLED:
        return "unknown"
    if status in ("mergeable", "can_be_merged"):
        return "clean"
    # The status names only the first obstacle, and `has_conflicts` is also set without commits.
    has_conflicts = request.get("has_conflicts") and status != "commits_status"
    return "conflict" if has_conflicts or status == "conflict" else "blocked"


def pull_request(request: Any, source: str) -> PullRequest:
    """`source` is the name of the project that it comes from."""
    commit, is_merged = request.get("sha") or "", request["state"] == "merged"
    # A squash may come with a merge commit, but it is the squashed one that `git blame` names.
    added = request.get("squash_commit_sha") or request.get("merge_commit_sha") or commit
    merger = request.get("merge_user") or request.get("merged_by")
    return PullRequest(
        number=request["iid"],
        url=request["web_url"],
        title=title(request["title"], is_draft=False),
        body=request.get("description") or "",
        author=author(request.get("author")),
        state="merged" if is_merged else "closed" if request["state"] == "closed" else "open",
        is_draft=is_draft(request),
        head=Head(source, request["source_branch"]),
        commit=commit,
        ref=f"refs/merge-requests/{request['iid']}/head",
        target=request["target_branch"],
        mergeability=mergeability(request),
        merge_commit=added if is_merged else "",
        merged_by=author(merger).login if is_merged and merger else "",
    )


def issue(found: Any) -> Issue:
    return Issue(
        number=found["iid"],
        url=found["web_url"],
        title=found["title"],
        body=found.get("description") or "",
        author=author(found.get("author")),
    )
