"""Recaps a session for a new conversation that takes it over."""

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core import posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import context
from connectors.model import Quoted
from storage import turns
from storage.tables import Session, Turn

MAX_TURNS = 10
MAX_EACH = 1500


def of(tx: Transaction, session: Session) -> str:
    """Recap a session from its stored turns. The members' session leaves out guests' turns."""
    said = []
    for turn in turns.last_started(tx.db, session.id, limit=MAX_TURNS):
        if turn.role == str(Role.GUEST) and not session.guest:
            continue
        result = decode(turn.result, link.Result) if turn.result else link.Result()
        steps = (f"[tool: {step.title[:200]}]" for step in result.steps)
        said.append(Quoted(author=turn.asker, text=turn.prompt[:MAX_EACH]))
        said.append(Quoted(author="the agent", text="\n".join((*steps, result.text[-MAX_EACH:]))))
    return context.material("the conversation so far", said)


def drop_guests_words(tx: Transaction, session: Session, turn: Turn) -> None:
    """Give a session that a guest once joined a new conversation, from this turn on."""
    if session.resume:
        turn.context += of(tx, session)
        place = Place(session.bot, session.chat, turn.thread)
        posts.say(tx, place, tx.i18n(place).markdown("guest.separated"))
    session.guest, session.resume, session.is_fork = None, None, False
