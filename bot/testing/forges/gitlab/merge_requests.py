"""GitLab's operations on merge requests and issues."""

import re

from bot.testing.forges.gitlab.calls import (
    PROJECT,
    GitLabCall,
    GitLabError,
    Json,
    Routes,
    found,
    id_of,
    timestamp,
    user,
)
from bot.testing.forges.gitlab.projects import Settings
from bot.testing.forges.gitlab.runners import Runners
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Pull, Ticket, World

REQUEST, ISSUE = PROJECT + "/merge_requests/{request}", PROJECT + "/issues/{issue}"

_DRAFT = re.compile(r"(?i)(?:draft:|\[draft\]|\(draft\))\s*")
_STATUSES = {
    None: "mergeable",
    "closed": "not_open",
    "conflict": "conflict",
    "draft": "draft_status",
    "approvals": "not_approved",
    "checks": "ci_must_pass",
}


def page_of_ticket(site: str, ticket: Ticket) -> str:
    kind = "merge_requests" if isinstance(ticket, Pull) else "issues"
    return f"{site}/{REPOSITORY}/-/{kind}/{ticket.number}"


def pull_of(world: World, call: GitLabCall) -> Pull:
    """A merge request belongs to the project that it is for, even if it comes from a fork."""
    return found(world.pulls.get(int(call.path["request"])) if call.project == REPOSITORY else None)


def ticket_of(world: World, call: GitLabCall) -> Ticket:
    if "issue" in call.path:
        return found(world.issues.get(int(call.path["issue"])))
    return pull_of(world, call)


class MergeRequests:
    def __init__(self, world: World, settings: Settings, runners: Runners, site: str) -> None:
        self._world = world
        self._settings = settings
        self._runners = runners
        self._site = site
        self._checked: set[tuple[int, str, str]] = set()
        self._squashed: set[int] = set()

    def routes(self) -> Routes:
        return {
            ("GET", f"{PROJECT}/merge_requests"): self._list,
            ("POST", f"{PROJECT}/merge_requests"): self._create,
            ("GET", REQUEST): self._get,
            ("PUT", REQUEST): self._edit,
            ("PUT", f"{REQUEST}/merge"): self._merge,
            ("GET", f"{REQUEST}/approvals"): self._approvals,
            ("GET", f"{REQUEST}/versions"): self._versions,
            ("GET", ISSUE): self._issue,
        }

    async def _list(self, call: GitLabCall) -> list[Json]:
        query = call.url.query
        pulls = [
            pull
            for pull in self._world.pulls.values()
            if query.get("state", "all") in ("all", _state(pull))
            and query.get("source_branch") in (None, pull.branch)
        ]
        ordered = pulls if query.get("sort") == "asc" else pulls[::-1]
        return [await self._listed(pull) for pull in call.page_of(ordered)]

    async def _create(self, call: GitLabCall) -> Json:
        world, source = self._world, call.project
        branch, target = call.required("source_branch"), call.required("target_branch")
        if call.by not in world.writers[source]:
            raise GitLabError(403, "403 Forbidden")
        found(call.body.get("target_project_id", id_of(source)) == id_of(REPOSITORY) or None)
        if branch not in world.branches[source] or target not in world.branches[REPOSITORY]:
            raise GitLabError(400, {"source_branch": ["does not exist"]})
        if other := world.open_from(source, branch, target):
            said = "Another open merge request already exists for this source branch"
            raise GitLabError(409, [f"{said}: !{other.number}"])
        title, is_draft = _title(call.required("title"))
        body = call.body.get("description") or ""
        pull = await world.open(source, branch, target, title, body, call.by)
        pull.is_draft = is_draft
        return await self._detailed(pull)

    async def _get(self, call: GitLabCall) -> Json:
        return await self._detailed(pull_of(self._world, call))

    async def _edit(self, call: GitLabCall) -> Json:
        pull = pull_of(self._world, call)
        if "title" in call.body:
            pull.title, pull.is_draft = _title(call.required("title"))
        pull.body = call.body.get("description", pull.body)
        pull.touch()
        return await self._detailed(pull)

    async def _merge(self, call: GitLabCall) -> Json:
        pull = pull_of(self._world, call)
        if not (self._settings.may_merge and call.by in self._world.writers[REPOSITORY]):
            raise GitLabError(401, "401 Unauthorized")
        self._checked.add((pull.number, pull.base, pull.commit))
        if await self._world.obstacle(pull):
            raise GitLabError(405, "405 Method Not Allowed")
        if call.body.get("sha", pull.commit) != pull.commit:
            raise GitLabError(409, f"SHA does not match HEAD of source branch: {pull.commit}")
        if call.body.get("squash", self._settings.squashes_by_default):
            self._squashed.add(pull.number)
            await self._world.merge(pull, "squash", pull.title, call.by)
        else:
            await self._world.merge(pull, "merge", None, call.by)
        return await self._detailed(pull)

    async def _approvals(self, call: GitLabCall) -> Json:
        reviews = pull_of(self._world, call).reviews
        last = {it.by: it for it in reviews if it.verdict != "none" and it.state != "pending"}
        given = [
            by for by, it in last.items() if (it.verdict, it.state) == ("approved", "submitted")
        ]
        return {"approved": bool(given), "approved_by": [{"user": user(by)} for by in given]}

    async def _versions(self, call: GitLabCall) -> list[Json]:
        pull = pull_of(self._world, call)
        source = pull.repository, pull.branch
        pushed = [it.after for it in self._world.pushes if (it.repository, it.branch) == source]
        versions = []
        for head in filter(None, dict.fromkeys([pull.commit, *reversed(pushed)])):
            base = await self._world.hosting.git(REPOSITORY, "merge-base", pull.base, head)
            ends = {"base": base, "start": pull.base, "head": head}
            versions.append({f"{end}_commit_sha": sha for end, sha in ends.items()})
        return versions

    async def _issue(self, call: GitLabCall) -> Json:
        return self._ticket(ticket_of(self._world, call)) | {"state": "opened"}

    def _ticket(self, ticket: Ticket) -> Json:
        return {
            "id": 5000 + ticket.number,
            "iid": ticket.number,
            "project_id": id_of(REPOSITORY),
            "title": ticket.title,
            "description": ticket.body or None,
            "author": user(ticket.by),
            "created_at": timestamp(ticket.created),
            "updated_at": timestamp(ticket.updated),
            "user_notes_count": len(ticket.notes),
            "web_url": page_of_ticket(self._site, ticket),
        }

    async def _listed(self, pull: Pull) -> Json:
        is_known = pull.state != "open" or (pull.number, pull.base, pull.commit) in self._checked
        status = _STATUSES[await self._world.obstacle(pull)] if is_known else "unchecked"
        is_squashed = pull.number in self._squashed
        return self._ticket(pull) | {
            "title": "Draft: " * pull.is_draft + pull.title,
            "draft": pull.is_draft,
            "state": _state(pull),
            "source_branch": pull.branch,
            "target_branch": pull.target,
            "source_project_id": id_of(pull.repository),
            "target_project_id": id_of(REPOSITORY),
            "sha": pull.commit,
            # Only the first obstacle is named, and a draft is looked for before a conflict.
            "detailed_merge_status": "draft_status" if is_known and pull.is_draft else status,
            "has_conflicts": status == "conflict",
            "merge_commit_sha": None if is_squashed else pull.merge_commit or None,
            "squash_commit_sha": pull.merge_commit if is_squashed else None,
            "merge_user": user(pull.merged_by) if pull.merged_by else None,
        }

    async def _detailed(self, pull: Pull) -> Json:
        """Asking starts the trial merge, so the first answer after a push does not know."""
        answer = await self._listed(pull) | {"head_pipeline": self._runners.head_pipeline(pull)}
        self._checked.add((pull.number, pull.base, pull.commit))
        return answer


def _state(pull: Pull) -> str:
    return "opened" if pull.state == "open" else pull.state


def _title(text: str) -> tuple[str, bool]:
    """The title without its prefix, and whether that made it a draft."""
    if len(text) > 255:
        raise GitLabError(400, {"title": ["is too long (maximum is 255 characters)"]})
    prefix = _DRAFT.match(text)
    return (text[prefix.end() :], True) if prefix else (text, False)
