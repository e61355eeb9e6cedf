"""A commit's checks on GitHub, which come as check runs and as commit statuses."""

import re
from contextlib import suppress
from typing import Literal

from bot.features.pull_requests.forges.base import MAX_LOG
from bot.features.pull_requests.forges.errors import NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.github.parsing import Json
from bot.features.pull_requests.forges.http import Api, Query
from bot.features.pull_requests.forges.model import Check

SEARCHED = 512 * 1024
"""Bytes at the end of a job's log in which its failure is looked for."""
LOG_ATTEMPTS = 3

_STATES: dict[str | None, Literal["pending", "passed", "failed", "skipped"]] = {
    "success": "passed",
    "neutral": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
    "cancelled": "skipped",
    "skipped": "skipped",
    "stale": "skipped",
}
"""Anything else is pending, such as `action_required`, which waits for a person."""
_TIMESTAMP = re.compile(r"^\d{4}-\d\d-\d\dT[\d:.]+Z ?", re.MULTILINE)


class Checks:
    def __init__(self, api: Api, repo: str) -> None:
        self._api = api
        self._repo = repo
        self._failed_downloads = 0
        self._only_jobs = False

    async def of(self, commit: str) -> list[Check]:
        runs = await self._runs(commit)
        statuses = await self._list(f"/commits/{commit}/status", "statuses")
        # Two workflows may each have a job of the same name.
        latest = {
            (run.get("run_id") or (run.get("check_suite") or {}).get("id"), run["name"]): run
            for run in sorted(runs, key=lambda run: run["id"])
        }
        return [*map(_run, latest.values()), *map(_status, statuses)]

    async def log(self, check: Check) -> str:
        kind, _, number = check.id.partition("-")
        text = ""
        if kind == "run":
            job = re.search(r"/actions/runs/\d+/jobs?/(\d+)", check.url)
            text = await self._job_log(job[1] if job else number) or await self._output(number)
        return _end(text or check.summary)

    async def _runs(self, commit: str) -> list[Json]:
        """A fine-grained token cannot read check runs, but it can read the jobs of Actions."""
        if not self._only_jobs:
            with suppress(NoAccess):
                return await self._list(f"/commits/{commit}/check-runs", "check_runs")
        workflows = await self._list("/actions/runs", "workflow_runs", {"head_sha": commit})
        self._only_jobs = True  # A refusal counts against the rate limit each time.
        paths = (f"/actions/runs/{workflow['id']}/jobs" for workflow in workflows)
        return [job for path in paths for job in await self._list(path, "jobs")]

    async def _list(self, path: str, key: str, query: Query | None = None) -> list[Json]:
        try:
            return await self._api.pages(self._repo + path, query, key=key)
        except NotFound:
            return []

    async def _job_log(self, job: str) -> str:
        try:
            log = await self._api.tail(f"{self._repo}/actions/jobs/{job}/logs", SEARCHED)
        except (NotFound, NoAccess):
            return ""
        except Unavailable:
            # Logs are kept on another host, which a firewall may never let us reach.
            self._failed_downloads += 1
            if self._failed_downloads < LOG_ATTEMPTS:
                raise
            await self._api.get(self._repo)  # If GitHub itself is down, the log is worth the wait.
            return ""
        self._failed_downloads = 0
        return up_to_failure(log)

    async def _output(self, run: str) -> str:
        with suppress(NotFound, NoAccess):
            output = (await self._api.get(f"{self._repo}/check-runs/{run}")).get("output") or {}
            return "\n\n".join(filter(None, map(output.get, ("title", "summary", "text"))))
        return ""


def up_to_failure(log: str) -> str:
    """A job's log without its timestamps, and without the clean-up that follows its last error."""
    before, error, after = _TIMESTAMP.sub("", log).rpartition("##[error]")
    return before + error + after.partition("\nPost job cleanup.")[0]


def _end(text: str) -> str:
    data = text.strip().encode(errors="replace")
    if len(data) > MAX_LOG:
        data = data[-MAX_LOG:].partition(b"\n")[2] or data[-MAX_LOG:]
    return data.decode(errors="ignore")


def _run(data: Json) -> Check:
    output = data.get("output") or {}
    return Check(
        id=f"run-{data['id']}",
        name=data["name"],
        state=_STATES.get(data.get("conclusion"), "pending"),
        url=data.get("html_url") or data.get("details_url") or "",
        summary=_end("\n\n".join(filter(None, map(output.get, ("title", "summary"))))),
    )


def _status(data: Json) -> Check:
    return Check(
        id=f"status-{data['id']}",
        name=data["context"],
        state=_STATES.get(data["state"], "pending"),
        url=data.get("target_url") or "",
        summary=data.get("description") or "",
    )
