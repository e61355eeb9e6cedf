"""Queries on sessions."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, bindparam, exists
from sqlalchemy.orm import aliased
from sqlmodel import Session as Db
from sqlmodel import col, func, select

from storage import turns
from storage.prepared import ByKey, Lookup
from storage.tables import Session, Turn

MIXED = ""
"""As `Session.guest`: a members' session that a guest spoke in before schema 0013."""
SEARCHED_TEXT = 1000

_OPEN_FIRST = (col(Session.state) == "open").desc(), col(Session.created_at).desc()


_BY_ID = ByKey(Session)
_IN_CHAT = Session.bot == bindparam("bot"), Session.chat == bindparam("chat")
_NO_THREAD, _IN_THREAD = col(Session.thread).is_(None), Session.thread == bindparam("thread")
_WHOSE = func.coalesce(Session.guest, "")


def _latest(*conditions: object) -> Lookup[Session]:
    return Lookup(Session, *_IN_CHAT, *conditions, order=_OPEN_FIRST, first=True)


_OF_CHAT, _OF_THREAD = _latest(_NO_THREAD), _latest(_IN_THREAD)
_OWN_OF_CHAT = _latest(_NO_THREAD, bindparam("guest") == _WHOSE)
_OWN_OF_THREAD = _latest(_IN_THREAD, bindparam("guest") == _WHOSE)


def belongs_to(guest: str | None) -> ColumnElement[bool]:
    """The sessions of one guest, or with None those of the members."""
    return _WHOSE.is_not_distinct_from(guest or "")


def of(db: Db, turn: Turn) -> Session:
    session = _BY_ID.get(db, turn.session_id)
    assert session
    return session


def latest_at(db: Db, bot: str, chat: str, thread: str | None) -> Session | None:
    """Anyone's open session in a chat or thread, or else the one that began last."""
    return (_OF_CHAT if thread is None else _OF_THREAD).first(db, bot=bot, chat=chat, thread=thread)


def latest_own(
    db: Db, bot: str, chat: str, thread: str | None, *, guest: str | None
) -> Session | None:
    """As `latest_at`, among the sessions of one guest, or with None those of the members."""
    lookup = _OWN_OF_CHAT if thread is None else _OWN_OF_THREAD
    return lookup.first(db, bot=bot, chat=chat, thread=thread, guest=guest or "")


def latest_in_seat(
    db: Db, bot: str, chat: str, thread: str | None, seat: str, *, guest: str | None
) -> Session | None:
    """As `latest_own`, for one member of a team."""
    there = select(Session).where(
        Session.bot == bot, Session.chat == chat, Session.thread == thread, belongs_to(guest)
    )
    return db.exec(there.where(Session.seat == seat).order_by(*_OPEN_FIRST).limit(1)).first()


def open_at(db: Db, bot: str, chat: str, thread: str | None) -> list[Session]:
    """Everyone's open sessions in a chat or a thread, oldest first."""
    there = select(Session).where(
        Session.bot == bot, Session.chat == chat, Session.thread == thread
    )
    return list(db.exec(there.where(Session.state == "open").order_by(col(Session.created_at))))


def in_chat(db: Db, bot: str, chat: str, *, limit: int, prefix: str = "") -> list[Session]:
    """The sessions of a chat and its threads, open ones first. `prefix` starts an id."""
    mine = select(Session).where(Session.bot == bot, Session.chat == chat)
    mine = mine.where(col(Session.id).startswith(prefix, autoescape=True))
    return list(db.exec(mine.order_by(*_OPEN_FIRST).limit(limit)))


def by_ids(db: Db, ids: Sequence[str]) -> list[Session]:
    """These sessions, in this order."""
    found = {row.id: row for row in db.exec(select(Session).where(col(Session.id).in_(ids)))}
    return [found[one] for one in ids if one in found]


def asked_in(db: Db, bot: str, person: str, *, limit: int) -> dict[str, tuple[float, str]]:
    """By session, latest first: when a person last asked there, and how their requests began."""
    theirs = select(Turn.session_id, Turn.created_at, func.substr(Turn.prompt, 1, SEARCHED_TEXT))
    theirs = theirs.join(Session).where(Turn.asker == person, Session.bot == bot)
    found: dict[str, tuple[float, list[str]]] = {}
    for session, at, prompt in db.exec(theirs.order_by(col(Turn.seq).desc()).limit(limit)):
        found.setdefault(session, (at, []))[1].append(prompt)
    return {session: (at, " ".join(prompts)) for session, (at, prompts) in found.items()}


def has_written_in(db: Db, bot: str, chat: str, person: str) -> bool:
    """Whether a message of this person's has started a turn in the chat."""
    theirs = select(Turn.id).join(Session).where(Session.bot == bot, Session.chat == chat)
    written = Turn.asker == person, col(Turn.message).is_not(None)
    return db.exec(theirs.where(*written).limit(1)).first() is not None


def halted_turns(db: Db, bot: str) -> list[Turn]:
    """The turns of open sessions that wait for an answer, or were interrupted and left at that."""
    later = aliased(Turn)
    is_last = ~exists().where(col(later.session_id) == Turn.session_id, col(later.seq) > Turn.seq)
    is_left = (col(Turn.state) == "interrupted") & is_last
    halted = select(Turn).where(col(Turn.state).in_(("waiting", "parked")) | is_left)
    found = db.exec(halted.where(turns.of_bot(bot)).order_by(col(Turn.seq).desc()))
    return [turn for turn in found.all() if of(db, turn).state == "open"]


def has_conversation(db: Db, resume: str) -> bool:
    return db.exec(select(Session.id).where(Session.resume == resume).limit(1)).first() is not None


def without_workspace(db: Db, bot: str, chat: str) -> list[Session]:
    mine = select(Session).where(Session.bot == bot, Session.chat == chat, Session.state == "open")
    return list(db.exec(mine.where(col(Session.workspace).is_(None))))


def in_workspace(db: Db, workspace: str, *, host: str) -> Sequence[Session]:
    """A workspace's sessions on one host, with those that are closed and may be resumed."""
    there = Session.workspace == workspace, Session.host == host
    return db.exec(select(Session).where(*there, col(Session.checkout).is_not(None))).all()
