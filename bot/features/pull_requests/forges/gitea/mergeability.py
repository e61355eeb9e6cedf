"""Works out why a pull request cannot be merged, which Gitea does not say."""

import time
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound
from bot.features.pull_requests.forges.gitea import checks, parsing
from bot.features.pull_requests.forges.gitea.api import GiteaApi
from bot.features.pull_requests.forges.model import Mergeability

CHECK_SECONDS = 5.0
"""How long Gitea may take to test a merge, if both sides have changed the same file."""
LONGEST_CHECK_SECONDS = 600.0
"""The same if they have not, when a long queue is far more likely than a conflict."""
MAX_DOUBTS = 5000


@dataclass(slots=True)
class _Doubt:
    commits: tuple[str, str]
    since: float
    has_overlap: bool | None = None


class Conflicts:
    """Gitea's `mergeable` is false for a conflict, for a draft, and while it tests the merge.

    So a conflict is believed only once that answer has lasted, for the same two commits.
    """

    def __init__(self, api: GiteaApi) -> None:
        self._api = api
        self._doubts: dict[int, _Doubt] = {}

    async def has_conflict(self, pull: Any) -> bool:
        number, commits = pull["number"], (pull["head"]["sha"], pull["base"]["sha"])
        doubt = self._doubts.pop(number, None)
        is_up_to_date = pull.get("merge_base") == pull["base"]["sha"]
        if pull.get("mergeable") or is_up_to_date or parsing.is_draft(pull):
            return False
        if not doubt or doubt.commits != commits:
            doubt = _Doubt(commits, time.monotonic())
        self._doubts[number] = doubt
        if len(self._doubts) > MAX_DOUBTS:
            del self._doubts[next(iter(self._doubts))]
        if (lasted := time.monotonic() - doubt.since) < CHECK_SECONDS:
            return False
        if doubt.has_overlap is None:
            doubt.has_overlap = await self._has_overlap(pull)
        return doubt.has_overlap or lasted >= LONGEST_CHECK_SECONDS

    async def _has_overlap(self, pull: Any) -> bool:
        """Whether the target has changed one of its files, in commits that its head lacks."""
        api, span = self._api, f"{pull['head']['sha']}...{pull['base']['sha']}"
        try:
            files = await api.pages(f"{api.repo}/pulls/{pull['number']}/files")
            moved = await api.get(f"{api.repo}/compare/{span}")
        except ForgeError:
            return True
        ours = {file.get(key) for file in files for key in ("filename", "previous_filename")}
        commits = moved.get("commits") or ()
        return any(f["filename"] in ours for commit in commits for f in commit.get("files") or ())

    async def mergeability(self, pull: Any) -> Mergeability:
        if await self.has_conflict(pull):
            return "conflict"
        if not pull.get("mergeable"):
            return "unknown"
        return "blocked" if await _is_blocked(self._api, pull) else "clean"


async def _is_blocked(api: GiteaApi, pull: Any) -> bool:
    """By those rules of the protection that any writer may read. Gitea applies all at a merge."""
    try:
        branch = await api.get(f"{api.repo}/branches/{quote(pull['base']['ref'])}")
    except (NoAccess, NotFound):
        return False
    if not branch.get("protected"):
        return False
    if not branch.get("user_can_merge", True):
        return True
    if needed := branch.get("required_approvals"):
        reviews = await api.unlinked_pages(f"{api.repo}/pulls/{pull['number']}/reviews")
        if sum(map(_counts_as_approval, reviews)) < needed:
            return True
    if not branch.get("enable_status_check"):
        return False
    found = await checks.latest(api, pull["head"]["sha"])
    for pattern in branch.get("status_check_contexts") or ["*"]:
        states = {check.state for check in found if fnmatchcase(check.name, pattern)}
        if not states or states & {"pending", "failed"}:
            return True
    return False


def _counts_as_approval(review: Any) -> bool:
    return review["state"] == "APPROVED" and review["official"] and not review.get("dismissed")
