"""The gateway's part when a conversation goes into the sandbox, by a move or by a fork."""

from msgspec.structs import replace

from bot.base.codec import decode
from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from bot.sessions import isolation, recap
from storage.tables import Session


def is_arriving(session: Session, spec: WorkspaceSpec) -> bool:
    """Whether the host must bring the conversation from elsewhere, which it may fail to do."""
    return bool(spec.moved_to or (spec.sandbox and (spec.moves_from or session.is_fork)))


def recap_for(tx: Transaction, session: Session, spec: WorkspaceSpec) -> str:
    """What the agent starts from, should its host be unable to bring the conversation."""
    if not (session.resume and is_arriving(session, spec)):
        return ""
    original = tx.db.get(Session, spec.fork_of) if session.is_fork and spec.fork_of else None
    return recap.of(tx, original or session)


def complete(session: Session) -> None:
    """Note that a session has moved, so that nothing more is fetched from outside for it."""
    if session.checkout and (spec := decode(session.checkout, WorkspaceSpec)).moves_from:
        isolation.store(session, replace(spec, moves_from=None))
