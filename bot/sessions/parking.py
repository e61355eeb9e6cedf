"""Parks a turn that nobody watches while it waits for a person, so it holds no slot or folder.

The host keeps the turn's agent for as long as it keeps an idle one. The turn goes on with another
`Start` either way, so nothing here depends on whether that agent, or its host, is still there.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from bot.base import time_labels
from bot.base.codec import encode
from bot.base.translations import Markdown, Translator
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import budgets, card, host_commands, queue, steps
from bot.sessions.excerpts import excerpt
from storage import turns
from storage.tables import Approval, Turn
from storage.tables.askers import AskerKind, Origin

_UNWATCHED = AskerKind.SCHEDULE, AskerKind.WEBHOOK, AskerKind.WATCH
"""The kinds of source whose turns are parked. Whoever calls the API or starts a flow is waiting."""


def applies(turn: Turn, approval: Approval) -> bool:
    is_their_step = turn.origin in (Origin.SCHEDULE, Origin.WEBHOOK)
    return bool(approval.digest) and (turn.source_kind in _UNWATCHED or is_their_step)


def park(tx: Transaction, turn: Turn, approval: Approval) -> None:
    """Park a turn for a request. One that is parked already keeps its deadline."""
    if turn.state == "running":
        turn.parked_at = tx.now
        for heard in turns.approvals(tx.db, turn.id):
            heard.is_held = False
    approval.is_held = True
    if turns.move(tx.db, turn, "parked", parked_until=tx.now + tx.config.approvals.park_for):
        host_commands.send(tx, turn, link.Park(turn.id))
        queue.reconsider(tx)


def unpark(tx: Transaction, turn: Turn) -> None:
    """Put a turn whose requests are all decided first in its line, or end it at its deadline."""
    if any(approval.verdict == "expired" for approval in turns.approvals(tx.db, turn.id)):
        queue.end_parked(tx, turn)
    elif turns.move(tx.db, turn, "resuming", parked_until=None):
        queue.move_to_front(tx, turn)
        queue.wait_or_start(tx, turn)


def describe(tx: Transaction, line: Iterable[Turn], i18n: Translator) -> list[Markdown]:
    """A line of text for each of these turns that is parked."""
    return [
        i18n.markdown(
            "parking.status",
            at=time_labels.minute(tx.config.local(turn.parked_until), i18n),
            what=excerpt(turn, i18n),
        )
        for turn in line
        if turn.parked_until
    ]


def outlives(turn: Turn, finished: link.Finished) -> bool:
    """Whether only the agent has ended. A host may go down before it hears of the parking."""
    return finished.is_parked or (turn.state in turns.PARKED and finished.outcome == "interrupted")


def note_agent_ended(tx: Transaction, turn: Turn, finished: link.Finished) -> None:
    """Keep what a parked turn's agent has done and spent. A repeated report counts once."""
    if finished.at <= (turn.agent_ended_at or 0):
        return
    steps.keep(tx, turn, finished.steps)
    totals = budgets.totals_with(turn, budgets.priced(tx, finished.result))
    turn.sqlmodel_update({"agent_ended_at": finished.at, **totals})
    so_far = link.Result(changes=finished.result.changes, checkout=finished.result.checkout)
    if turn.state in turns.STARTED:
        turn.result = encode(so_far)
    elif turn.state == "stopped":  # That was settled without waiting for this report.
        turn.result = encode(replace(so_far, **totals))
        card.draw(tx, turn)
