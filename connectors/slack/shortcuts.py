"""The message shortcut, by which a person hands a message to the bot."""

from dataclasses import replace

from connectors.model import Message, Quoted
from connectors.slack import inbound
from connectors.slack.content import Json
from connectors.slack.inbound import BotUser


def handed_over(payload: Json, us: BotUser) -> Message:
    """A request in the message's thread. Only the person's own words are an instruction."""
    chat, source = payload["channel"]["id"], payload["message"]
    request = Message(
        id=payload["trigger_id"],
        chat=chat,
        thread=source.get("thread_ts") or source["ts"],
        sender=inbound.actor(payload, us),
        text="",
        is_direct=inbound.is_direct(chat),
        mentions_bot=True,
        is_visible=False,
        sent_at=inbound.time_of(payload.get("action_ts", "")),
    )
    if not (said := inbound.spoken({"event": source | {"channel": chat}}, us)):
        return replace(request, unreadable=source.get("subtype") or "message")
    request = replace(request, quoted=said.quoted, unreadable=said.unreadable)
    if said.sender.id == request.sender.id:
        return replace(
            request, text=said.text, mentions=said.mentions, attachments=said.attachments
        )
    quote = Quoted(author=said.sender.id, text=said.text, sender=said.sender, message=said.id)
    return replace(
        request,
        quoted=(quote, *said.quoted) if said.text else said.quoted,
        attachments=tuple(replace(file, is_quoted=True) for file in said.attachments),
    )
