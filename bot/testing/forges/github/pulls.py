"""GitHub's operations on pull requests, issues, reviews and comments."""

from typing import Any

from bot.testing.forges.github.calls import REPO, ApiCall, GitHubError, Operations, found, invalid
from bot.testing.forges.github.shapes import Json, Shapes
from bot.testing.forges.hosting import GitError
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Pull, Ticket, Verdict, World

MAX_TITLE, MAX_BODY = 256, 65536

_PULL, _ISSUE = REPO + "/pulls/{pull_number}", REPO + "/issues/{issue_number}"
_EVENTS: dict[str, Verdict] = {"APPROVE": "approved", "REQUEST_CHANGES": "changes_requested"}
_STATES = {None: "clean", "conflict": "dirty", "draft": "draft", "closed": "unknown"}
_REFUSALS = {
    "closed": "Pull Request is not mergeable",
    "conflict": "Pull Request is not mergeable",
    "draft": "Pull Request is still a draft",
    "approvals": "At least 1 approving review is required by reviewers with write access.",
    "checks": "Required status checks have not succeeded.",
}


class Pulls:
    def __init__(self, world: World, shapes: Shapes, admins: set[str]) -> None:
        self._world = world
        self._shapes = shapes
        self._admins = admins
        self._asked: set[tuple[int, str, str]] = set()

    def operations(self) -> Operations:
        return {
            ("GET", f"{REPO}/pulls"): self._list,
            ("POST", f"{REPO}/pulls"): self._create,
            ("GET", _PULL): self._get,
            ("PATCH", _PULL): self._edit,
            ("PUT", f"{_PULL}/merge"): self._merge,
            ("GET", f"{_PULL}/reviews"): self._reviews,
            ("POST", f"{_PULL}/reviews"): self._review,
            ("GET", f"{_PULL}/comments"): self._review_comments,
            ("POST", _PULL + "/comments/{comment_id}/replies"): self._reply,
            ("GET", _ISSUE): self._issue,
            ("GET", f"{_ISSUE}/comments"): self._comments,
            ("POST", f"{_ISSUE}/comments"): self._comment,
        }

    async def graphql(self, call: ApiCall) -> Json:
        """Only the two mutations that REST has no operation for."""
        query, node = call.body["query"], call.body["variables"]["id"]
        pull = self._world.pulls.get(int(node.removeprefix("PR_")))
        for name in ("markPullRequestReadyForReview", "convertPullRequestToDraft"):
            if pull and f"{name}(input: {{pullRequestId: $id}})" in query:
                if call.by != pull.by and call.by not in self._world.writers[REPOSITORY]:
                    message = f"{call.by} does not have the correct permissions to execute {name}"
                    return {
                        "data": {name: None},
                        "errors": [{"type": "FORBIDDEN", "message": message}],
                    }
                pull.is_draft = name == "convertPullRequestToDraft"
                pull.touch()
                return {"data": {name: {"clientMutationId": None}}}
        return {"errors": [{"type": "NOT_FOUND", "message": f"Could not resolve {node}."}]}

    async def _list(self, call: ApiCall) -> list[Json]:
        query = call.url.query
        state, (owner, _, branch) = query.get("state", "open"), query.get("head", "").partition(":")
        pulls = [
            pull
            for pull in self._world.pulls.values()
            if state in ("all", "open" if pull.state == "open" else "closed")
            # GitHub ignores a `head` that lacks the owner.
            and (not branch or (pull.repository.split("/")[0], pull.branch) == (owner, branch))
        ]
        if query.get("direction") != "asc":
            pulls.reverse()
        return [self._shapes.listed_pull(pull) for pull in call.page_of(pulls)]

    async def _create(self, call: ApiCall) -> Json:
        world, target = self._world, call.body["base"]
        owner, _, branch = call.body["head"].rpartition(":")
        source = next((name for name in world.branches if name.startswith(f"{owner}/")), "")
        source = source if owner else REPOSITORY
        commit = world.branches.get(source, {}).get(branch)
        if not commit or target not in world.branches[REPOSITORY]:
            raise invalid(f"{'base' if commit else 'head'} is invalid")
        if world.open_from(source, branch, target):
            raise invalid(f"A pull request already exists for {source.split('/')[0]}:{branch}.")
        if await world.hosting.contains(REPOSITORY, f"refs/heads/{target}", commit):
            raise invalid(f"No commits between {target} and {branch}")
        title = _text(call.body.get("title"), "title", MAX_TITLE)
        body = call.body.get("body") and _text(call.body["body"])
        pull = await world.open(source, branch, target, title, body or "", call.by)
        pull.is_draft, call.status = call.body.get("draft", False), 201
        return self._shapes.pull(pull, "unknown")

    async def _get(self, call: ApiCall) -> Json:
        return await self._detailed(self._pull(call))

    async def _detailed(self, pull: Pull) -> Json:
        """Asking starts the trial merge, so the first answer after a push does not know."""
        if (key := (pull.number, pull.base, pull.commit)) not in self._asked:
            self._asked.add(key)
            return self._shapes.pull(pull, "unknown")
        state = _STATES.get(await self._world.obstacle(pull), "blocked")
        runs = self._world.latest_runs(pull.commit).values()
        if state == "clean" and any(run.state in ("pending", "failed") for run in runs):
            state = "unstable"
        return self._shapes.pull(pull, state)

    async def _edit(self, call: ApiCall) -> Json:
        pull = self._pull(call)
        pull.title = _text(call.body.get("title", pull.title), "title", MAX_TITLE)
        pull.body = call.body.get("body", pull.body)
        pull.touch()
        return await self._detailed(pull)

    async def _merge(self, call: ApiCall) -> Json:
        pull, method = self._pull(call), call.body.get("merge_method", "merge")
        found(call.by in self._world.writers[REPOSITORY] or None)
        if call.body.get("sha", pull.commit) != pull.commit:
            raise GitHubError(409, "Head branch was modified. Review and try the merge again.")
        if method not in self._world.merge_methods:
            raise GitHubError(405, f"{method.title()} merges are not allowed on this repository.")
        obstacle = await self._world.obstacle(pull)
        if obstacle and not (call.by in self._admins and obstacle in ("approvals", "checks")):
            raise GitHubError(405, _REFUSALS[obstacle])
        try:
            await self._world.merge(pull, method, None, call.by)
        except GitError:
            raise GitHubError(405, "This branch can't be rebased") from None
        return {"merged": True, "sha": pull.merge_commit, "message": "Pull Request merged"}

    async def _reviews(self, call: ApiCall) -> list[Json]:
        pull = self._pull(call)
        reviews = [r for r in pull.reviews if r.state != "pending" or r.by == call.by]
        return [self._shapes.review(pull, review) for review in call.page_of(reviews)]

    async def _review(self, call: ApiCall) -> Json:
        world, pull = self._world, self._pull(call)
        event, comments = call.body.get("event"), call.body.get("comments", [])
        commit = call.body.get("commit_id", pull.commit)
        if event in _EVENTS and call.by == pull.by:
            raise GitHubError(422, "Can not approve or request changes on your own pull request")
        if not await world.hosting.contains(REPOSITORY, pull.commit, commit):
            raise GitHubError(422, "The commitOID is not part of the pull request")
        for comment in comments:
            _text(comment["body"])
            if not await world.hunk(pull, comment["path"], comment["line"], commit):
                raise GitHubError(422, "Line could not be resolved")
        text = call.body.get("body", "")
        if text or (event != "APPROVE" and not comments):
            _text(text)
        review = world.submit(pull, text, call.by, _EVENTS.get(event, "none"))
        review.state = "submitted" if event else "pending"
        for comment in comments:
            note = await world.remark(
                pull, comment["path"], comment["line"], comment["body"], call.by
            )
            note.review = review.id
        return self._shapes.review(pull, review)

    async def _review_comments(self, call: ApiCall) -> list[Json]:
        pull = self._pull(call)
        hidden = {r.id for r in pull.reviews if r.state == "pending" and r.by != call.by}
        notes = [note for note in pull.notes if note.file and note.review not in hidden]
        return [self._shapes.review_comment(pull, note) for note in call.page_of(notes)]

    async def _reply(self, call: ApiCall) -> Json:
        pull, wanted = self._pull(call), call.path["comment_id"]
        firsts = {str(note.id): note for note in pull.notes if note.file and not note.reply_to}
        note = self._world.reply(pull, found(firsts.get(wanted)), _text(call.body["body"]), call.by)
        # GitHub wraps each reply in a review that has no text.
        note.review, call.status = self._world.submit(pull, "", call.by).id, 201
        return self._shapes.review_comment(pull, note)

    async def _issue(self, call: ApiCall) -> Json:
        return self._shapes.issue(self._ticket(call))

    async def _comments(self, call: ApiCall) -> list[Json]:
        ticket = self._ticket(call)
        notes = [note for note in ticket.notes if not note.file]
        return [self._shapes.comment(ticket, note) for note in call.page_of(notes)]

    async def _comment(self, call: ApiCall) -> Json:
        ticket, call.status = self._ticket(call), 201
        note = self._world.comment(ticket, _text(call.body["body"]), call.by)
        return self._shapes.comment(ticket, note)

    def _pull(self, call: ApiCall) -> Pull:
        return found(self._world.pulls.get(int(call.path["pull_number"])))

    def _ticket(self, call: ApiCall) -> Ticket:
        number = int(call.path["issue_number"])
        return found(self._world.issues.get(number) or self._world.pulls.get(number))


def _text(value: Any, name: str = "body", most: int = MAX_BODY) -> str:
    if not isinstance(value, str) or not value.strip():
        raise invalid(f"{name} cannot be blank")
    if len(value) > most:
        raise invalid(f"{name} is too long (maximum is {most} characters)")
    return value
