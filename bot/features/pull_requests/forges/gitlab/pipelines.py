"""A commit's checks: the jobs of its pipelines, and the statuses that other services report."""

import re
from contextlib import suppress
from typing import Any, Literal

from bot.base.terminal_codes import plain
from bot.features.pull_requests.forges.errors import NoAccess, NotFound
from bot.features.pull_requests.forges.gitlab.parsing import project_path
from bot.features.pull_requests.forges.http import Api
from bot.features.pull_requests.forges.model import Check

MAX_REMEMBERED = 1000

_STATES: dict[str, Literal["pending", "passed", "failed", "skipped"]] = {
    "success": "passed",
    "failed": "failed",
    "canceled": "skipped",
    "canceling": "skipped",
    "skipped": "skipped",
    "manual": "skipped",
}
_SECTION_MARK = re.compile(r"section_(?:start|end):\d+:[^\r\n]*\r")


class Pipelines:
    def __init__(self, api: Api, project: str, web_url: str) -> None:
        """`project` is a name, and `web_url` is the address of the project's page."""
        self._api = api
        self._project = project
        self._web_url = web_url
        self._heads: dict[str, Any] = {}

    def remember(self, request: Any) -> None:
        """Only a merge request tells of a pipeline that runs in a fork, or on a trial merge."""
        self._heads.pop(commit := request.get("sha"), None)
        if pipeline := request.get("head_pipeline"):
            is_ours = pipeline.get("project_id") in (None, request["target_project_id"])
            # Ours goes by its name, so that a check has the same id with and without this.
            self._heads[commit] = pipeline | ({"project_id": self._project} if is_ours else {})
        if len(self._heads) > MAX_REMEMBERED:
            del self._heads[next(iter(self._heads))]

    async def checks(self, commit: str) -> list[Check]:
        head = await self._head_pipeline(commit)
        project = head.get("project_id", self._project)
        web_url = head.get("web_url", "").partition("/-/")[0] or self._web_url
        statuses = []
        with suppress(NotFound, NoAccess):  # CI may be turned off, and a fork's may be private.
            path = f"{project_path(project)}/repository/commits/{head.get('sha', commit)}/statuses"
            statuses = await self._api.pages(path)
        latest = {it["name"]: it for it in sorted(statuses, key=lambda status: status["id"])}
        checks = [_check(status, project, web_url) for status in latest.values()]
        if head and not checks:  # A mistake in .gitlab-ci.yml fails a pipeline that has no jobs.
            state, url = _STATES.get(head["status"], "pending"), head.get("web_url", "")
            id_, errors = f"{project}:{head['id']}:", head.get("yaml_errors") or ""
            return [Check(id=id_, name="pipeline", state=state, url=url, summary=errors)]
        return checks

    async def log(self, check: Check) -> str:
        project, pipeline, job = check.id.split(":")
        if not job:
            return ""
        with suppress(NotFound):
            return await self._trace(project, job)
        with suppress(NotFound):
            return await self._downstream_log(project, pipeline, job)
        return ""

    async def _head_pipeline(self, commit: str) -> Any:
        """Just after a push, a merge request still names the pipeline of the commit before."""
        head = self._heads.get(commit)
        if not head or head["sha"] == commit:
            return head or {}
        with suppress(NotFound):
            tested = f"{project_path(self._project)}/repository/commits/{head['sha']}"
            is_trial = head.get("ref", "").endswith(("/merge", "/train"))
            if is_trial and commit in (await self._api.get(tested))["parent_ids"]:
                return head
        return {}

    async def _trace(self, project: str | int, job: str | int) -> str:
        trace = await self._api.tail(f"{project_path(project)}/jobs/{job}/trace")
        return plain(_SECTION_MARK.sub("", trace))

    async def _downstream_log(self, project: str, pipeline: str, job: str) -> str:
        """A job that starts another pipeline has no log. Take that of a failed job there."""
        bridges = await self._api.pages(f"{project_path(project)}/pipelines/{pipeline}/bridges")
        child = next(
            (it.get("downstream_pipeline") for it in bridges if str(it["id"]) == job), None
        )
        if child:
            where = child.get("project_id") or project
            path = f"{project_path(where)}/pipelines/{child['id']}/jobs"
            for failed in await self._api.pages(path, {"scope": "failed"}):
                if not failed.get("allow_failure"):
                    return await self._trace(where, failed["id"])
        return ""


def _check(status: Any, project: str | int, web_url: str) -> Check:
    is_excused = status["status"] == "failed" and status.get("allow_failure")
    return Check(
        id=f"{project}:{status.get('pipeline_id') or 0}:{status['id']}",
        name=status["name"],
        state="skipped" if is_excused else _STATES.get(status["status"], "pending"),
        url=status.get("target_url") or f"{web_url}/-/jobs/{status['id']}",
        summary=status.get("description") or "",
    )
