"""GitLab's pipelines, jobs and commit statuses. A commit has one pipeline."""

from bot.testing.forges.gitlab.calls import PROJECT, GitLabCall, Json, Routes, found, id_of
from bot.testing.forges.gitlab.projects import Settings
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Pull, Run, World

_STATUSES = {"pending": "running", "passed": "success", "cancelled": "canceled"}
_CHILD = 10**6
"""Added to a trigger's id, this gives that of its child pipeline, and of the job there."""


class Runners:
    def __init__(self, world: World, settings: Settings, site: str) -> None:
        self._world = world
        self._settings = settings
        self._site = site

    def routes(self) -> Routes:
        return {
            ("GET", PROJECT + "/repository/commits/{sha}"): self._commit,
            ("GET", PROJECT + "/repository/commits/{sha}/statuses"): self._statuses,
            ("GET", PROJECT + "/pipelines/{pipeline}/bridges"): self._bridges,
            ("GET", PROJECT + "/pipelines/{pipeline}/jobs"): self._jobs,
            ("GET", PROJECT + "/jobs/{job}/trace"): self._trace,
        }

    def head_pipeline(self, pull: Pull) -> Json | None:
        runs = self._world.latest_runs(pull.commit).values()
        errors = self._settings.yaml_errors.get(pull.commit)
        if not (runs or errors):
            return None
        states = {run.state for run in runs if run.name not in self._settings.allowed_to_fail}
        has_failed = errors or "failed" in states
        project, sha = self._place_of(pull.commit)
        return {
            "id": id_of(pull.commit),
            "project_id": id_of(project),
            "sha": sha,
            "ref": pull.branch
            if sha == pull.commit
            else f"refs/merge-requests/{pull.number}/merge",
            "status": "running" if "pending" in states else "failed" if has_failed else "success",
            "web_url": f"{self._site}/{project}/-/pipelines/{id_of(pull.commit)}",
            "yaml_errors": errors,
        }

    def _place_of(self, commit: str) -> tuple[str, str]:
        """The project and the commit that a commit's pipeline runs on."""
        if self._settings.tests_merged_results:
            return REPOSITORY, commit[::-1]
        pulls = self._world.pulls.values()
        return next((it.repository for it in pulls if it.commit == commit), REPOSITORY), commit

    async def _commit(self, call: GitLabCall) -> Json:
        """Only the trial merges are served."""
        pulls, sha = self._world.pulls.values(), call.path["sha"]
        pull = found(next((it for it in pulls if it.commit[::-1] == sha), None), "Commit")
        return {"id": sha, "parent_ids": [pull.base, pull.commit]}

    async def _statuses(self, call: GitLabCall) -> list[Json]:
        wanted = call.project, call.path["sha"]
        commits = [commit for commit in self._world.runs if self._place_of(commit) == wanted]
        runs = [run for commit in commits for run in self._world.latest_runs(commit).values()]
        return [self._status(run) for run in call.page_of(runs)]

    async def _bridges(self, call: GitLabCall) -> list[Json]:
        child = {"project_id": id_of(call.project)}
        return [
            self._status(run) | {"downstream_pipeline": child | {"id": run.id + _CHILD}}
            for run in self._runs()
            if str(id_of(run.commit)) == call.path["pipeline"]
            and run.name in self._settings.triggers
        ]

    async def _jobs(self, call: GitLabCall) -> list[Json]:
        jobs = [
            self._status(run) | {"id": job}
            for job, run in self._job_runs().items()
            if int(call.path["pipeline"]) == (id_of(run.commit) if job == run.id else job)
        ]
        return [job for job in jobs if call.url.query.get("scope") in (None, job["status"])]

    async def _trace(self, call: GitLabCall) -> str:
        run = found(self._job_runs().get(int(call.path["job"])))
        found(self._place_of(run.commit)[0] == call.project or None)
        start, end = (
            f"section_{edge}:1700000000:step_script\r\x1b[0K" for edge in ("start", "end")
        )
        return f"{start}\x1b[32;1m$ make {run.name}\x1b[0;m\n{run.log}\n{end}"

    def _runs(self) -> list[Run]:
        return [run for runs in self._world.runs.values() for run in runs]

    def _job_runs(self) -> dict[int, Run]:
        return {
            run.id + _CHILD * (run.name in self._settings.triggers): run
            for run in self._runs()
            if run.name not in self._settings.external
        }

    def _status(self, run: Run) -> Json:
        is_external = run.name in self._settings.external
        return {
            "id": run.id,
            "name": run.name,
            "sha": self._place_of(run.commit)[1],
            "status": _STATUSES.get(run.state, run.state),
            "allow_failure": run.name in self._settings.allowed_to_fail,
            "pipeline_id": id_of(run.commit),
            "target_url": f"https://ci.example.com/{run.id}" if is_external else None,
            "description": run.log[:255] if is_external else None,
        }
