"""Slack's payloads as events of the common model. None stands for one that we ignore."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from connectors.model import Attachment, Click, Deleted, Edited, Joined, Message, Person, Quoted
from connectors.slack import content, mrkdwn
from connectors.slack.content import Json

_SPOKEN_SUBTYPES = {None, "bot_message", "file_share", "me_message", "thread_broadcast"}
_SLACKBOT = "USLACKBOT"


@dataclass(frozen=True, slots=True, kw_only=True)
class BotUser:
    """Who our bot is."""

    user: str
    bot: str = ""
    name: str = ""
    team: str = ""
    enterprise: str = ""

    def is_foreign(self, team: str | None) -> bool:
        return bool(team and self.team) and team not in (self.team, self.enterprise)

    def wrote(self, event: Json) -> bool:
        return event.get("user") == self.user or bool(self.bot and event.get("bot_id") == self.bot)


def message(payload: Json, us: BotUser) -> Message | Edited | Deleted | None:
    """Reads `message` and `app_mention` alike, since either may come first."""
    event = payload["event"]
    if event.get("subtype") in ("message_changed", "message_deleted"):
        return _change(payload, us)
    # An edit that adds a mention comes as an `app_mention` with no subtype.
    return None if us.wrote(event) or "edited" in event else spoken(payload, us)


def spoken(payload: Json, us: BotUser) -> Message | None:
    """Convert a message from anyone, our own bot included."""
    event, sender = payload["event"], _author(payload, us)
    if sender is None or event.get("subtype") not in _SPOKEN_SUBTYPES:
        return None
    text, blocks = event.get("text") or "", content.of_blocks(event.get("blocks"))
    # A person's blocks say what their text says, more exactly. An app's are its card.
    reading = mrkdwn.read(text if sender.is_bot else blocks or text, bot=us.user)
    card = blocks if sender.is_bot and blocks != text else ""
    quoted = tuple(_quoted(event, card, sender, us))
    files = [
        _attachment(file, is_quoted=source is not event)
        for source in (event, *content.attached(event))
        for file in source.get("files") or ()
    ]
    is_empty = not (text or blocks or quoted or files)
    thread = event.get("thread_ts")
    return Message(
        id=event["ts"],
        chat=event["channel"],
        thread=None if thread == event["ts"] else thread,
        sender=sender,
        text=reading.text,
        is_direct=event.get("channel_type") == "im" or _is_direct(event["channel"]),
        mentions_bot=reading.mentions_bot,
        mentions=reading.mentions,
        attachments=tuple(files),
        quoted=quoted,
        unreadable=event["blocks"][0].get("type", "") if is_empty and event.get("blocks") else "",
        sent_at=time_of(event["ts"]),
    )


def time_of(ts: str) -> float:
    # A message's id is also the time that it was sent.
    try:
        return float(ts)
    except ValueError:
        return 0


def command(payload: Json, us: BotUser) -> Message:
    """Convert `/crewline status` to `/status`, which Slack's client would not send."""
    reading = mrkdwn.read(payload.get("text") or "", bot=us.user)
    return Message(
        id=payload.get("trigger_id") or uuid.uuid4().hex,
        chat=payload["channel_id"],
        sender=Person(
            id=payload["user_id"],
            name=payload.get("user_name", ""),
            is_external=us.is_foreign(payload.get("team_id")),
        ),
        text=f"/{reading.text.lstrip('/!') or 'help'}",
        is_direct=_is_direct(payload["channel_id"]),
        mentions_bot=True,
        mentions=reading.mentions,
        is_visible=False,
    )


def click(payload: Json, us: BotUser) -> Click | None:
    action, user, container = payload["actions"][0], payload["user"], payload.get("container", {})
    chat = container.get("channel_id") or payload.get("channel", {}).get("id")
    holder = container.get("message_ts") or payload.get("message", {}).get("ts")
    if not (chat and holder and "value" in action):
        return None
    moment = payload.get("trigger_id", ""), action.get("action_ts", "")
    return Click(
        id=":".join([user["id"], *moment]) if any(moment) else uuid.uuid4().hex,
        chat=chat,
        message=holder,
        sender=Person(
            id=user["id"],
            name=user.get("username", ""),
            is_external=us.is_foreign(user.get("team_id")),
        ),
        action=action["value"],
    )


def joined(payload: Json, us: BotUser) -> Joined | None:
    event = payload["event"]
    if event.get("user") != us.user:
        return None
    inviter = event.get("inviter")
    return Joined(
        id=payload.get("event_id") or f"{event['channel']}:{event.get('event_ts', '')}",
        chat=event["channel"],
        inviter=Person(id=inviter) if inviter else None,
    )


def _change(payload: Json, us: BotUser) -> Edited | Deleted | None:
    event = payload["event"]
    now, before = event.get("message") or {}, event.get("previous_message") or {}
    if us.wrote(before):
        return None
    # The first message of a thread leaves a tombstone.
    if gone := event.get("deleted_ts") or (now.get("subtype") == "tombstone" and now["ts"]):
        return Deleted(chat=event["channel"], message=gone)
    # A link's preview and a thread's new reply are changes too.
    if "edited" not in now or now.get("text") == before.get("text"):
        return None
    where = {"channel": event["channel"], "channel_type": event.get("channel_type")}
    edited = spoken(payload | {"event": now | where}, us)
    if edited is None or edited.sender.is_bot:
        return None
    return Edited(id=event["ts"], message=edited)


def _quoted(event: Json, card: str, sender: Person, us: BotUser) -> Iterator[Quoted]:
    name = (event.get("bot_profile") or {}).get("name") or event.get("username") or sender.id
    sources: list[tuple[str, str, Json]] = [(name, card, {})]
    for shared in content.attached(event):
        author = (
            shared.get("author_name") or shared.get("author_subname") or shared.get("author_id")
        )
        sources.append((author or name, content.of_attachment(shared), shared))
    for author, source, shared in sources:
        if text := mrkdwn.read(source, bot=us.user).text:
            person = Person(id=str(shared["author_id"])) if shared.get("author_id") else None
            yield Quoted(author=author, text=text, sender=person, message=str(shared.get("ts", "")))


def _author(payload: Json, us: BotUser) -> Person | None:
    """Return who wrote a message, or None if it has no author."""
    event = payload["event"]
    user, bot = event.get("user"), event.get("bot_id")
    if not (user or bot):
        return None
    # A message with files may name its author's team only on the files.
    files = event.get("files") or [{}]
    team = event.get("user_team") or event.get("team") or files[0].get("user_team")
    return Person(
        id=user or bot,
        is_bot=bool(bot) or user == _SLACKBOT,
        is_external=us.is_foreign(team) if team else bool(payload.get("is_ext_shared_channel")),
    )


def _attachment(file: Json, *, is_quoted: bool) -> Attachment:
    # In a channel shared with another organisation, an event gives only the file's id.
    return Attachment(
        name=file.get("name") or file.get("title") or file.get("id", "file"),
        ref=file_url(file) or file.get("id", ""),
        size=file.get("size"),
        is_quoted=is_quoted,
    )


def file_url(file: Json) -> str:
    return file.get("url_private_download") or file.get("url_private") or ""


def _is_direct(channel: str) -> bool:
    return channel.startswith("D")
