"""What a message does to the turn that is running: wait for it, steer it, or interrupt it."""

from bot.base.roles import Role
from bot.config.bots import WhenBusy
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import (
    card,
    confinement,
    hooks,
    host_commands,
    queue,
    session_config,
    talk,
    turn_grants,
)
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

_INTERRUPTED = "\nYour previous turn was interrupted so that you would read this message."


def on_arrival(tx: Transaction, turn: Turn, policy: WhenBusy) -> None:
    if turn.state != "queued" or not (running := _ahead_of(tx, turn)):
        return
    host_commands.send(tx, running, link.Hurry(running.id))
    if turn.role == str(Role.GUEST) or turn.origin is not Origin.MESSAGE:
        return
    if policy == "steer" and not _would_overtake(tx, turn):
        _steer(tx, running, turn)
    elif policy == "interrupt":
        _interrupt(tx, running, turn, turn.asker)


def send_now(tx: Transaction, turn: Turn, by: str) -> None:
    """Steer where that can be done, and otherwise interrupt and go first."""
    if turn.state not in turns.UNSTARTED:
        return
    running = _ahead_of(tx, turn)
    if running and _steer(tx, running, turn):
        return
    queue.move_to_front(tx, turn)
    if running:
        _interrupt(tx, running, turn, by)
    queue.wait_or_start(tx, turn)


def was_interrupted(tx: Transaction, turn: Turn) -> bool:
    """Whether a turn was stopped only to let a message go first."""
    line = turns.unfinished(tx.db, turn.session_id)
    latest = turns.last_started(tx.db, turn.session_id, limit=5)
    after = latest[latest.index(turn) + 1 :] if turn in latest else []
    return turn.state == "stopped" and any(_INTERRUPTED in turn.context for turn in (*after, *line))


def _ahead_of(tx: Transaction, turn: Turn) -> Turn | None:
    first = turns.unfinished(tx.db, turn.session_id)[:1]
    return first[0] if first and first[0].state in turns.ACTIVE and first[0] is not turn else None


def _would_overtake(tx: Transaction, turn: Turn) -> bool:
    """Whether an earlier message still waits, so that the agent must not get this one first."""
    return any(
        other.seq < turn.seq and other.origin is Origin.MESSAGE and other.role != str(Role.GUEST)
        for other in turns.unfinished(tx.db, turn.session_id)
        if other.state in turns.UNSTARTED
    )


def _steer(tx: Transaction, running: Turn, turn: Turn) -> bool:
    """Steer the running turn. The message is marked first, so no crash can run it twice."""
    session = tx.db.get_one(Session, turn.session_id)
    agent = session_config.agent_of(tx.config, session)
    # It would run with the other turn's rights, and files and commands only reach a new turn.
    is_plain = turn.origin is Origin.MESSAGE and not turn.has_files
    has_same_rights = str(Role.GUEST) not in (turn.role, running.role)
    mode = running.mode or "read"  # `/mode` may have tightened the session's since.
    has_same_rights &= turn.is_planning == running.is_planning
    has_same_rights &= session_config.strictest(mode, session_config.mode_for(tx, turn)) == mode
    has_same_rights &= not session_config.allowance_of(tx, running).rules
    has_same_rights &= not confinement.is_due(tx, session, turn)
    host = host_commands.host_of(tx, running)
    is_alive = running.boot == host.boot and not (host.is_away or running.stopped_by)
    if not (agent and agent.traits.steers and is_plain and has_same_rights and is_alive):
        return False
    if talk.needs_fetching(said := talk.unheard(tx, turn)):
        return False
    holders = tx.registry.listeners(hooks.HOLDS_STEERING) if turn.state == "queued" else ()
    if any(holds(tx, turn) for holds in holders):
        return False
    if not turns.move(tx.db, turn, "merged", merged_into=running.id):
        return False
    talk.tell(tx, turn, said)
    card.draw(tx, turn)
    turn_grants.on_steered(tx, running, turn.asker)
    host_commands.send(tx, running, host_commands.steers(tx, running)[turn.id])
    return True


def _interrupt(tx: Transaction, running: Turn, turn: Turn, by: str) -> None:
    if not running.stopped_by:
        turn.context += _INTERRUPTED
        queue.stop(tx, running, by)
