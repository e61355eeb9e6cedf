"""Has the host revert a turn's files, and holds the session's next turn until that is done."""

from typing import Literal

from bot.base.codec import decode
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, Requester, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.undo import conversation, replies
from bot.link import messages as link
from bot.sessions import card, lifecycle, queue, session_config
from bot.sessions.failures import failure_card
from connectors.card import Card
from storage import sessions, turns, undos
from storage.tables import Session, Turn
from storage.tables.undos import Undo

DEADLINE = 900.0


def begin(tx: Transaction, turn: Turn, by: Requester, *, is_redo: bool) -> None:
    session = sessions.of(tx.db, turn)
    if not (spec := lifecycle.checkout_of(session)):
        raise Refusal("no_workspace")
    undo = undos.get(tx.db, turn.id) or Undo(turn_id=turn.id, session_id=session.id)
    undo.is_pending = True
    tx.db.add(undo)
    queue.stop(tx, turn, by.person or "")  # Its jobs and timers.
    request = link.Revert(session.id, spec, turn.id, is_redo)
    schedule(tx, Revert(by.place, by.person or "", session.host, request), by, holds=True)


def hold_turn(tx: Transaction, turn: Turn) -> bool:
    if not (undo := undos.pending(tx.db, turn.session_id)):
        return False
    undo.held += f"{turn.id}\n"
    return turns.move(tx.db, turn, "preparing")


class Revert(Job, frozen=True, tag="revert"):
    place: Place
    person: str
    host: str
    request: link.Revert

    deadline = 2 * DEADLINE

    async def run(self, gateway: Gateway, key: str) -> Completion:
        host = gateway.hosts[self.host]
        try:
            reverted = await host.request(key, self.request, link.Reverted | None, None)
        except link.Failed as error:
            failure = error.failure
            return lambda tx: self.give_up(tx, failure)
        return lambda tx: self._end(tx, reverted)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        self._end(tx, failure)
        return True

    def _end(self, tx: Transaction, answer: link.Reverted | link.Failure | None) -> None:
        turn, undo = turns.get(tx.db, self.request.turn), undos.get(tx.db, self.request.turn)
        if not (turn and undo):
            return
        if isinstance(answer, link.Failure):
            reply = failure_card(tx, self.place, answer)
        else:
            reply = self._apply(tx, sessions.of(tx.db, turn), turn, undo, answer)
        posts.say(tx, self.place, reply)
        held, undo.held, undo.is_pending = undo.held.split(), "", False
        queue.release(tx, held)

    def _apply(
        self,
        tx: Transaction,
        session: Session,
        turn: Turn,
        undo: Undo,
        reverted: link.Reverted | None,
    ) -> Card:
        is_redo, agent = self.request.is_redo, session_config.agent_of(tx.config, session)
        result = decode(turn.result, link.Result) if turn.result else link.Result()
        if not reverted and (not result.changes or result.changes.count):
            return failure_card(tx, self.place, link.Failure("no_checkpoint"))
        converses = bool(agent and agent.traits.converses)
        reverted = reverted or link.Reverted(has_run_commands=bool(result.steps) or not converses)
        if not reverted.restored.count and (reverted.left_alone or not converses):
            return replies.nothing_done(tx, self.place, turn, reverted)
        if is_redo:
            has_followed = conversation.wind_forward(tx, session, undo)
        else:
            has_followed = conversation.rewind(tx, session, turn, undo)
        undo.note = conversation.note_for(
            tx, turn, reverted, is_redo=is_redo, has_followed=has_followed
        )
        undo.is_undone, undo.by, undo.at = not is_redo, self.person, tx.now
        card.draw(tx, turn)
        talk: Literal["followed", "told"] = "followed" if has_followed else "told"
        return replies.done(
            tx, self.place, turn, reverted, talk if converses else None, is_redo=is_redo
        )
