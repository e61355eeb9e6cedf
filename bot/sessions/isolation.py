"""Whether a session works in a checkout of its own, or in the workspace's folder.

Where bot.yaml leaves that open it is decided once, before the session's first turn. Only the host
can see whether the folder is a repository, so the queue asks it where that matters.
"""

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from bot.sessions import audience, session_config
from storage import marks, turns
from storage.slots import QueueEntry
from storage.tables import Session


def store(session: Session, spec: WorkspaceSpec) -> None:
    session.checkout, session.is_exclusive = encode(spec), spec.exclusive
    session.sandbox = encode(spec.sandbox) if spec.sandbox else None
    path = spec.moved_to or spec.path
    session.folder = f"{session.host}:{path}" if spec.has_own_checkout is False else None


def undecided(session: Session) -> WorkspaceSpec | None:
    """The session's workspace, if it is still undecided whether the session gets a checkout."""
    if session.folder or not session.checkout:
        return None
    spec = decode(session.checkout, WorkspaceSpec)
    return spec if spec.has_own_checkout is None else None


def decide(session: Session, spec: WorkspaceSpec, *, has_own: bool) -> None:
    decided = replace(spec, has_clone=has_own) if spec.sandbox else replace(spec, worktrees=has_own)
    store(session, decided)


def take_answer(tx: Transaction, session: Session, spec: WorkspaceSpec, *, has_own: bool) -> None:
    """Decide as the host has said. With a sandbox, it has also shown that it can make one."""
    decide(session, spec, has_own=has_own)
    if spec.sandbox:
        marks.put(tx.db, marks.CONFINED, 1)


def wants_checkout(tx: Transaction, entry: QueueEntry) -> bool:
    """Whether a session's first turn calls for a checkout: a question needs a fresh one."""
    is_question = session_config.mode_for(tx, turns.numbered(tx.db, entry.seq)) == "read"
    return is_question or audience.has_several_people(tx, entry.bot)
