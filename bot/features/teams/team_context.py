"""What a member is told beside its prompt: its team, and what was said since its last turn."""

from collections.abc import Iterator

from msgspec import Struct

from bot.base.codec import decode, encode
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import Result
from bot.router import seats
from bot.sessions import context
from connectors.model import Quoted
from storage import teams, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.teams import TeamContext

MAX_TURNS = 30

_ROSTER = (
    "You are {name}, one of a team of agents in this chat. The others are: {others}. Each has a "
    "conversation of its own. Writing a name in your answer reaches nobody: to pass work on, call "
    "the tool hand_off, or dispatch for a subtask whose result you want back."
)


class Heard(Struct, frozen=True):
    """Which turns a member has been told of. Turns end in any order, so one number won't do."""

    up_to: int = 0
    but: tuple[int, ...] = ()
    """The turns up to `up_to` that had not ended."""


def briefing(tx: Transaction, session: Session) -> str:
    team = session.seat and seats.of(tx, Place.of(session))
    if not team:
        return ""
    others = ", ".join(sorted(member for member in team.members if member != session.seat))
    return f"{_ROSTER.format(name=session.seat, others=others)}\n\n{team.brief}".strip()


def catch_up(tx: Transaction, turn: Turn, session: Session) -> str:
    """What the team said since the member's last done turn. A failed turn hears it again."""
    if not session.seat or turn.origin in (Origin.COMMAND, Origin.AGENT):
        return ""
    stored = teams.last_heard(tx.db, session.id)
    heard = decode(stored, Heard) if stored else Heard()
    news = teams.said_beside(tx.db, session, after=heard.up_to, also=heard.but, limit=MAX_TURNS)
    if not tx.db.get(TeamContext, turn.id):
        open_ended = tuple(turn.seq for turn, _ in news if turn.state in turns.UNFINISHED)
        up_to = max((heard.up_to, *(turn.seq for turn, _ in news)))
        tx.db.add(TeamContext(turn_id=turn.id, heard=encode(Heard(up_to, open_ended))))
    said = [line for turn, speaker in news for line in _lines(tx, turn, speaker, session)]
    return context.material("what was said to and by your team since your last turn", said)


def _lines(tx: Transaction, turn: Turn, speaker: Session, listener: Session) -> Iterator[Quoted]:
    if turn.is_quiet or not (turn.started_at or turn.state == "merged"):
        return
    name = speaker.seat or speaker.agent
    if turn.prompt and not (turn.message and teams.was_asked(tx.db, listener.id, turn.message)):
        yield Quoted(author=f"{_asker(tx, turn, speaker.bot)}, to {name}", text=turn.prompt)
    if turn.result:
        ending = "" if turn.state == "done" else f" ({turn.state})"
        yield Quoted(author=f"the agent {name}{ending}", text=decode(turn.result, Result).text)


def _asker(tx: Transaction, turn: Turn, bot: str) -> str:
    return "an agent" if turn.depth else tx.name_of(bot, turn.asker)
