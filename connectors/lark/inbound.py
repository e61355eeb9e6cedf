"""Lark's events as the common model's."""

from connectors.lark.content import FETCHED_KINDS, Reader, is_readable
from connectors.lark.payload import Json, parse, part, parts, string
from connectors.lark.threads import root_of
from connectors.model import Click, Deleted, Edited, Event, Joined, Message, Person, Quoted
from connectors.typed_commands import uncover_command


def to_event(envelope: Json, *, bot: str) -> Event | None:
    """Convert an event, or return None if we do not act on it. `bot` is our own open_id."""
    header, event = part(envelope, "header"), part(envelope, "event")
    match string(header, "event_type"):
        case "im.message.receive_v1":
            message = spoken(header, event, bot)
            return message if message and message.sender.id != bot else None
        case "im.message.updated_v1":
            return _edited(header, event, bot)
        case "im.message.recalled_v1":
            chat, recalled = string(event, "chat_id"), string(event, "message_id")
            return Deleted(chat=chat, message=recalled) if chat and recalled else None
        case "card.action.trigger":
            return _click(header, event)
        case "im.chat.member.bot.added_v1":
            return _joined(header, event)
    return None


def spoken(header: Json, event: Json, bot: str) -> Message | None:
    """Convert a message from anyone, our own bot included."""
    message, author = part(event, "message"), part(event, "sender")
    message_id, chat = string(message, "message_id"), string(message, "chat_id")
    is_bot = string(author, "sender_type") in ("bot", "app")
    sender = Person(
        # A watch must hear of another bot even if Lark does not say which one it is.
        id=string(part(author, "sender_id"), "open_id") or ("unnamed_bot" if is_bot else ""),
        name=string(author, "sender_name"),
        is_bot=is_bot,
        is_external=_is_external(header, string(author, "tenant_key")),
    )
    if not (message_id and chat and sender.id):
        return None
    mentioned = {
        string(mention, "key"): _mentioned(header, mention)
        for mention in parts(message, "mentions")
        if string(mention, "key") != "@_all"
    }
    reader = Reader(message_id, mentioned, bot=bot)
    kind = string(message, "message_type")
    source = string(message, "content")
    content = parse(source) or ({} if source.startswith(("{", "null")) else {"text": source})
    text = reader.read(kind, content)
    described = "" if is_readable(kind) else reader.describe(kind, content)
    quoted = Quoted(author=sender.name or sender.id, text=described, sender=sender)
    # A plain quote has a root_id too. Only a thread has a thread_id.
    thread = (root_of(message) or message_id) if message.get("thread_id") else None
    # In a thread, every message names the first one as its parent.
    parent = string(message, "parent_id")
    is_quote = parent not in (thread, message.get("thread_id"))
    unfetched = (parent if is_quote else "", message_id if kind in FETCHED_KINDS else "")
    return Message(
        id=message_id,
        chat=chat,
        thread=thread,
        sender=sender,
        text=text if is_bot else uncover_command(text),
        is_direct=string(message, "chat_type") == "p2p",
        mentions_bot=bot in reader.people,
        mentions=tuple(person for person in reader.people.values() if person.id != bot),
        attachments=tuple(reader.attachments.values()),
        quoted=(quoted,) if described else (),
        unfetched=" ".join(filter(None, unfetched)),
        unreadable="" if described or is_readable(kind) else kind,
        sent_at=time_of(message),
    )


def time_of(message: Json) -> float:
    milliseconds = str(message.get("create_time"))  # The reference has a string, the SDK a number.
    return int(milliseconds) / 1000 if milliseconds.isdecimal() else 0


def _edited(header: Json, event: Json, bot: str) -> Edited | None:
    message, said = spoken(header, event, bot), part(event, "message")
    # An edit without its content must not pass for one that emptied the message.
    if not message or message.sender.is_bot or not string(said, "content"):
        return None
    version = said.get("update_time") or string(header, "event_id")
    return Edited(id=f"{message.id}:{version}", message=message)


def _mentioned(header: Json, mention: Json) -> Person:
    return Person(
        id=string(part(mention, "id"), "open_id") or string(mention, "id"),
        name=string(mention, "name"),
        is_bot=string(mention, "mentioned_type") == "bot",
        is_external=_is_external(header, string(mention, "tenant_key")),
    )


def _click(header: Json, event: Json) -> Click | None:
    operator, context = part(event, "operator"), part(event, "context")
    click = Click(
        id=string(header, "event_id") or string(event, "token"),
        chat=string(context, "open_chat_id"),
        message=string(context, "open_message_id"),
        sender=Person(
            id=string(operator, "open_id"),
            is_external=_is_external(header, string(operator, "tenant_key")),
        ),
        action=string(part(part(event, "action"), "value"), "action"),
    )
    return click if click.id and click.sender.id and click.action else None


def _joined(header: Json, event: Json) -> Joined | None:
    event_id, chat = string(header, "event_id"), string(event, "chat_id")
    inviter = Person(
        id=string(part(event, "operator_id"), "open_id"),
        is_external=_is_external(header, string(event, "operator_tenant_key")),
    )
    if not (event_id and chat):
        return None
    return Joined(id=event_id, chat=chat, inviter=inviter if inviter.id else None)


def _is_external(header: Json, tenant: str) -> bool:
    ours = string(header, "tenant_key")
    return bool(ours and tenant and tenant != ours)
