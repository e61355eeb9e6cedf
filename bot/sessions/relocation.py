"""The gateway's part when a workspace gets another path. Only a host can tell if it has moved."""

from pathlib import Path

from msgspec.structs import replace

from bot.base.codec import decode
from bot.core.transaction import Transaction
from bot.link.messages import LOCAL, WorkspaceSpec
from bot.sessions import isolation
from storage import sessions
from storage.tables import Session


def propose(tx: Transaction, workspace: str, old: Path, new: Path) -> None:
    """Tell a workspace's sessions of its new path. An adopted one may work in a folder below it."""
    for session in sessions.in_workspace(tx.db, workspace, host=LOCAL):
        spec = decode(session.checkout or b"", WorkspaceSpec)
        if not spec.root and (latest := Path(spec.moved_to or spec.path)).is_relative_to(old):
            there = str(new / latest.relative_to(old))
            isolation.store(session, replace(spec, moved_to=None if there == spec.path else there))


def complete(session: Session, folder: str) -> None:
    """Note that a session has gone on in the new folder."""
    if session.checkout and (spec := decode(session.checkout, WorkspaceSpec)).moved_to == folder:
        isolation.store(session, spec.after_move())
