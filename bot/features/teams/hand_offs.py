"""The tool with which a member passes the work to another.

The other's turn is stored at the call, so that the agent hears of any refusal. It holds its place
as `preparing` until the caller's turn has ended.
"""

from bot.base.translations import one_line
from bot.core import posts
from bot.core.jobs import Job, schedule
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.teams import delegation
from bot.link.messages import Stop
from bot.router import admission
from bot.sessions import card, hooks, host_commands, queue
from connectors.card import Card, Quote
from storage import teams, turns
from storage.tables import Session
from storage.tables.askers import Origin
from storage.tables.teams import HandOff

MAX_SHOWN = 1000

_FROM = "\nThe message above is from the agent {name}, which has handed the work to you."
_BRANCH = " It works in a checkout of its own; what it has committed is on the branch {branch}."


@gateway_tool("hand_off", posts=True, offered=delegation.is_on_team)
def hand_off(use: ToolUse, agent: str, text: delegation.Text) -> str:
    """End your turn, and have another agent of your team carry on. Call it last.

    `text` is all that you ask of it. Its answer goes to the chat, not back to you. If you work in
    a git worktree, commit first: the other has its own.
    """
    tx, name = use.tx, use.session.seat
    link, call = delegation.extend(use, agent)
    if call.seat == name:
        raise Refusal("hand_off_to_self")
    if teams.handed_on_by(tx.db, use.turn.id):
        raise Refusal("handed_off_already")
    title = one_line(call.i18n.plain("team.handed", name=name, other=call.seat))
    shown = one_line(tx.config.mask.text(text), MAX_SHOWN) if len(text) > MAX_SHOWN else text
    key = f"{card.key_of(use.turn.id)}-handed"  # By this, a guest's is known in the chat's history.
    posts.show(tx, use.place, key, Card(quote=Quote(title=title, body=shown)))
    turn = admission.draft(call, text, Origin.HAND_OFF)
    turn.state, turn.context = "preparing", _FROM.format(name=name) + _whereabouts(use.session)
    link.bind(turn)
    admission.submit(call, turn)
    tx.db.add(HandOff(turn_id=turn.id, parent=use.turn.id))
    use.turn.needs_no_answer = True
    schedule(
        tx, WrapUp(use.turn.id), card.requester_of(tx, use.turn), delay=tx.config.teams.wrap_up
    )
    return (
        f"Handed to {call.seat}, which starts when your turn ends. End it now; use no more tools."
    )


def _whereabouts(session: Session) -> str:
    branch = delegation.own_branch(session)
    return _BRANCH.format(branch=branch) if branch else ""


class WrapUp(Job, frozen=True, tag="wrap_up"):
    """Ends the turn of an agent that goes on after its hand-off."""

    turn: str

    def end(self, tx: Transaction) -> None:
        if (turn := turns.get(tx.db, self.turn)) and turn.state in turns.ACTIVE:
            host_commands.send(tx, turn, Stop(turn.id))
            # Again, in case its host was not there to hear.
            schedule(tx, self, card.requester_of(tx, turn), delay=tx.config.teams.wrap_up)


def release(tx: Transaction, ended: hooks.Ended) -> None:
    """Queue the turn that an ended turn handed off, or stop it if that turn was stopped."""
    caller = ended.turn
    if not (caller.needs_no_answer and (turn := teams.handed_on_by(tx.db, caller.id))):
        return
    if caller.stopped_by is not None:
        queue.stop(tx, turn, caller.stopped_by)
    elif turns.move(tx.db, turn, "queued"):
        queue.wait_or_start(tx, turn)
