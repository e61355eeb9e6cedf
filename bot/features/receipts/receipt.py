"""Gathers what is known of the turn that wrote a line.

No receipt is stored, so whatever retention has deleted is gone from receipts too.
"""

from dataclasses import dataclass

from sqlmodel import Session as Db

from bot.base.codec import decode
from bot.core.places import Place
from bot.features.receipts import merges
from bot.features.receipts.attribution import Absence, Attribution, Certainty, Origins, attribute
from bot.link.messages import Result
from bot.link.receipts import Traced
from bot.sessions import approval_card, card
from storage import receipts, sessions, turns
from storage.tables import Approval, Session, Turn
from storage.tables.askers import Origin

TYPED = Origin.MESSAGE, Origin.COMMAND, Origin.BOT
"""The turns whose prompts are what someone wrote in the chat."""
FROM_OUTSIDE = Origin.API, Origin.WEBHOOK, Origin.WATCH
"""The turns whose prompts the chat has never seen."""
FIRST_TURN_WITHIN = 60.0
"""Seconds after a session's start within which its first turn is made."""

_REPEATING = Origin.CONTINUE, Origin.FALLBACK
_OF_FLOWS = Origin.REVIEW, Origin.RACE, Origin.GOAL, Origin.WORKFLOW
_WITH_OWN_WORDS = *TYPED, *FROM_OUTSIDE, Origin.SCHEDULE


@dataclass(frozen=True, slots=True, kw_only=True)
class Receipt:
    turn: Turn
    session: Session
    certainty: Certainty
    origin: Origin
    """How its request came, also if the turn only continues it."""
    request: Turn | None
    """The turn that has the words of the request. None if retention has deleted it."""
    opening: Turn | None
    """The session's first request, unless that is `request` or was deleted."""
    additions: list[Turn]
    """The messages that steered it."""
    approvals: list[Approval]
    plan_approver: str | None
    merge: merges.Merge | None
    model: str
    total: tuple[int, float | None, bool] | None
    """The tokens and the cost of the session, and whether that is an estimate, if it had more."""
    names: dict[str, str]

    @property
    def place(self) -> Place:
        return card.place_of(self.session, self.turn)


def find(db: Db, origins: Origins) -> Receipt | Absence:
    found = attribute(db, origins)
    return _gather(db, found, origins.shown) if isinstance(found, Attribution) else found


def _gather(db: Db, found: Attribution, traced: Traced) -> Receipt:
    turn, session = found.turn, sessions.of(db, found.turn)
    everything = sorted(turns.of_session(db, session.id), key=lambda it: it.seq)
    earlier = [it for it in everything if it.seq <= turn.seq and it.started_at]
    start = next((it for it in reversed(earlier) if it.origin not in _REPEATING), turn)
    is_whole = everything[0].created_at < session.created_at + FIRST_TURN_WITHIN
    opening = earlier[0] if earlier and is_whole else None
    request = _request_of(start, earlier, opening)
    planned = [it for it in earlier if it.seq < start.seq and it.is_planning and it.continued_by]
    plan_approver = planned[-1].continued_by if planned and start.origin is Origin.PLAN else None
    parts = [it for it in earlier if it.seq >= start.seq] or [turn]
    additions = [added for it in parts for added in turns.merged_into(db, it.id)]
    asked = [approval for it in parts for approval in turns.approvals(db, it.id)]
    approvals = [it for it in approval_card.decided(asked) if it.decided_by]
    merge = merges.of(db, turn, session, traced.commit.id) if traced.commit else None
    _, tokens, cost, is_estimate = turns.totals(db, session.id)
    people = {it.asker for it in (turn, *additions, *filter(None, (request, opening)))}
    people.update(filter(None, (plan_approver, merge.person if merge else None)))
    people.update(it.decided_by or "" for it in approvals)
    return Receipt(
        turn=turn,
        session=session,
        certainty=found.certainty,
        origin=start.origin,
        request=request,
        opening=opening if opening is not request else None,
        additions=additions,
        approvals=approvals,
        plan_approver=plan_approver,
        merge=merge,
        model=decode(turn.result, Result).model if turn.result else "",
        total=(tokens, cost, is_estimate) if tokens > turn.tokens else None,
        names={person: receipts.name_of(db, session.bot, person) for person in people},
    )


def _request_of(turn: Turn, earlier: list[Turn], opening: Turn | None) -> Turn | None:
    """The turn with the words that led to this one, whose own prompt may be the bot's."""
    before = [it for it in earlier if it.seq < turn.seq]
    if turn.origin in _WITH_OWN_WORDS:
        return turn
    if turn.origin is Origin.PLAN:
        planning: Turn | None = None
        for other in reversed(before):
            if not other.is_planning:
                break
            planning = other  # The later ones only ask for changes to the plan.
        return planning or next((it for it in reversed(before) if it.origin in TYPED), None)
    if turn.origin in _OF_FLOWS:
        flow = (turn.source or "").split(":")[:2]
        return next((it for it in before if (it.source or "").split(":")[:2] == flow), turn)
    return opening
