"""The simulator, driven by Slack's own clients with nothing of ours in between."""

import pytest
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from bot.testing.platform import NotAcknowledged
from bot.testing.slack import SlackSimulator


@pytest.fixture
def client(slack, monkeypatch):
    for name in ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "SLACK_CLIENT_ID"):
        monkeypatch.delenv(name, raising=False)
    return AsyncWebClient(slack.settings()["bot_token"], base_url=slack.settings()["api_url"])


def markdown(text):
    return {"type": "markdown", "text": text}


def section(text):
    return {"type": "section", "text": {"type": "mrkdwn", "text": text}}


def actions(*labels):
    buttons = [
        {"type": "button", "action_id": label, "text": {"type": "plain_text", "text": label}}
        for label in labels
    ]
    return {"type": "actions", "elements": buttons}


@pytest.mark.usefixtures("unlike_slack")  # Bolt adds `team_id` to every call.
async def test_a_stock_bolt_app_can_talk_to_it(slack, client, owner, channel):
    app = AsyncApp(client=client, process_before_response=True)

    @app.event("app_mention")
    async def answer(event, say):
        await say(f"<@{event['user']}> a &amp; b", thread_ts=event["ts"])

    @app.event("message")
    async def ignore():
        pass

    handler = AsyncSocketModeHandler(app, slack.settings()["app_token"])
    await handler.connect_async()
    try:
        sent = await slack.send(owner, channel, "hello", mention=True)
    finally:
        await handler.close_async()
    assert [(m.text, m.thread, m.mentions) for m in slack.shown] == [
        (f"@{owner} a & b", sent, {owner})
    ]


@pytest.mark.parametrize(
    ("blocks", "code"),
    [
        ([{"type": "divider"}] * 51, "invalid_blocks"),
        ([markdown("# title\n" * 51)], "invalid_blocks"),
        ([markdown("a|b\n-|-\n" + "1|2\n" * 100)], "invalid_blocks"),
        ([markdown("")], "invalid_blocks"),
        ([markdown("x" * 6001)] * 2, "msg_blocks_too_long"),
        ([section("x" * 3000)] * 5, "msg_blocks_too_long"),
        ([section("x" * 3001)], "invalid_blocks"),
        ([{"type": "section"}], "invalid_blocks"),
        ([{"type": "carousel"}], "invalid_blocks"),
        ([actions("x" * 76)], "invalid_blocks"),
        ([actions("same", "same")], "invalid_blocks"),
        ([actions(*map(str, range(26)))], "invalid_blocks"),
    ],
)
@pytest.mark.usefixtures("unlike_slack")
async def test_it_refuses_bad_blocks(slack, client, channel, blocks, code):
    with pytest.raises(SlackApiError, match=code):
        await client.chat_postMessage(channel=channel, text="x", blocks=blocks)
    assert slack.shown == []
    assert [code in refusal for refusal in slack.refusals] == [True]


async def test_it_refuses_a_long_edit_and_keeps_the_message(slack, client, channel):
    sent = await client.chat_postMessage(channel=channel, text="before")
    with pytest.raises(SlackApiError, match="msg_too_long"):
        await client.chat_update(channel=channel, ts=sent["ts"], text="x" * 4001)
    assert slack.shown[0].history == ["before"]


@pytest.mark.parametrize("name", ["Upper", "a b", "a.b", "x" * 81, "--"])
async def test_it_refuses_bad_channel_names(slack, client, name):
    with pytest.raises(SlackApiError, match="invalid_name"):
        await client.conversations_create(name=name)
    assert slack.rooms == []


async def test_it_refuses_the_wrong_token(slack, client):
    with pytest.raises(SlackApiError, match="not_allowed_token_type"):
        await client.apps_connections_open(app_token=slack.settings()["bot_token"])
    with pytest.raises(SlackApiError, match="invalid_auth"):
        await client.auth_test(token=SlackSimulator().settings()["bot_token"])


async def test_the_hidden_fallback_still_pings(slack, client, channel):
    blocks = [markdown("&lt;b> `&lt;` <@U2>"), actions("Stop")]
    await client.chat_postMessage(channel=channel, text="<!here>", blocks=blocks)
    [shown] = slack.shown
    assert (shown.text, shown.buttons, shown.mentions) == (
        "<b> `&lt;` @U2",
        ["Stop"],
        {"all", "U2"},
    )


async def test_a_message_never_acknowledged_can_be_delivered_again(
    slack, listening, recorder, owner, channel
):
    patience, slack.ack_patience = slack.ack_patience, 0.01
    recorder.may_commit.clear()
    with pytest.raises(NotAcknowledged) as raised:
        await slack.send(owner, channel, "hello")
    slack.ack_patience = patience
    recorder.may_commit.set()
    await slack.redeliver(raised.value.message)
    assert [event.id for event in recorder.events] == [raised.value.message]
