"""The check against Slack's own definitions, which runs in every test, catches what is wrong."""

import pytest

from bot.testing.parts import missing
from bot.testing.slack.methods import Methods
from connectors.card import Card
from connectors.slack import render
from tests.harness import slack_conformance
from tests.harness.slack_conformance import of_answer, of_request

PLAIN = {"type": "plain_text", "text": "x" * 151}
TASK = {"type": "task_card", "task_id": "1", "title": "a", "status": "done"}


@pytest.fixture(autouse=True)
def schemas():
    if not slack_conformance.SCHEMAS.exists():
        missing("The schema of Slack's API", "run `make .tools/slack-api`")


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({}, "'text' is a required property"),
        ({"text": "a", "thread": "1.0"}, "'thread' was unexpected"),
        ({"text": "a", "thread_ts": 1.0}, "is not of type 'string'"),
        ({"text": "a", "parse": "never"}, "'never' is not one of"),
        ({"blocks": [{"type": "markdwon", "text": "a"}]}, "$.blocks[0]"),
        ({"blocks": [{"type": "plan"}]}, "'title' is a required property"),
        ({"blocks": [{"type": "plan", "title": "a", "tasks": [TASK]}]}, "'done' is not one of"),
        ({"blocks": [{"type": "header", "text": PLAIN}]}, "cannot exceed 150 characters"),
    ],
)
def test_a_wrong_post_is_named(fields, complaint):
    assert complaint in of_request("chat.postMessage", {"channel": "C1"} | fields)[0]


def test_a_form_is_read_by_its_fields_types():
    form = {"channel": "C1", "limit": "200", "oldest": "1.5", "include_all_metadata": "1"}
    assert of_request("conversations.history", form, is_form=True) == []
    [found] = of_request("conversations.history", form | {"limit": "all"}, is_form=True)
    assert "'all' is not of type 'number'" in found


def test_a_wrong_answer_and_a_wrong_method_are_named():
    [found] = of_answer("users.info", {"ok": True, "user": {"id": "U1", "is_robot": True}})
    assert "'is_robot' was unexpected" in found
    assert of_request("chat.post", {}) == ["chat.post request: Slack has no such thing"]


async def test_wrong_traffic_is_caught_as_it_passes(
    slack, connector, listening, owner, here, slack_mismatches, monkeypatch
):
    await connector.post(here, Card(text="right"), key="k")
    await slack.send(owner, here.chat, "right", mention=True)
    assert slack_mismatches == []

    monkeypatch.setattr(render, "message", lambda card, **_: {"text": "a", "markdown": True})
    await connector.post(here, Card(text="wrong"), key="k")
    await slack.send(owner, here.chat, "a", fields={"edited": {"ts": "1.0"}})
    monkeypatch.setattr(Methods, "describe", lambda _, file: {"id": file.id, "bytes": 1})
    await connector.upload(here, name="a", content=b"a", key="k")
    found = "\n".join(slack_mismatches)
    assert "chat.postMessage request: $: Additional properties are not allowed ('markdown'" in found
    assert "event: $.edited: 'user' is a required property" in found
    assert "files.completeUploadExternal answer: $.files[0]: Additional properties" in found
    slack_mismatches.clear()
