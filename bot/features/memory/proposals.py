"""Facts that an agent proposes. Each waits on a card until a member confirms or dismisses it.

A proposal is stored as the job that will expire it, and has that job's id.
"""

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core import jobs, posts
from bot.core.commands import Reply, button
from bot.core.jobs import Job
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.memory import cards, changes, reach, wording
from bot.router.call import Call, role_for
from connectors.card import Button, Card, Note, Quote, Status
from storage import jobs as stored_jobs
from storage import turns
from storage.tables import new_id
from storage.tables.facts import Fact

LIFETIME = 7 * 24 * 3600
MAX_PER_TURN = 3
MAX_WAITING = 10
"""In one chat."""
SHORT_ID = 6
ANSWERS = {"confirm": True, "确认": True, "dismiss": False, "discard": False, "忽略": False}
"""The words after `/memory`, and whether each keeps the fact."""

_PROPOSED = (
    "Nothing is remembered yet. The chat shows a card on which a member can confirm the fact. "
    "Do not wait for that, and do not propose it again."
)


class Proposal(Job, frozen=True, kw_only=True, tag="fact_proposal"):
    id: str
    place: Place
    agent: str
    text: str

    def end(self, tx: Transaction) -> None:
        _close(tx, self, tx.i18n(self.place).note("memory.expired"))


@gateway_tool("remember", posts=True, offered=lambda _tx, session, _turn: not session.guest)
def propose(use: ToolUse, text: str) -> str:
    """Propose a fact for the memory of this chat, which its later sessions are given.

    Use it when a person asks you to remember something, or states a lasting decision or convention.
    `text` is one fact that is clear by itself, in their language, in at most 500 characters, and
    with no secret. It is kept only if a person confirms it.
    """
    tx, turn, place = use.tx, use.turn, use.place
    if turn.state not in turns.ACTIVE or turn.stopped_by:
        raise Refusal("nothing_running")
    if not reach.is_members_own(tx, turn) or use.session.has_outside_code:
        raise Refusal("turn_cannot_remember")
    text, chat = changes.checked_text(tx, text), reach.chat_of(tx, place.bot, place.chat)
    fact = Fact(scope="chat", bot=place.bot, chat=chat, text=text, author="", created_at=tx.now)
    changes.check_room(tx, fact)
    waiting = _waiting_in(tx, place)
    if any(wording.gist(other.text) == wording.gist(text) for other in waiting):
        raise Refusal("fact_proposed")
    made = sum(call.answer == _PROPOSED for call in turns.tool_calls(tx.db, turn.id))
    if made >= MAX_PER_TURN or len(waiting) >= MAX_WAITING:
        raise Refusal("too_many_fact_proposals", per_turn=MAX_PER_TURN, waiting=MAX_WAITING)
    proposal = Proposal(id=new_id(), place=place, agent=use.session.agent, text=text)
    jobs.schedule(tx, proposal, delay=LIFETIME, key=proposal.id)
    posts.show(tx, place, cards.KEY + proposal.id, _question(tx, proposal))
    return _PROPOSED


@button("fact", role=Role.MEMBER)
def press(call: Call, target: str) -> None:
    proposal_id, _, answer = target.partition(":")
    _decide(call, _named(call, proposal_id), keeps=answer == "confirm")


def take_typed(call: Call, verb: str, short_id: str) -> Reply:
    fact = _decide(call, _named(call, short_id), keeps=ANSWERS[verb])
    # The card that has changed may be far up in the chat.
    if fact:
        return call.i18n.markdown("memory.kept_chat", number=fact.number)
    return call.i18n.markdown("memory.not_kept")


def _named(call: Call, start_of_id: str) -> Proposal:
    """A proposal in the caller's chat. The only one where they speak needs no id."""
    changes.require_writer(call)
    call.require(role_for(call, "remember", Role.MEMBER))
    found = [it for it in _waiting_in(call.tx, call.place) if it.id.startswith(start_of_id)]
    if not (start_of_id or call.is_top_level):
        found = [it for it in found if it.place.thread == call.place.thread]
    if len(found) != 1:
        raise Refusal("which_fact_proposal" if found else "late_fact_proposal")
    return found[0]


def _decide(call: Call, proposal: Proposal, *, keeps: bool) -> Fact | None:
    tx = call.tx
    fact = changes.add(call, "chat", proposal.text, agent=proposal.agent) if keeps else None
    stored_jobs.remove(tx.db, proposal.id)
    if fact:
        _close(
            tx, proposal, call.i18n.note("memory.confirmed", who=call.sender, number=fact.number)
        )
    else:
        _close(tx, proposal, call.i18n.note("memory.dismissed", who=call.sender))
    return fact


def _waiting_in(tx: Transaction, place: Place) -> list[Proposal]:
    every = (decode(row.body, Proposal) for row in stored_jobs.of_kind(tx.db, tag_of(Proposal)))
    return [it for it in every if (it.place.bot, it.place.chat) == (place.bot, place.chat)]


def _question(tx: Transaction, proposal: Proposal) -> Card:
    i18n, action = tx.i18n(proposal.place), f"fact:{proposal.id}"
    return Card(
        status=Status(label=i18n.plain("memory.proposal"), tone="attention"),
        quote=_quote(tx, proposal),
        notes=(i18n.note("memory.ask", id=proposal.id[:SHORT_ID]),),
        buttons=(
            Button(
                label=i18n.plain("button.fact_confirm"), action=f"{action}:confirm", style="primary"
            ),
            Button(label=i18n.plain("button.fact_dismiss"), action=f"{action}:dismiss"),
        ),
    )


def _close(tx: Transaction, proposal: Proposal, note: Note) -> None:
    card = Card(quote=_quote(tx, proposal), notes=(note,))
    posts.show(tx, proposal.place, cards.KEY + proposal.id, card)


def _quote(tx: Transaction, proposal: Proposal) -> Quote:
    title = tx.i18n(proposal.place).plain("memory.proposed_by", agent=proposal.agent)
    return Quote(title=title, body=proposal.text)
