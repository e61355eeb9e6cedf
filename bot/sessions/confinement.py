"""Which sessions run in the sandbox.

A session is confined just before the first turn that requires it, once its host has shown that it
can make a sandbox. So a refused turn leaves the session as it was. A confined session stays
confined, since its checkout may hold hooks and settings that an agent wrote.
"""

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.core.transaction import Transaction
from bot.link.messages import Sandbox, WorkspaceSpec
from bot.sessions import isolation
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import AskerKind, Origin

_TRIGGERS = (
    *(AskerKind.TOKEN, AskerKind.WEBHOOK, AskerKind.WATCH),
    *(AskerKind.SCHEDULE, AskerKind.PLUGIN),
)
_AUTOMATIC = Origin.SCHEDULE, Origin.BOT, Origin.FORGE


def involves_others(turn: Turn) -> bool:
    """Whether a turn is anything but an owner's own, in a place where only owners can speak."""
    is_triggered = turn.asker_kind in _TRIGGERS or turn.origin in _AUTOMATIC
    return turn.is_shared or is_triggered or turn.role != str(Role.OWNER)


def is_required(tx: Transaction, session: Session, *, for_others: bool) -> bool:
    """Whether a session must be confined, for an owner alone or else `for_others`."""
    agent = tx.config.agents.get(session.agent)
    for_others = for_others or is_on_others_branch(session)
    return bool(session.sandbox or (agent and agent.is_confined(for_others=for_others)))


def is_on_others_branch(session: Session) -> bool:
    return bool(session.checkout and decode(session.checkout, WorkspaceSpec).is_foreign)


def confine_others_branch(tx: Transaction, session: Session) -> None:
    """Confine a session on someone else's branch at once, since any request may check that out."""
    if is_on_others_branch(session) and is_required(tx, session, for_others=True):
        confine(tx, session)


def is_due(tx: Transaction, session: Session, turn: Turn) -> bool:
    """Whether a session must be confined before it takes this turn. A parked turn has begun."""
    if session.sandbox or turn.started_at:
        return False
    return is_required(tx, session, for_others=involves_others(turn))


def keeps_out(tx: Transaction, session: Session, turn: Turn, person: str, role: Role) -> bool:
    """Whether a turn runs unconfined only because no such person could speak when it began."""
    is_other = role < Role.OWNER and person != turn.asker
    return is_other and not session.sandbox and is_required(tx, session, for_others=True)


def workspace_once_confined(tx: Transaction, session: Session) -> WorkspaceSpec:
    assert session.checkout
    spec = decode(session.checkout, WorkspaceSpec)
    if not spec.sandbox:
        has_run = bool(turns.last_started(tx.db, session.id, limit=1))
        # An adopted session, or a fork, has a past before its first turn.
        if has_run or spec.start or session.resume or spec.fork_of:
            spec = replace(spec, moves_from="worktree" if spec.worktrees else "folder")
        if has_run and not session.is_fork:
            spec = replace(spec, fork_of=None)  # It has gone its own way since.
        if spec.repository:
            moved_to = spec.moved_to and spec.after_move().repository
            spec = replace(spec, path=spec.repository, repository=None, moved_to=moved_to)
    return replace(spec, sandbox=sandbox_of(tx, session))


def confine(tx: Transaction, session: Session) -> None:
    """Confine a session now, or bring its sandbox up to date with bot.yaml."""
    if session.checkout:
        isolation.store(session, workspace_once_confined(tx, session))
    else:
        session.sandbox = encode(sandbox_of(tx, session))


def refresh(tx: Transaction, session: Session) -> None:
    """Give a confined session the mounts, the network and the limits of today's bot.yaml."""
    if session.sandbox and session.sandbox != encode(sandbox_of(tx, session)):
        confine(tx, session)


def sandbox_of(tx: Transaction, session: Session) -> Sandbox:
    """A session's sandbox. If its agent has left bot.yaml, that is the one that it last had."""
    if session.sandbox and session.agent not in tx.config.agents:
        return decode(session.sandbox, Sandbox)
    return tx.config.sandbox_for(tx.config.agents[session.agent])
