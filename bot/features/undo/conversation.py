"""Rewinds an agent's conversation, or else tells the agent what was undone.

A rewound conversation goes on in a copy that ends where the turn began. The original stays, so a
redo only has to name it again.
"""

import json

from msgspec import Struct

from bot.base.codec import decode, encode
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import context, host_commands, session_config
from storage import turns, undos
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.undos import Undo

LOOK_BACK = 50

_UNDONE = "A person has undone {which}. Do not do that work again unless you are asked to."
_EARLIER = "your earlier turn for the request that began {request}"
_REDONE = "A person has taken back their undo, so the work of that earlier turn applies again."
_REWOUND = "A person has undone a turn, which is no longer in this conversation."
_RESTORED = " These files are back as they were before it: {names}."
_REAPPLIED = " These files are again as that turn left them: {names}."
_LEFT = " These files were left as they are: {names}."
_HISTORY = " Commits, pushes and checkouts of branches were not taken back."


class _Resume(Struct, frozen=True):
    token: str | None
    mark: str | None


class _Rewind(Struct, frozen=True):
    since: _Resume
    to: _Resume


def rewind(tx: Transaction, session: Session, turn: Turn, undo: Undo) -> bool:
    """Take a turn out of the conversation, if it is the last one there and the agent can."""
    agent, kept = session_config.agent_of(tx.config, session), _kept(tx, session)
    if not (agent and agent.traits.rewinds and kept and kept[-1] is turn):
        return False
    now, end = _resume_of(session), _position(turn)
    if not end or now not in (_Resume(end.token, None), _Resume(end.token, end.mark)):
        return False
    if len(kept) == 1 and end.follows is None:
        to = _Resume(None, None)
    elif len(kept) > 1 and (start := _position(kept[-2])) and start.token == end.follows:
        if session.sandbox and not end.is_confined and start.token != end.token:
            return False  # Only the later of the two conversations came into the sandbox.
        to = _Resume(start.token, start.mark)
    else:
        return False
    if to.token and (end.is_final or not to.mark):
        return False
    undo.rewind = encode(_Rewind(now, to))
    _set(tx, session, to)
    return True


def wind_forward(tx: Transaction, session: Session, undo: Undo) -> bool:
    """Put a turn back in the conversation, if nothing has been said since it was taken out."""
    done = decode(undo.rewind, _Rewind) if undo.rewind else None
    last = turns.last_started(tx.db, session.id, limit=1)
    if not done or done.to != _resume_of(session) or (last[0].started_at or 0) > undo.at:
        return False
    undo.rewind = None
    _set(tx, session, done.since)
    return True


def note_for(
    tx: Transaction, turn: Turn, reverted: link.Reverted, *, is_redo: bool, has_followed: bool
) -> str:
    """What the agent must be told. `has_followed` says that its conversation has moved too."""
    left = (*reverted.left_alone.values(), reverted.uncovered)
    names = [name for some in left for name in some.first]
    rest = _LEFT.format(names=_quoted(names, sum(some.count for some in left))) if names else ""
    history = (
        reverted.commits.count,
        reverted.pushes.count,
        reverted.branch,
        reverted.has_moved_head,
    )
    rest += _HISTORY if any(history) else ""
    if has_followed and is_redo:
        return f"\n\n{_REDONE}{rest}" if rest else ""
    if has_followed:
        # A thread's earlier messages come only once, and the next request may well be about them.
        return (f"\n\n{_REWOUND}{rest}" if rest else "") + context.material_in(turn.context)
    is_last = turns.last_started(tx.db, turn.session_id, limit=1) == [turn]
    which = (
        "your last turn" if is_last else _EARLIER.format(request=_quoted([turn.prompt[:200]], 1))
    )
    lead, files = (_REDONE, _REAPPLIED) if is_redo else (_UNDONE.format(which=which), _RESTORED)
    if (restored := reverted.restored).count:
        lead += files.format(names=_quoted([*restored.first], restored.count))
    return f"\n\n{lead}{rest}"


def news(tx: Transaction, turn: Turn, session: Session) -> str:
    """The notes of the undos that the conversation has not heard of."""
    rows = [row for row in undos.of_session(tx.db, session.id) if row.note]
    if not rows or turn.origin is Origin.COMMAND:
        return ""
    heard = (
        earlier.started_at or 0
        for earlier in _kept(tx, session)
        if earlier is not turn and earlier.state != "failed"
        if earlier.origin is not Origin.COMMAND
    )
    since = max(heard, default=0)
    return "".join(row.note for row in rows if row.at > since)


def _kept(tx: Transaction, session: Session) -> list[Turn]:
    """The latest turns that are part of the conversation, in the order in which they ran."""
    gone = {row.turn_id for row in undos.of_session(tx.db, session.id) if row.rewind}
    latest = turns.last_started(tx.db, session.id, limit=LOOK_BACK + len(gone))
    return [turn for turn in latest if turn.id not in gone]


def _position(turn: Turn) -> link.Position | None:
    return decode(turn.result, link.Result).position if turn.result else None


def _resume_of(session: Session) -> _Resume:
    return _Resume(session.resume, session.resume_at if session.resume else None)


def _set(tx: Transaction, session: Session, resume: _Resume) -> None:
    session.resume, session.resume_at = resume.token, resume.mark
    host_commands.release(tx, session)


def _quoted(names: list[str], count: int) -> str:
    more = f" and {count - len(names)} more" if count > len(names) else ""
    return json.dumps(names, ensure_ascii=False).replace("@", r"\u0040") + more
