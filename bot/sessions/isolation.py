"""Whether a session works in a checkout of its own, or in the workspace's folder.

Where bot.yaml leaves that open it is decided once, before the session's first turn. Only the host
can see whether the folder is a repository, so the queue asks it where that matters.
"""

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.core import access
from bot.core.member_lists import lookup_for
from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from bot.sessions import session_config
from storage import isolation, turns
from storage.slots import QueueEntry
from storage.tables import Session


def store(session: Session, spec: WorkspaceSpec) -> None:
    session.checkout, session.is_exclusive = encode(spec), spec.exclusive
    session.sandbox = encode(spec.sandbox) if spec.sandbox else None
    session.folder = f"{session.host}:{spec.path}" if spec.has_own_checkout is False else None


def undecided(session: Session) -> WorkspaceSpec | None:
    """The session's workspace, if it is still undecided whether the session gets a checkout."""
    if session.folder or not session.checkout:
        return None
    spec = decode(session.checkout, WorkspaceSpec)
    return spec if spec.has_own_checkout is None else None


def decide(session: Session, spec: WorkspaceSpec, *, has_own: bool) -> None:
    decided = replace(spec, has_clone=has_own) if spec.sandbox else replace(spec, worktrees=has_own)
    store(session, decided)


def wants_checkout(tx: Transaction, entry: QueueEntry) -> bool:
    """Whether a session's first turn calls for a checkout: a question needs a fresh one."""
    is_question = session_config.mode_for(tx, turns.numbered(tx.db, entry.seq)) == "read"
    return is_question or is_shared(tx, entry.bot)


def is_shared(tx: Transaction, bot: str) -> bool:
    """Whether more than one person can use this bot."""
    if not (config := tx.config.all_bots.get(bot)):
        return False
    if any(found and found[0] != "email" for found in map(lookup_for, config.members)):
        return True
    people = {*config.owners, *config.members, *isolation.grantees(tx.db, bot, tx.now)}
    return len(people) > 1 or isolation.has_open_chat(tx.db, bot)


def is_open_to_others(tx: Transaction, bot: str) -> bool:
    """Whether anyone but an owner can use this bot."""
    if not (config := tx.config.all_bots.get(bot)):
        return False
    owners = access.owners(tx, bot)
    return bool(
        {*config.members}.difference(owners)
        or isolation.grantees(tx.db, bot, tx.now).difference(owners)
        or isolation.has_open_chat(tx.db, bot)
    )
