"""Refuses a request when its sender's earlier or later command did not run."""

from bot.base.codec import decode
from bot.base.translations import Markdown, code
from bot.core.commands import Changes, Command
from bot.core.refusals import Refusal
from bot.router import failed_changes, lateness
from bot.router.arguments import recognise
from bot.router.call import Call
from bot.router.failed_changes import Change
from connectors.model import Message
from storage import inbox

LOOK_AHEAD = 200
"""How many of a person's waiting messages in one chat are searched for a late /stop."""

_NOTHING_TO_STOP = "no_session", "no_session_of", "nothing_running"


def change_of(call: Call, name: str, rest: str) -> Change | None:
    """What this command is to change. Without its argument, a choice is only shown."""
    command = call.tx.registry.named(Command).get(name)
    changes = command.changes if command else Changes.NOTHING
    if changes is Changes.NOTHING or (changes in (Changes.CHOICE, Changes.CHAT) and not rest):
        return None
    return Change(
        call.sender.id,
        name,
        call.choice_thread,
        is_for_chat=changes is Changes.CHAT,
        needless_after=_NOTHING_TO_STOP if changes is Changes.STOPS else (),
    )


def objection(call: Call, message: Message) -> Refusal | None:
    """A refusal, if the request would not run as its sender meant it."""
    failed = failed_changes.unknown_to(
        call.tx,
        call.home,
        call.sender.id,
        written_at=lateness.written_at(call, message),
        is_settled=bool(call.home.thread and call.open_sessions),
    )
    if failed:
        names = Markdown(", ".join(code(f"/{name}") for name in failed))
        return Refusal("after_failed_change", names=names)
    if lateness.is_stale(call, message) and (name := _late_stop(call, message)):
        return Refusal("before_late_stop", name=name)
    return None


def _late_stop(call: Call, message: Message) -> str | None:
    """A command that would have stopped this request, had it not come too late to be run."""
    tx, bot = call.tx, call.place.bot
    stops = [
        name
        for name, command in tx.registry.named(Command).items()
        if command.changes is Changes.STOPS
    ]
    bodies = inbox.unhandled_messages(tx.db, bot, message.chat, call.sender.id, limit=LOOK_AHEAD)
    for later in (decode(body, Message) for body in bodies):
        if not (lateness.is_stale(call, later) and any(x in later.text for x in "/!／！")):
            continue
        later_call = Call.of(tx, bot, later)
        name, _ = recognise(later_call.addressed.text) or ("", "")
        is_there = later_call.home == call.home or (later_call.is_top_level and call.is_top_level)
        if name in stops and is_there:
            return name
    return None
