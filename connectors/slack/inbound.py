"""Slack's payloads as events of the common model. None stands for one that we ignore."""

import uuid
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from connectors.model import Attachment, Click, Deleted, Edited, Joined, Message, Person, Quoted
from connectors.slack import content, mrkdwn
from connectors.slack.content import Json
from connectors.typed_commands import uncover_command

CHANNEL_NAMES = "channel_names"
"""A field that `lookups` adds to a message: the names of the channels that it mentions, by id."""

_SLACK_ITSELF = {"USLACK", "USLACKBOT"}
_NOTICE_FAMILIES = (
    *("app_conversation_", "channel_", "group_", "huddle_", "joiner_notification", "sh_room_"),
    "tabbed_canvas_",
)
_NOTICES = {
    *("assistant_app_thread", "bot_add", "bot_disable", "bot_enable", "bot_remove"),
    *("ekm_access_denied", "file_mention", "pinned_item", "reminder_add", "unpinned_item"),
    *("message_changed", "message_deleted", "message_replied", "tombstone"),
}
"""The subtypes that Slack writes itself, often in a person's name. Any other is someone's words."""
_CANVAS = "application/vnd.slack-docs"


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
    if us.wrote(event):
        return None
    # An edit of a message with a mention also comes as an `app_mention` with no subtype.
    return _edit(payload, us) if "edited" in event else spoken(payload, us)


def is_notice(event: Json) -> bool:
    subtype = event.get("subtype") or ""
    return bool(event.get("hidden")) or subtype in _NOTICES or subtype.startswith(_NOTICE_FAMILIES)


def is_spoken(event: Json) -> bool:
    return bool(event.get("user") or event.get("bot_id")) and not is_notice(event)


def spoken(payload: Json, us: BotUser) -> Message | None:
    """Convert a message from anyone, our own bot included."""
    if not is_spoken(event := payload["event"]):
        return None
    sender, unread = author(payload, us), content.unread_kind(event.get("blocks"))
    text, blocks = event.get("text") or "", content.of_blocks(event.get("blocks"))
    # An app's blocks are its card.
    source = text if sender.is_bot else _typed(text, blocks, us, is_whole=not unread)
    reading = mrkdwn.read(source, bot=us.user, channels=event.get(CHANNEL_NAMES))
    card = blocks if sender.is_bot and blocks != text else ""
    quoted = tuple(_quoted(event, card, sender, us))
    files = [
        _attachment(file, is_quoted=holder is not event)
        for holder in (event, *content.attached(event))
        for file in holder.get("files") or ()
    ]
    is_empty = not (reading.text or quoted or files)
    thread = event.get("thread_ts")
    return Message(
        id=event["ts"],
        chat=event["channel"],
        thread=None if thread == event["ts"] else thread,
        sender=sender,
        text=reading.text if sender.is_bot else uncover_command(reading.text),
        is_direct=event.get("channel_type") == "im" or is_direct(event["channel"]),
        mentions_bot=reading.mentions_bot or mrkdwn.mentions(text, us.user),
        mentions=reading.mentions,
        attachments=tuple(files),
        quoted=quoted,
        unreadable=(unread or _unknown_subtype(event)) if is_empty else "",
        sent_at=time_of(event["ts"]),
    )


def _typed(text: str, blocks: str, us: BotUser, *, is_whole: bool) -> str:
    """A person's blocks say what their text says, more exactly, if we can read them all."""
    if mrkdwn.mentions(text, us.user) and not mrkdwn.mentions(blocks, us.user):
        # In code, the blocks spell a mention out as if it had been typed letter by letter.
        blocks = blocks.replace(mrkdwn.escape(f"<@{us.user}>"), f"<@{us.user}>")
    return (blocks or text) if is_whole else max(blocks, text, key=len)


def _unknown_subtype(event: Json) -> str:
    subtype = event.get("subtype") or ""
    return "" if subtype in ("bot_message", "me_message", "thread_broadcast") else subtype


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
        text=f"/{uncover_command(reading.text).lstrip('/!') or 'help'}",
        is_direct=is_direct(payload["channel_id"]),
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
        sender=actor(payload, us),
        action=action["value"],
    )


def actor(payload: Json, us: BotUser) -> Person:
    """Who pressed a button or used a shortcut."""
    user = payload["user"]
    name = user.get("username") or user.get("name", "")
    return Person(id=user["id"], name=name, is_external=us.is_foreign(user.get("team_id")))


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
    return _edit(payload | {"event": now | where}, us)


def _edit(payload: Json, us: BotUser) -> Edited | None:
    event, edited = payload["event"], spoken(payload, us)
    if edited is None or edited.sender.is_bot:
        return None
    # Both copies of an edit agree on these. Its time alone is only to the second.
    digest = zlib.crc32((event.get("text") or "").encode(errors="replace"))
    return Edited(id=f"{edited.id}:{event['edited'].get('ts', '')}:{digest:x}", message=edited)


def _quoted(event: Json, card: str, sender: Person, us: BotUser) -> Iterator[Quoted]:
    name = (event.get("bot_profile") or {}).get("name") or event.get("username") or sender.id
    sources: list[tuple[str, str, Json]] = [(name, card, {})]
    for shared in content.attached(event):
        writer = (
            shared.get("author_name") or shared.get("author_subname") or shared.get("author_id")
        )
        sources.append((writer or name, content.of_attachment(shared), shared))
    for writer, source, shared in sources:
        if text := mrkdwn.read(source, bot=us.user, channels=event.get(CHANNEL_NAMES)).text:
            person = Person(id=str(shared["author_id"])) if shared.get("author_id") else None
            yield Quoted(author=writer, text=text, sender=person, message=str(shared.get("ts", "")))


def author(payload: Json, us: BotUser) -> Person:
    event = payload["event"]
    user, bot, team = event.get("user"), event.get("bot_id"), team_of(event)
    return Person(
        id=user or bot,
        is_bot=bool(bot) or user in _SLACK_ITSELF,
        is_external=us.is_foreign(team) if team else bool(payload.get("is_ext_shared_channel")),
    )


def team_of(event: Json) -> str | None:
    # A message with files may name its author's team only on the files.
    files = event.get("files") or ()
    own = [file.get("user_team") for file in files if file.get("user") in (None, event.get("user"))]
    return next(filter(None, (event.get("user_team"), event.get("team"), *own)), None)


def _attachment(file: Json, *, is_quoted: bool) -> Attachment:
    name = file.get("name") or file.get("title") or file.get("id", "file")
    if is_canvas(file):  # By its id, so that its download learns from Slack to expect a page.
        title = file.get("title") or name
        return Attachment(name=f"{title}.html", ref=file.get("id", ""), is_quoted=is_quoted)
    ref = file_url(file) or file.get("id", "")
    return Attachment(name=name, ref=ref, size=file.get("size"), is_quoted=is_quoted)


def is_canvas(file: Json) -> bool:
    return file.get("mimetype") == _CANVAS or file.get("filetype") in ("canvas", "quip")


def file_url(file: Json) -> str:
    return file.get("url_private_download") or file.get("url_private") or ""


def is_direct(channel: str) -> bool:
    return channel.startswith("D")
