"""Moves a session to another host. One that has begun moves only when a person says so."""

from msgspec.structs import replace

from bot.core import posts
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import choices, hooks, host_commands, lifecycle, placement, queue
from connectors.card import MAX_BUTTONS, Button, Card, Status
from connectors.model import Person
from storage import turns
from storage.tables import Session

_MOVED = (
    "\nThis session has moved to another machine. You have none of its earlier conversation, "
    "and changes that were not pushed are not here."
)


def targets(tx: Transaction, session: Session, person: str) -> list[str]:
    fit = placement.fitting(tx, session.agent, _workspace_of(session), person)
    return [name for name in fit if name != session.host and not tx.hosts[name].is_away]


def offer(tx: Transaction, place: Place, session: Session, among: list[str]) -> Card:
    """Says what a move loses, with a button for each host that could take the session."""
    if not among:
        raise Refusal("nowhere_to_move", agent=session.agent)
    i18n = tx.i18n(place)
    return Card(
        status=Status(label=i18n.plain("hosts.move_title"), tone="attention"),
        text=i18n.markdown("hosts.move_loses", host=session.host),
        buttons=tuple(
            Button(
                label=i18n.plain("button.move_to", host=name),
                action=f"rehome:{session.id}:{session.host}:{name}",
            )
            for name in among[:MAX_BUTTONS]
        ),
    )


def move(tx: Transaction, session: Session, to: str, by: str | None) -> None:
    """Move a session. The old host loses its say, and is told to stop when it can be reached."""
    place, old = Place.of(session), session.host
    hooks.SESSION_MOVING.send(tx, session)
    line = turns.unfinished(tx.db, session.id)
    running = [turn for turn in line if turn.state in turns.STARTED]
    stranded = [turn for turn in line if turn.state not in turns.STARTED and turn.has_files]
    waiting = [turn for turn in line if turn.state not in turns.STARTED and not turn.has_files]
    for turn in running:
        host_commands.send(tx, turn, link.Stop(turn.id))
    host_commands.release(tx, session)
    if session.resume and waiting:
        waiting[0].context += _MOVED
    # Before any turn ends, since that may start the next.
    session.host, session.resume, session.is_fork = to, None, False
    if session.workspace and (spec := lifecycle.checkout_of(session)):
        # The folder there may be a repository where this one was none, or the other way round.
        now = choices.as_configured(tx.config, session.workspace, spec)
        worktrees = None if now and now.worktrees is None else spec.worktrees
        spec = replace(spec, worktrees=worktrees, has_clone=None)
        lifecycle.set_workspace(session, session.workspace, spec)
    for turn in stranded:
        queue.fail(tx, turn, link.Failure("files_left_behind", old))
    for turn in running:
        queue.cut_short(tx, turn, link.Result())
    i18n, names = tx.i18n(place), {"old": old, "new": to}
    told = (
        i18n.note("hosts.moved_by", who=Person(id=by), **names)
        if by
        else i18n.note("hosts.moved", **names)
    )
    posts.say(tx, place, told)
    tx.audit(place, by or "", "move session", f"{session.id} {old} {to}")
    for turn in turns.unfinished(tx.db, session.id):
        queue.wait_or_start(tx, turn)


def empty(tx: Transaction, host: str) -> None:
    """Move each session of a draining host that has a turn to run, and none running."""
    for turn in turns.unfinished_on(tx.db, host):
        session = tx.db.get_one(Session, turn.session_id)
        is_next = turn.state == "queued" and turns.unfinished(tx.db, session.id)[0] is turn
        if is_next and session.host == host and targets(tx, session, turn.asker):
            to = placement.choose(tx, session.agent, _workspace_of(session), person=turn.asker)
            move(tx, session, to, None)


def _workspace_of(session: Session) -> str | None:
    """The name by which hosts know the session's workspace."""
    spec = lifecycle.checkout_of(session)
    return spec.name if spec else None
