"""Whether a message is for us, and which session it belongs to."""

from dataclasses import dataclass
from typing import cast

from bot.config.bots import DmMode, Mention
from bot.core.places import Place
from bot.core.posts import limits_of
from bot.core.transaction import Transaction
from connectors.model import Message
from storage import chats


@dataclass(frozen=True, slots=True, kw_only=True)
class ChatPolicy:
    mode: DmMode
    mention: Mention


def policy_of(tx: Transaction, place: Place, *, is_direct: bool) -> ChatPolicy:
    """A chat's policy: its own choice, else a session group's default, else bot.yaml's."""
    config, chosen = tx.bots[place.bot].config, tx.settings(place)
    mode, mention = config.dm_mode if is_direct else config.group_mode, config.mention
    if chats.session_group(tx.db, place.bot, place.chat):
        mode, mention = "chat", "never"
    mode, mention = cast(DmMode, chosen.mode or mode), cast(Mention, chosen.mention or mention)
    if mode == "thread" and not limits_of(tx, place.bot).has_threads:
        mode = "chat"
    return ChatPolicy(mode=mode, mention=mention)


def is_addressed(message: Message, policy: ChatPolicy, *, in_own_thread: bool) -> bool:
    if message.sender.is_bot:
        return message.mentions_bot
    if message.is_direct or message.mentions_bot or policy.mention == "never":
        return True
    return policy.mention == "thread" and in_own_thread


def home_thread(message: Message, policy: ChatPolicy, *, in_own_thread: bool) -> str | None:
    """The thread of the message's session, or None for the session of the whole chat."""
    if in_own_thread:
        return message.thread
    if policy.mode == "chat":
        return None
    return message.thread or (message.id if message.is_visible else None)
