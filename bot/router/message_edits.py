"""Handles a message that is edited or deleted while no agent has been asked it."""

from dataclasses import replace
from functools import partial

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.connection import as_row
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router import admission, overhearing
from bot.router.call import Call
from bot.sessions import context, queue, talk
from connectors.model import Deleted, Edited, Message
from storage import inbox, sessions, teams, turns
from storage.tables import Turn
from storage.tables.askers import Origin


def on_edit(tx: Transaction, bot: str, edit: Edited) -> str:
    message = edit.message
    if message.mentions_bot and _take_anew(tx, bot, message):
        return "edit that adds the mention"
    if talk.revise(tx, bot, message):
        return "edit of talk"
    waiting = turns.unstarted_for(tx.db, bot, message.chat, message.id)
    if not (waiting and waiting[0].is_editable and waiting[0].asker == message.sender.id):
        return "ignored: no turn waits for the edited message"
    session = sessions.of(tx.db, waiting[0])
    call = Call.of(tx, bot, message, home=Place(bot, session.chat, session.thread))
    if overhearing.is_talk(call, message) and message.id != session.thread:
        overhearing.keep(call, message)
        return _withdraw(tx, waiting)
    text = call.addressed.text
    is_empty = not (text.strip() or waiting[0].has_files)
    if stray := call.addressed.stray:
        call.refuse(call.not_on_team(stray))
    is_too_long = len(text.encode()) > admission.MAX_KILOBYTES * 1024
    if stray or is_empty or is_too_long or not call.owns(session):
        # The old text is not what they want any more, and the new one cannot run.
        return _withdraw(tx, waiting)
    for turn in waiting:
        turn.prompt = context.with_names(text, message.mentions, tx.bots[bot].names)
    if call.team:
        _readdress(call, message.id, waiting)
    return f"edit of turn {_ids(waiting)}"


def on_deletion(tx: Transaction, bot: str, deletion: Deleted) -> str:
    # A deletion has no sender, so it overtakes a message that waits for its sender's job.
    if inbox.drop_unhandled(tx.db, bot, deletion.message_key, "ignored: deleted while it waited"):
        return "withdrawal of a message"
    if talk.forget(tx, bot, deletion.chat, deletion.message):
        return "deletion of talk"
    if not (waiting := turns.unstarted_for(tx.db, bot, deletion.chat, deletion.message)):
        return "ignored: no turn waits for the deleted message"
    for turn in (turn for turn in waiting if turn.is_folded):
        turn.prompt = ""  # Or a digest would quote it.
    return _withdraw(tx, waiting)


def _take_anew(tx: Transaction, bot: str, message: Message) -> bool:
    """Put a message that asked the bot for nothing into the inbox again, under its own key.

    That key keeps a further edit, a redelivery and a catch-up from starting a second turn.
    """
    if row := inbox.get(tx.db, bot, message.key):
        if row.outcome not in (overhearing.IGNORED, overhearing.OUTCOME):
            return False
        talk.forget(tx, bot, message.chat, message.id)
        # It has become a request only now, so it is not late.
        row.body, row.received_at, row.outcome = encode(replace(message, sent_at=0)), tx.now, None
        tx.db.flush()
    else:  # Some platforms pass on no message of a group that lacks the mention.
        inbox.add(tx.db, [as_row(bot, message, tx.now)])
    return True


def _readdress(call: Call, message: str, waiting: list[Turn]) -> None:
    """Requeue an edited message for the members that it now names, unless they have had it."""

    def ask(member: Call) -> str:
        member.require(Role.GUEST)
        admission.submit(member, admission.draft(member, member.addressed.text, Origin.MESSAGE))
        return "turn"

    named = admission.addressees(call)
    kept = {member.session.id for member in named if member.open_session}
    _withdraw(call.tx, [turn for turn in waiting if turn.session_id not in kept])
    for member in named:
        if not (member.latest and teams.was_asked(call.tx.db, member.latest.id, message)):
            member.attempt(partial(ask, member))


def _withdraw(tx: Transaction, waiting: list[Turn]) -> str:
    for turn in waiting:
        queue.stop(tx, turn, turn.asker)
    return f"withdrawal of turn {_ids(waiting)}"


def _ids(waiting: list[Turn]) -> str:
    return ", ".join(turn.id for turn in waiting)
