"""The signed webhook, which has a pull request read before its next poll."""

import hmac
import io
import json
from urllib.parse import urlencode

import aiohttp
import pytest

from bot.core.api_limits import parse_delivery
from bot.features.pull_requests.webhooks import MAX_BODY, Delivery
from bot.testing.web import WebVisitor
from tests.harness.gitea import REPO

SECRET = "a-secret-made-up-for-this-test"
GITHUB = {"repository": {"full_name": "acme/app"}}
GITLAB = {"project": {"path_with_namespace": "acme/app"}, "repository": {"name": "app"}}


@pytest.mark.parametrize(
    ("payload", "numbers", "commits"),
    [
        (GITHUB | {"zen": "Ping"}, set(), set()),
        (GITHUB | {"pull_request": {"number": 7}, "review": {"id": 1}}, {7}, set()),
        (GITHUB | {"issue": {"number": 7, "pull_request": {}}}, {7}, set()),
        (GITHUB | {"sha": "abc", "state": "failure"}, set(), {"abc"}),
        (GITHUB | {"check_run": {"head_sha": "abc"}}, set(), {"abc"}),
        (GITHUB | {"workflow_job": {"head_sha": "abc"}}, set(), {"abc"}),
        (GITLAB | {"object_kind": "merge_request", "object_attributes": {"iid": 7}}, {7}, set()),
        (GITLAB | {"object_kind": "note", "merge_request": {"iid": 7}}, {7}, set()),
        (GITLAB | {"object_kind": "build", "sha": "abc"}, set(), {"abc"}),
        (
            GITLAB
            | {"object_kind": "pipeline", "merge_request": None}
            | {"object_attributes": {"iid": 3, "sha": "abc"}},
            set(),
            {"abc"},
        ),
    ],
)
def test_a_delivery_names_what_to_read(payload, numbers, commits):
    for body in (json.dumps(payload), urlencode({"payload": json.dumps(payload)})):
        delivery = parse_delivery(body.encode(), Delivery)
        assert delivery.repository_name == "acme/app"
        assert (delivery.numbers, delivery.commits) == (numbers, commits)


@pytest.fixture
async def followed(chat, gitea, use_forge):
    """The card of a pull request that is as good as never polled, and the webhook's address."""
    (await use_forge(gitea)).update(poll_every="1h", webhook_secret=SECRET)
    chat.settings["workspaces"]["work"]["worktrees"] = True
    if not isinstance(chat.stage, WebVisitor):
        chat.settings["web"] = {"listen": "127.0.0.1:0"}
    await chat.owner.ask("echo one > app.py")
    await chat.owner.send("/pr Add the app")
    card = await chat.sees("none so far")
    site = (await chat.gateway.printed("web: open")).split()[-1].partition("/#")[0]
    return card, f"{site}/forges/work"


async def test_giteas_deliveries_bring_the_card_up_to_date(gitea, followed):
    card, url = followed
    config = {"url": url, "content_type": "json", "secret": SECRET}
    events = ["pull_request", "issue_comment", "status"]
    hook = {"type": "gitea", "active": True, "events": events, "config": config}
    await gitea.call("POST", f"{REPO}/hooks", hook)
    [pull] = await gitea.pull_requests()

    await gitea.check(pull.commit, "test", "passed")
    await card.until("1 passed")
    await gitea.review(pull.number, verdict="approved")
    await card.until("writer approves")
    await gitea.close(pull.number)
    await card.until(": closed")


async def test_only_a_signed_delivery_counts_and_only_as_a_hint(chat, gitea, followed):
    card, url = followed
    [pull] = await gitea.pull_requests()
    lie = {"action": "closed", "pull_request": {"number": pull.number, "merged": True}}
    body = json.dumps(GITHUB | lie).encode()

    def signed(body, secret=SECRET):
        return {
            "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        }

    async def status(headers, body=body, url=url):
        async with aiohttp.request("POST", url, data=body, headers=headers) as response:
            return response.status

    assert await status({}) == 401
    assert await status(signed(body, "another")) == 401
    assert await status(signed(body), body + b" ") == 401
    assert await status({"X-Gitlab-Token": "another"}) == 401
    assert await status(signed(body), url=f"{url}shop") == 404
    assert await status(signed(b"[]"), b"[]") == 400
    assert await status(signed(body), io.BytesIO(b" " * (MAX_BODY + 1))) == 413

    for count, headers in enumerate((signed(body), {"X-Gitlab-Token": SECRET}), 1):
        await gitea.check(pull.commit, f"check {count}", "passed")
        assert await status(headers) == 202
        await card.until(f"{count} passed")
    assert not chat.having("was merged")
