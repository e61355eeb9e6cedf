"""What a message does to the turn that is running: wait for it, steer it, or interrupt it."""

from bot.base.roles import Role
from bot.config.bots import WhenBusy
from bot.core.transaction import Work
from bot.link import messages as link
from bot.sessions import card, host_commands, queue
from storage import turns
from storage.tables import Session, Turn

_INTERRUPTED = "\nYour previous turn was interrupted so that you would read this message."


def on_arrival(work: Work, turn: Turn, policy: WhenBusy) -> None:
    if turn.state != "queued" or not (running := _ahead_of(work, turn)):
        return
    host_commands.send(work, running, link.Hurry(running.id))
    if turn.role == str(Role.GUEST) or turn.origin != "message":
        return
    if policy == "steer" and not _would_overtake(work, turn):
        _steer(work, running, turn)
    elif policy == "interrupt":
        _interrupt(work, running, turn, turn.asker)


def send_now(work: Work, turn: Turn, by: str) -> None:
    """Steer where that can be done, and otherwise interrupt and go first."""
    if turn.state not in turns.UNSTARTED:
        return
    running = _ahead_of(work, turn)
    if running and _steer(work, running, turn):
        return
    queue.move_to_front(work, turn)
    if running:
        _interrupt(work, running, turn, by)
    queue.wait_or_start(work, turn)


def was_interrupted(work: Work, turn: Turn) -> bool:
    """Whether it was stopped to let a message go first, and not for good."""
    line = turns.unfinished(work.db, turn.session_id)
    latest = turns.last_started(work.db, turn.session_id, limit=5)
    after = latest[latest.index(turn) + 1 :] if turn in latest else []
    return turn.state == "stopped" and any(_INTERRUPTED in each.context for each in (*after, *line))


def _ahead_of(work: Work, turn: Turn) -> Turn | None:
    first = turns.unfinished(work.db, turn.session_id)[:1]
    return first[0] if first and first[0].state in turns.ACTIVE and first[0] is not turn else None


def _would_overtake(work: Work, turn: Turn) -> bool:
    """An earlier message still waits, and the agent must not hear this one first."""
    return any(
        each.seq < turn.seq and each.origin == "message" and each.role != str(Role.GUEST)
        for each in turns.unfinished(work.db, turn.session_id)
        if each.state in turns.UNSTARTED
    )


def _steer(work: Work, running: Turn, turn: Turn) -> bool:
    """The message is marked as taken first, so that no crash can make it run twice."""
    agent = host_commands.agent_of(work.config, work.db.get_one(Session, turn.session_id))
    # It would run with the other turn's rights, and files and commands only reach a new turn.
    is_plain = turn.origin == "message" and not turn.has_files
    has_same_rights = str(Role.GUEST) not in (turn.role, running.role)
    mode = running.mode or "read"  # `/mode` may have tightened the session's since.
    has_same_rights &= host_commands.strictest(mode, host_commands.mode_for(work, turn)) == mode
    host = host_commands.host_of(work, running)
    is_alive = running.boot == host.boot and not (host.is_away or running.stopped_by)
    if not (agent and agent.traits.steers and is_plain and has_same_rights and is_alive):
        return False
    if not turns.move(work.db, turn, "merged", merged_into=running.id):
        return False
    card.draw(work, turn)
    host_commands.send(work, running, host_commands.steer(turn))
    return True


def _interrupt(work: Work, running: Turn, turn: Turn, by: str) -> None:
    if not running.stopped_by:
        turn.context += _INTERRUPTED
        queue.stop(work, running, by)
