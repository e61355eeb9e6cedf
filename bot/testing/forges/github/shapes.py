"""The world's things as GitHub's JSON, with every field that its description requires."""

import zlib
from datetime import UTC, datetime
from typing import Any

from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Note, Pull, Run, Submission, Ticket, World

Json = dict[str, Any]

APP = "crew"
"""The slug of the GitHub App."""
APP_ID, INSTALLATION = 77, 4242

_LONG_AGO = "2020-01-01T00:00:00Z"
_DATES = {"created_at": _LONG_AGO, "updated_at": _LONG_AGO}
_USER_LINKS = (
    "avatar events followers following gists organizations received_events repos starred"
    " subscriptions"
)
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors"
    " deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment"
    " issue_events issues keys labels languages merges milestones notifications pulls releases ssh"
    " stargazers statuses subscribers subscription svn tags teams trees"
)
_REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
)
_REPOSITORY_FLAGS = (
    "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"
    " private"
)
_PULL_LINKS = "comments commits diff issue patch review_comment review_comments statuses"
_RELATIONS = "comments commits html issue review_comment review_comments self statuses"
_VERDICTS = {"approved": "APPROVED", "changes_requested": "CHANGES_REQUESTED", "none": "COMMENTED"}
_CONCLUSIONS = {"pending": None, "passed": "success", "failed": "failure"}


def stamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _links(url: str, names: str) -> Json:
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _ids(kind: str, key: int | str) -> Json:
    number = key if isinstance(key, int) else zlib.crc32(key.encode())
    return {"id": number, "node_id": f"{kind}_{number}"}


class Shapes:
    def __init__(self, world: World, site: str, api: str) -> None:
        self._world = world
        self._site = site
        self._api = api
        self._repo = f"{api}/repos/{REPOSITORY}"

    def link(self, ticket: Ticket) -> str:
        kind = "pull" if isinstance(ticket, Pull) else "issues"
        return f"{self._site}/{REPOSITORY}/{kind}/{ticket.number}"

    def user(self, login: str) -> Json:
        return {
            **_ids("U", login),
            **_links(f"{self._api}/users/{login}", _USER_LINKS),
            "login": login,
            "html_url": f"{self._site}/{login}",
            "gravatar_id": "",
            "site_admin": False,
            "type": "Bot" if login.endswith("[bot]") else "User",
        }

    def profile(self, login: str) -> Json:
        unset = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
        counts = dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
        return self.user(login) | unset | counts | _DATES

    def app(self, slug: str) -> Json:
        page = f"{self._site}/apps/{slug}"
        return {
            **_ids("A", APP_ID if slug == APP else slug),
            **_DATES,
            "slug": slug,
            "name": slug,
            "owner": self.user("acme"),
            "description": None,
            "external_url": page,
            "html_url": page,
            "permissions": {},
            "events": [],
        }

    def installation(self) -> Json:
        url = f"{self._api}/app/installations/{INSTALLATION}"
        return {
            **_DATES,
            **dict.fromkeys(("account", "single_file_name", "suspended_by", "suspended_at")),
            **{
                f"{name}_url": f"{url}/{name}" for name in ("access_tokens", "html", "repositories")
            },
            "id": INSTALLATION,
            "app_id": APP_ID,
            "app_slug": APP,
            "target_id": 1,
            "target_type": "Organization",
            "repository_selection": "selected",
            "permissions": {},
            "events": [],
        }

    def repository(self, name: str) -> Json:
        owner, _, short = name.partition("/")
        return {
            **_ids("R", name),
            **_links(f"{self._api}/repos/{name}", _REPOSITORY_LINKS),
            **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
            **dict.fromkeys(_REPOSITORY_FLAGS.split(), False),
            **dict.fromkeys(("description", "homepage", "language", "license", "mirror_url")),
            **_DATES,
            "pushed_at": _LONG_AGO,
            "name": short,
            "full_name": name,
            "owner": self.user(owner),
            "fork": name != REPOSITORY,
            "html_url": f"{self._site}/{name}",
            "clone_url": f"{self._site}/{name}.git",
            "default_branch": "main",
        }

    def full_repository(self, name: str) -> Json:
        return self.repository(name) | {
            "network_count": 0,
            "subscribers_count": 0,
            "allow_merge_commit": "merge" in self._world.merge_methods,
            "allow_squash_merge": "squash" in self._world.merge_methods,
            "allow_rebase_merge": "rebase" in self._world.merge_methods,
        }

    def issue(self, ticket: Ticket) -> Json:
        url = f"{self._repo}/issues/{ticket.number}"
        counted = {"comments": sum(not note.file for note in ticket.notes)}
        return self._ticket(ticket) | _links(url, "comments events labels repository") | counted

    def listed_pull(self, pull: Pull) -> Json:
        url = f"{self._repo}/pulls/{pull.number}"
        return {
            **self._ticket(pull),
            **_links(url, _PULL_LINKS),
            "_links": {name: {"href": url} for name in _RELATIONS.split()},
            "head": self._end(pull.repository, pull.branch, pull.commit),
            "base": self._end(REPOSITORY, pull.target, pull.base),
            "draft": pull.is_draft,
            "auto_merge": None,
            "merged_at": stamp(pull.updated) if pull.state == "merged" else None,
            # Until it is merged, GitHub names the commit of a trial merge here.
            "merge_commit_sha": pull.merge_commit or pull.commit[::-1],
        }

    def pull(self, pull: Pull, mergeable_state: str) -> Json:
        return {
            **self.listed_pull(pull),
            **dict.fromkeys(("additions", "changed_files", "commits", "deletions"), 1),
            "comments": sum(not note.file for note in pull.notes),
            "review_comments": sum(bool(note.file) for note in pull.notes),
            "maintainer_can_modify": False,
            "mergeable": None if mergeable_state == "unknown" else mergeable_state != "dirty",
            "mergeable_state": mergeable_state,
            "merged": pull.state == "merged",
            "merged_by": self.user(pull.merged_by) if pull.merged_by else None,
        }

    def review(self, pull: Pull, review: Submission) -> Json:
        page, url = self.link(pull), f"{self._repo}/pulls/{pull.number}"
        is_counted = review.state == "submitted"
        return {
            **_ids("PRR", review.id),
            **self._author(review.by),
            **({} if review.state == "pending" else {"submitted_at": stamp(review.at)}),
            "body": review.text,
            "state": _VERDICTS[review.verdict] if is_counted else review.state.upper(),
            "commit_id": review.commit,
            "html_url": f"{page}#pullrequestreview-{review.id}",
            "pull_request_url": url,
            "_links": {"html": {"href": page}, "pull_request": {"href": url}},
        }

    def comment(self, ticket: Ticket, note: Note) -> Json:
        return {
            **_ids("IC", note.id),
            **self._author(note.by),
            "body": note.text,
            "created_at": stamp(note.at),
            "updated_at": stamp(note.at),
            "url": f"{self._repo}/issues/comments/{note.id}",
            "html_url": f"{self.link(ticket)}#issuecomment-{note.id}",
            "issue_url": f"{self._repo}/issues/{ticket.number}",
        }

    def review_comment(self, pull: Pull, note: Note) -> Json:
        url = f"{self._repo}/pulls/{pull.number}"
        shared = self.comment(pull, note)
        del shared["issue_url"]
        return {
            **shared,
            **({"in_reply_to_id": note.reply_to} if note.reply_to else {}),
            **({"line": note.line} if note.commit == pull.commit else {}),
            "pull_request_review_id": note.review,
            "path": note.file,
            "original_line": note.line,
            "side": "RIGHT",
            "diff_hunk": note.hunk,
            "commit_id": note.commit,
            "original_commit_id": note.commit,
            "pull_request_url": url,
            "_links": {name: {"href": url} for name in ("self", "html", "pull_request")},
        }

    def check_run(self, run: Run, *, is_job: bool) -> Json:
        """A job of GitHub Actions has a log, and another app's check has its output."""
        url = f"{self._repo}/check-runs/{run.id}"
        page = f"{self._site}/{REPOSITORY}/{'actions/runs/1/job' if is_job else 'runs'}/{run.id}"
        return {
            **_ids("CR", run.id),
            **self._progress(run),
            "url": url,
            "html_url": page,
            "details_url": page,
            "external_id": "",
            "check_suite": {"id": 1},
            "app": self.app("github-actions" if is_job else "other-ci"),
            "pull_requests": [],
            "output": {
                "title": None if is_job else f"{run.name} {run.state}",
                "summary": None,
                "text": None if is_job else run.log,
                "annotations_count": 0,
                "annotations_url": f"{url}/annotations",
            },
        }

    def workflow_run(self, first: Run) -> Json:
        url = f"{self._repo}/actions/runs/{first.id}"
        return {
            **_ids("WFR", first.id),
            **_links(url, "artifacts cancel check_suite html jobs logs rerun workflow"),
            **dict.fromkeys(
                ("conclusion", "head_branch", "head_commit", "pull_requests", "status")
            ),
            **dict.fromkeys(("repository", "head_repository"), self.repository(REPOSITORY)),
            **_DATES,
            "head_sha": first.commit,
            "display_title": "CI",
            "path": ".github/workflows/ci.yml",
            "event": "pull_request",
            "run_number": 1,
            "workflow_id": 1,
        }

    def job(self, run: Run, workflow: int) -> Json:
        runner = "runner_id", "runner_name", "runner_group_id", "runner_group_name"
        return {
            **_ids("CR", run.id),
            **_links(f"{self._repo}/actions/jobs/{run.id}", "check_run run"),
            **self._progress(run),
            **dict.fromkeys((*runner, "head_branch", "workflow_name")),
            "run_id": workflow,
            "html_url": f"{self._site}/{REPOSITORY}/actions/runs/{workflow}/job/{run.id}",
            "created_at": _LONG_AGO,
            "labels": [],
        }

    def status(self, run: Run) -> Json:
        return {
            **_ids("SC", run.id),
            **_DATES,
            "context": run.name,
            "state": _CONCLUSIONS.get(run.state, run.state) or "pending",
            "description": run.log[:140] or None,
            "target_url": f"{self._site}/ci/{run.id}",
            "avatar_url": None,
            "url": f"{self._repo}/statuses/{run.commit}",
        }

    def _progress(self, run: Run) -> Json:
        is_over = run.state != "pending"
        return {
            "name": run.name,
            "head_sha": run.commit,
            "status": "completed" if is_over else "in_progress",
            "conclusion": _CONCLUSIONS.get(run.state, run.state),
            "started_at": _LONG_AGO,
            "completed_at": _LONG_AGO if is_over else None,
        }

    def _ticket(self, ticket: Ticket) -> Json:
        is_open = not isinstance(ticket, Pull) or ticket.state == "open"
        return {
            **_ids("PR" if isinstance(ticket, Pull) else "I", ticket.number),
            **self._author(ticket.by),
            "number": ticket.number,
            "title": ticket.title,
            "body": ticket.body or None,
            "html_url": self.link(ticket),
            "state": "open" if is_open else "closed",
            "created_at": stamp(ticket.created),
            "updated_at": stamp(ticket.updated),
            "closed_at": None if is_open else stamp(ticket.updated),
            "assignee": None,
            "milestone": None,
            "labels": [],
            "locked": False,
        }

    def _author(self, login: str) -> Json:
        # A member of the organisation need not have write access.
        return {"user": self.user(login), "author_association": "MEMBER"}

    def _end(self, repository: str, branch: str, commit: str) -> Json:
        owner = repository.partition("/")[0]
        return {
            "label": f"{owner}:{branch}",
            "ref": branch,
            "sha": commit,
            "user": self.user(owner),
            "repo": self.repository(repository),
        }
