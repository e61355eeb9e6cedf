"""GitHub's operations on check runs, commit statuses and the logs of Actions."""

from collections.abc import Mapping
from typing import Literal

from aiohttp import web

from bot.testing.forges.github.calls import REPO, ApiCall, Operations, found
from bot.testing.forges.github.shapes import Json, Shapes
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Run, World

Reporter = Literal["actions", "app", "status"]

SIGNATURE = "sig=a%2Fb%3D"


class Checks:
    def __init__(
        self, world: World, shapes: Shapes, reporters: Mapping[str, Reporter], storage: str
    ) -> None:
        self._world = world
        self._shapes = shapes
        self._reporters = reporters
        self._storage = storage

    def operations(self) -> Operations:
        return {
            ("GET", REPO + "/commits/{ref}/check-runs"): self._check_runs,
            ("GET", REPO + "/commits/{ref}/status"): self._status,
            ("GET", REPO + "/check-runs/{check_run_id}"): self._check_run,
            ("GET", REPO + "/actions/runs"): self._workflow_runs,
            ("GET", REPO + "/actions/runs/{run_id}/jobs"): self._jobs,
            ("GET", REPO + "/actions/jobs/{job_id}/logs"): self._log_address,
        }

    async def download(self, request: web.Request) -> web.Response:
        """The storage of logs has another origin, and refuses any credential but its signature."""
        if "Authorization" in request.headers or not request.raw_path.endswith(SIGNATURE):
            return web.Response(status=403, text="<Error>AuthenticationFailed</Error>")
        run = self._run(request.match_info["job"], "actions")
        lines = ["##[group]Run make test", "##[endgroup]", *run.log.splitlines()]
        if run.state == "failed":
            lines.append("##[error]Process completed with exit code 1.")
        lines += ["Post job cleanup.", *["[command]/usr/bin/git config --local --unset-all"] * 150]
        log = "".join(f"2020-01-01T00:00:00.1234567Z {line}\n" for line in lines)
        return web.Response(body=log.encode("utf-8-sig"), content_type="text/plain")

    async def _check_runs(self, call: ApiCall) -> Json:
        runs = self._latest(call.path["ref"], "actions", "app")
        shown = [self._shown(run) for run in call.page_of(runs)]
        return {"total_count": len(runs), "check_runs": shown}

    async def _check_run(self, call: ApiCall) -> Json:
        return self._shown(self._run(call.path["check_run_id"], "actions", "app"))

    async def _status(self, call: ApiCall) -> Json:
        runs = self._latest(call.path["ref"], "status")
        states = {run.state for run in runs}
        overall = "success" if states == {"passed"} else "pending"
        return {
            "state": "failure" if "failed" in states else overall,
            "sha": call.path["ref"],
            "total_count": len(runs),
            "statuses": [self._shapes.status(run) for run in call.page_of(runs)],
            "repository": self._shapes.repository(REPOSITORY),
            "commit_url": str(call.url.parent),
            "url": str(call.url),
        }

    async def _workflow_runs(self, call: ApiCall) -> Json:
        """A commit has one, whose id is that of its first job."""
        firsts = self._world.runs.get(call.url.query["head_sha"], [])[:1]
        shown = [self._shapes.workflow_run(run) for run in firsts]
        return {"total_count": len(shown), "workflow_runs": shown}

    async def _jobs(self, call: ApiCall) -> Json:
        first = self._run(call.path["run_id"], "actions", "app", "status")
        runs = self._latest(first.commit, "actions")
        shown = [self._shapes.job(run, first.id) for run in call.page_of(runs)]
        return {"total_count": len(runs), "jobs": shown}

    async def _log_address(self, call: ApiCall) -> None:
        run = self._run(call.path["job_id"], "actions")
        call.status, call.headers["Location"] = 302, f"{self._storage}/logs/{run.id}?{SIGNATURE}"

    def _shown(self, run: Run) -> Json:
        return self._shapes.check_run(run, is_job=self._reporter(run) == "actions")

    def _reporter(self, run: Run) -> Reporter:
        return self._reporters.get(run.name, "actions")

    def _latest(self, commit: str, *reporters: Reporter) -> list[Run]:
        runs = self._world.latest_runs(commit).values()
        return [run for run in runs if self._reporter(run) in reporters]

    def _run(self, number: str, *reporters: Reporter) -> Run:
        runs = (run for runs in self._world.runs.values() for run in runs if str(run.id) == number)
        return found(next((run for run in runs if self._reporter(run) in reporters), None))
