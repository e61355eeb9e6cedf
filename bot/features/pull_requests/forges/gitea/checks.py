"""A commit's statuses, and the logs of those that Gitea Actions has set."""

import re
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import quote, urljoin

from bot.features.pull_requests.forges.base import MAX_LOG
from bot.features.pull_requests.forges.errors import NoAccess, NotFound
from bot.features.pull_requests.forges.gitea.api import GiteaApi
from bot.features.pull_requests.forges.model import Check

_STATES: dict[str, Literal["pending", "passed", "failed", "skipped"]] = {
    "success": "passed",
    "warning": "passed",
    "failure": "failed",
    "error": "failed",
    "skipped": "skipped",
}
_CANCELLED = "Has been cancelled"
"""Actions reports a cancelled job as a failure with this description."""
_JOB_PAGE = re.compile(r"/actions/runs/(?P<run>\d+)/jobs/\d+$")
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


async def latest(api: GiteaApi, commit: str) -> list[Check]:
    try:
        statuses = await api.unlinked_pages(f"{api.repo}/commits/{commit}/status", key="statuses")
    except NotFound:
        return []
    return [_check(api, commit, status) for status in statuses]


async def log(api: GiteaApi, check: Check) -> str:
    """Another CI's log is not on the forge, so its check has only a summary."""
    if not (page := _JOB_PAGE.search(check.url)):
        return ""
    job = await _job(api, check, page)
    # Anyone may download the log of a public repository from the job's page.
    path = f"{api.repo}/actions/jobs/{job}" if job else f"/{quote(api.name)}{page[0]}"
    try:
        text, lines = _TIMESTAMP.subn("", await api.tail(f"{path}/logs", MAX_LOG))
    except (NoAccess, NotFound):
        return ""
    return text if lines else ""  # Without timestamps, it is the page for signing in.


def _check(api: GiteaApi, commit: str, status: Any) -> Check:
    summary, url = status.get("description") or "", status.get("target_url") or ""
    return Check(
        id=f"{commit}:{status['id']}",  # Each commit numbers its own statuses.
        name=status.get("context") or "default",
        state="skipped" if summary == _CANCELLED else _STATES.get(status["status"], "pending"),
        url=url and urljoin(api.site, url),
        summary=summary,
    )


async def _job(api: GiteaApi, check: Check, page: re.Match[str]) -> int | None:
    """The id of the job that has this page.

    The page has the run's number, and the API wants its id. Only a repository's owner may list
    the runs, so for any other account this works only where the two are the same.
    """
    path, commit = f"{api.repo}/actions/runs", check.id.partition(":")[0]
    run = number = int(page["run"])
    with suppress(NoAccess, NotFound):
        runs = await api.pages(path, {"head_sha": commit}, key="workflow_runs")
        run = next((found["id"] for found in runs if found.get("run_number") == number), number)
    with suppress(NoAccess, NotFound):
        for job in await api.unlinked_pages(f"{path}/{run}/jobs", key="jobs"):
            if job["html_url"].endswith(page[0]):
                return int(job["id"])
    return None
