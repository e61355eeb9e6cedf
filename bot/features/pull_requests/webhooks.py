"""A forge's signed webhook, which only has the poller look sooner than it would have."""

from functools import partial

from aiohttp import web
from msgspec import Struct

from bot.base import signatures
from bot.core import api_limits
from bot.core.gateway import Gateway
from bot.features.pull_requests import access
from bot.features.pull_requests.following.poller import hurry
from connectors.http import Rejection, Server, body_of
from connectors.worker import Worker

MAX_BODY = 2**20
SMALL_BODY = 2**14
"""Bytes that are read on the event loop."""
SIGNATURE_HEADERS = "X-Hub-Signature-256", "X-Gitea-Signature", "X-Forgejo-Signature"
TOKEN_HEADER = "X-Gitlab-Token"

_WORKER = Worker("forge webhooks")


class _Subject(Struct, frozen=True):
    """Any of the objects in a delivery. Each has only a few of these fields."""

    full_name: str | None = None
    path_with_namespace: str | None = None
    number: int | None = None
    iid: int | None = None
    sha: str | None = None
    head_sha: str | None = None


class Delivery(Struct, frozen=True):
    """All that is read of a delivery: which repository, pull request and commit it is about."""

    sha: str | None = None
    # GitHub and Gitea
    repository: _Subject | None = None
    pull_request: _Subject | None = None
    issue: _Subject | None = None
    check_run: _Subject | None = None
    check_suite: _Subject | None = None
    workflow_job: _Subject | None = None
    workflow_run: _Subject | None = None
    # GitLab
    object_kind: str = ""
    project: _Subject | None = None
    merge_request: _Subject | None = None
    object_attributes: _Subject | None = None

    @property
    def repository_name(self) -> str:
        on_gitlab = self.project and self.project.path_with_namespace
        return on_gitlab or (self.repository and self.repository.full_name) or ""

    @property
    def numbers(self) -> set[int]:
        own = self.object_attributes if self.object_kind == "merge_request" else None
        found = [subject.number for subject in (self.pull_request, self.issue) if subject]
        found += [subject.iid for subject in (self.merge_request, own) if subject]
        return {number for number in found if number}

    @property
    def commits(self) -> set[str]:
        runs = self.check_run, self.check_suite, self.workflow_job, self.workflow_run
        found = [run.head_sha or run.sha for run in (*runs, self.object_attributes) if run]
        return {commit for commit in (self.sha, *found) if commit}


def mount(gateway: Gateway, server: Server) -> None:
    server.mount([web.post("/forges/{workspace}", partial(_receive, gateway))], guard="own")


async def _receive(gateway: Gateway, request: web.Request) -> web.Response:
    if not (secret := access.settings_of(gateway, request.match_info["workspace"]).webhook_secret):
        raise Rejection(404, "bot.yaml has no workspace of this name with a forge.webhook_secret")
    body = await _verified_body(request, secret.get_secret_value())
    is_large = len(body) > SMALL_BODY
    delivery: Delivery = await _WORKER.run_if(is_large, api_limits.parse_delivery, body, Delivery)
    hurry(gateway, delivery.repository_name, numbers=delivery.numbers, commits=delivery.commits)
    return web.json_response({"status": "accepted"}, status=202)


async def _verified_body(request: web.Request, secret: str) -> bytes:
    signature = next(filter(None, map(request.headers.get, SIGNATURE_HEADERS)), None)
    wrong = Rejection(401, "the delivery lacks the secret that forge.webhook_secret names")
    if not (signature or signatures.is_same(request.headers.get(TOKEN_HEADER, ""), secret)):
        raise wrong
    body = await body_of(request, limit=MAX_BODY, complaint="a payload may be 1 MB at most")
    if signature and not signatures.is_github_signed(secret, body, signature):
        raise wrong
    return body
