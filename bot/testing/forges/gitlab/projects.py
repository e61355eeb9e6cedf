"""GitLab's operations on accounts, projects and their repositories."""

from dataclasses import dataclass, field

from bot.testing.forges.gitlab.calls import (
    PROJECT,
    GitLabCall,
    GitLabError,
    Json,
    Routes,
    found,
    id_of,
    user,
)
from bot.testing.forges.stage import READER, REPOSITORY
from bot.testing.forges.world import World

REPORTER, DEVELOPER = 20, 30


@dataclass(kw_only=True)
class Settings:
    """What only GitLab has. A test may change it at any time."""

    has_merge_train: bool = False
    may_merge: bool = True
    """Whether a developer may merge into `main`."""
    squashes_by_default: bool = False
    tests_merged_results: bool = False
    """Pipelines run on a trial merge, and not on the merge request's own commit."""
    allowed_to_fail: set[str] = field(default_factory=set)
    external: set[str] = field(default_factory=set)
    """The checks that another service reports."""
    triggers: set[str] = field(default_factory=set)
    """The checks that start a child pipeline, whose one job has the log."""
    yaml_errors: dict[str, str] = field(default_factory=dict)
    """What is wrong with .gitlab-ci.yml, by commit."""
    internal_notes: set[int] = field(default_factory=set)


class Projects:
    def __init__(self, world: World, settings: Settings, site: str) -> None:
        self._world = world
        self._settings = settings
        self._site = site

    def routes(self) -> Routes:
        return {
            ("GET", "/user"): self._me,
            ("GET", "/users"): self._users,
            ("GET", PROJECT): self._project,
            ("GET", PROJECT + "/members/all/{user}"): self._member,
            ("GET", PROJECT + "/repository/compare"): self._compare,
            ("DELETE", PROJECT + "/repository/branches/{branch}"): self._delete_branch,
        }

    async def _me(self, call: GitLabCall) -> Json:
        return user(call.by)

    async def _users(self, call: GitLabCall) -> list[Json]:
        wanted = call.url.query.get("username", "").lower()
        return [user(login) for login in self._levels(REPOSITORY) if wanted in ("", login)]

    async def _project(self, call: GitLabCall) -> Json:
        return {
            "id": id_of(call.project),
            "path_with_namespace": call.project,
            "default_branch": "main",
            "web_url": f"{self._site}/{call.project}",
            "http_url_to_repo": f"{self._site}/{call.project}.git",
            "merge_method": "merge",
            "squash_option": "default_on" if self._settings.squashes_by_default else "default_off",
            "merge_trains_enabled": self._settings.has_merge_train,
        }

    async def _member(self, call: GitLabCall) -> Json:
        levels = self._levels(call.project)
        login = found(next((it for it in levels if str(id_of(it)) == call.path["user"]), None))
        return user(login) | {"access_level": levels[login]}

    async def _compare(self, call: GitLabCall) -> Json:
        span = "{from}...{to}".format_map(call.url.query)
        return {"diffs": await changed_files(self._world, span), "compare_timeout": False}

    async def _delete_branch(self, call: GitLabCall) -> None:
        found(self._world.branches[call.project].get(branch := call.path["branch"]), "Branch")
        if call.by not in self._world.writers[call.project]:
            raise GitLabError(403, "403 Forbidden")
        await self._world.delete_branch(call.project, branch, call.by)

    def _levels(self, project: str) -> dict[str, int]:
        return {READER: REPORTER} | dict.fromkeys(self._world.writers[project], DEVELOPER)


async def changed_files(world: World, span: str) -> list[Json]:
    files = []
    for entry in (await world.hosting.git(REPOSITORY, "diff", "--name-status", span)).splitlines():
        _, *paths = entry.split("\t")
        patch = await world.hosting.git(REPOSITORY, "diff", span, "--", *paths)
        hunks = f"{patch[patch.index('@@') :]}\n" if "\n@@" in patch else ""
        files.append({"old_path": paths[0], "new_path": paths[-1], "diff": hunks})
    return files
