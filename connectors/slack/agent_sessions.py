"""Slack's agent sessions: a thread's status and title, and the Stop that goes with them."""

from connectors.errors import Refused
from connectors.model import Address, Message
from connectors.slack.api import Api
from connectors.slack.content import Json
from connectors.slack.inbound import BotUser, author, is_direct, time_of
from connectors.thread_status import ThreadState

_STATUSES = {"working": "processing", "waiting": "suspended", "idle": "active", "closed": "closed"}
_NOT_AN_AGENT = {
    "feature_disabled",
    "missing_scope",
    "not_agent_app",
    "not_authorized",
    "unknown_method",
}


async def show(api: Api, thread: Address, state: ThreadState) -> None:
    request = api.client.agents_sessions_setStatus(
        channel_id=thread.chat,
        thread_ts=thread.thread,
        status=_STATUSES[state.state],
        title=state.title or None,
        initiator_user_id=state.asker,
    )
    answer = await api.call(request, expect=_NOT_AN_AGENT)
    if code := answer.get("error"):
        raise Refused(f"Slack does not take the app for an agent ({code}).")
    if state.title and answer.get("title") != state.title:  # It counts only for a new session.
        await api.call(
            api.client.agents_sessions_rename(
                channel_id=thread.chat, thread_ts=thread.thread, title=state.title
            )
        )


def stopped(payload: Json, us: BotUser) -> Message | None:
    return _command(payload, us, "/stop")


def renamed(payload: Json, us: BotUser) -> Message | None:
    return _command(payload, us, f"/rename {payload['event'].get('title', '')}")


def _command(payload: Json, us: BotUser, text: str) -> Message | None:
    """The command that a person could have typed instead, and that needs the same role."""
    event = payload["event"]
    if event.get("user") in (None, us.user):
        return None
    return Message(
        id=f"{event['type']}:{event['event_ts']}",
        chat=event["channel"],
        thread=event.get("thread_ts"),
        sender=author(payload, us),
        text=text,
        is_direct=is_direct(event["channel"]),
        mentions_bot=True,
        is_visible=False,
        sent_at=time_of(event["event_ts"]),
    )
