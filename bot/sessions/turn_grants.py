"""Allow this turn: which of a turn's further requests it covers, and when it lapses.

A grant is a request with the verdict `turn`, so it is stored with its turn and ends with it. It is
applied here and not on the host, after the deny rules and the policies have had their say.
"""

from bot.base.roles import Role
from bot.core import access
from bot.core.transaction import Transaction
from bot.sessions import approvers, card
from connectors.model import Person
from storage import sessions, turns
from storage.tables import Approval, Turn
from storage.tables.askers import Asker, AskerKind


def covering(tx: Transaction, turn: Turn, request: Approval) -> Approval | None:
    """The grant that allows a request. One given inside the agent's sandbox holds only there."""
    for grant in _grants(tx, turn) if request.is_ordinary else ():
        if not _may_allow(tx, turn, grant.decided_by or ""):
            _lapse(tx, turn, grant, by="")
        elif grant.leaves_sandbox or not request.leaves_sandbox:
            return grant
    return None


def on_steered(tx: Transaction, turn: Turn, person: str) -> None:
    """End a turn's grants if it was given words by someone who may not allow what follows."""
    if (grants := _grants(tx, turn)) and not _may_allow(tx, turn, person, is_steering=True):
        for grant in grants:
            _lapse(tx, turn, grant, by=person)
        card.draw(tx, turn)


def _grants(tx: Transaction, turn: Turn) -> list[Approval]:
    return [approval for approval in turns.approvals(tx.db, turn.id) if approval.verdict == "turn"]


def _may_allow(tx: Transaction, turn: Turn, person: str, *, is_steering: bool = False) -> bool:
    session = sessions.of(tx.db, turn)
    role = access.rights_of(tx, card.place_of(session, turn), Person(id=person)).role
    role = Role.OWNER if Asker.of_id(person).kind is AskerKind.CONSOLE else role
    askers = {person} if is_steering else approvers.askers_of(tx, turn)
    return role >= Role.MEMBER and not approvers.objection(tx, session, person, role, askers=askers)


def _lapse(tx: Transaction, turn: Turn, grant: Approval, *, by: str) -> None:
    grant.verdict = "lapsed"
    tx.audit(card.place_of(sessions.of(tx.db, turn), turn), by, "approval lapsed", grant.id)
