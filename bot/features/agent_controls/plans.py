"""Planning before doing. A plan is the answer of a turn that has ended, so nothing waits for it."""

from typing import Annotated

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core.commands import Category, Changes, Needs, Reach, Reply, button, command
from bot.core.places import Place
from bot.core.posts import mention
from bot.core.refusals import Decided, Refusal
from bot.core.transaction import Transaction
from bot.link.messages import Result
from bot.router import admission, new_places, routing
from bot.router.arguments import Rest
from bot.router.call import Call, role_for
from bot.sessions import approvers, card, choices, steerers
from bot.sessions.hooks import Ended
from connectors.card import Button, Card
from storage import plans, sessions, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

MAX_REPEATED = 50_000
"""Characters of a plan that the agent is given again, in case its conversation has lost it."""

_PLAN_ONLY = (
    "\n\nIn this turn you only plan. Look at the code as you need, but change nothing: edits, and "
    "commands that may change something, are refused. End with your whole plan, also if you only "
    "revise it. People will then approve it, or ask for changes."
)
_GO_AHEAD = "The plan is approved, and planning is over. Carry it out now."


@command(
    "plan",
    Category.AGENT,
    role=Role.MEMBER,
    needs=Needs.MAY_START,
    reach=Reach.REQUEST,
    changes=Changes.SESSION,
)
def plan(call: Call, task: Annotated[str, Rest("[TASK|go|off]")] = "") -> Reply:
    """Have the agent plan, and change nothing until you go ahead. `go` does, and `off` drops it."""
    members = admission.addressees(call)
    if task.lower() in ("go", "go ahead"):
        return _go_with_waiting(call)
    if task.lower() == "off":
        for member in call.to_each(or_all=True):
            _stop_planning(member)
        return call.i18n.markdown("plan.off")
    for member in members:
        _start_planning(member)
    if not (task or (call.message and call.message.attachments)):
        return call.i18n.markdown("plan.on" if call.open_session else "plan.next")
    is_direct = bool(call.message and call.message.is_direct)
    if call.open_session:
        admission.admit(call, task)
    elif (
        routing.policy_of(call.tx, call.place, is_direct=is_direct).mode == "group"
        and call.is_top_level
    ):
        new_places.start_group(call, task)
    else:
        new_places.start_anew(call, task)
    return None


@button("go_ahead", role=Role.GUEST)
def go_ahead(call: Call, turn_id: str) -> None:
    _go_ahead(call, _waiting(call, turn_id))


@button("revise", role=Role.GUEST)
def revise(call: Call, turn_id: str) -> Reply:
    _waiting(call, turn_id)
    return call.i18n.note("plan.how_to_revise", who=call.sender)


def instruct(tx: Transaction, turn: Turn, session: Session) -> str:
    has_own_task = turn.origin in (Origin.COMMAND, Origin.AGENT, Origin.DRAFT)
    return _PLAN_ONLY if turn.is_planning and not has_own_task else ""


def note_proposal(tx: Transaction, ended: Ended) -> None:
    """Make a turn's plan the one that waits. The session plans on, also if the agent began it."""
    turn, session = ended.turn, ended.session
    is_called_off = turn.is_planning and not session.is_planning
    if _is_plan(tx, turn, ended.result) and session.state == "open" and not is_called_off:
        turn.is_planning = session.is_planning = True
        _replace_proposal(tx, session, turn)


def on_card(tx: Transaction, turn: Turn, result: Result, i18n: Translator) -> Card:
    if not result.is_proposal:
        return Card()
    if turn.state == "done" and turn.continued_by:
        return Card(notes=(i18n.note("plan.approved", who=mention(turn.continued_by)),))
    if sessions.of(tx.db, turn).proposal != turn.id:
        return Card()
    buttons = (
        Button(label=i18n.plain("button.go_ahead"), action=f"go_ahead:{turn.id}", style="primary"),
        Button(label=i18n.plain("button.revise"), action=f"revise:{turn.id}"),
    )
    return Card(notes=(i18n.note("plan.waiting"),), buttons=buttons)


def in_status(call: Call, session: Session) -> Card:
    return Card(text=call.i18n.markdown("plan.status") if session.is_planning else "")


def waiting_for(call: Call) -> list[str]:
    return plans.sessions_waiting_for(call.tx.db, call.place.bot, call.sender.id)


def _is_plan(tx: Transaction, turn: Turn, result: Result) -> bool:
    agent = tx.config.agents.get(turn.agent or "")
    is_chore = agent and turn.command in agent.traits.commands
    has_answered = turn.state == "done" and result.text.strip() and not is_chore
    return bool(
        result.is_proposal and has_answered and turn.origin not in (Origin.AGENT, Origin.WAKING)
    )


def _start_planning(call: Call) -> None:
    agent, session = call.tx.config.agents.get(call.agent), call.open_session
    if agent and not (
        agent.traits.converses and (agent.traits.plans or "read" in agent.traits.modes)
    ):
        raise Refusal("cannot_plan", agent=call.agent)
    if not session:
        there = Place(call.place.bot, call.place.chat)
        choices.prefer(call.tx, there, call.agent, choices.PLANNING, "on", person=call.sender.id)
    elif session.goal:
        raise Refusal("plan_with_goal")
    else:
        session.is_planning = True


def _stop_planning(call: Call) -> None:
    tx = call.tx
    choices.forget_for_next_session(tx, call.place, call.sender.id, call.agent, choices.PLANNING)
    if session := call.open_session:
        session.is_planning = False
        _replace_proposal(tx, session, None)


def _replace_proposal(tx: Transaction, session: Session, new: Turn | None) -> None:
    old = turns.get(tx.db, session.proposal) if session.proposal else None
    session.proposal = new.id if new else None
    for turn in filter(None, (old, new)):
        card.draw(tx, turn)


def _go_with_waiting(call: Call) -> Reply:
    members = (member.open_session for member in call.to_each(or_all=True))
    waiting = [session.proposal for session in members if session and session.proposal]
    if len(waiting) != 1:
        raise Refusal("whose_plan" if waiting else "no_plan")
    _go_ahead(call, _waiting(call, waiting[0]))
    return None


def _waiting(call: Call, turn_id: str) -> Turn:
    """The turn of a plan that still waits, if the caller may answer it. Raises `Refusal`."""
    call.require(role_for(call, "plan", Role.MEMBER))
    if not (turn := turns.get(call.tx.db, turn_id)):
        raise Refusal("late_forgotten")
    session = sessions.of(call.tx.db, turn)
    if turn.continued_by:
        raise Decided("late_gone_ahead", who=turn.continued_by)
    if session.state != "open":
        raise Refusal("session_closed")
    if session.proposal != turn.id:
        raise Refusal("plan_outdated")
    if any(
        later.is_planning and later.origin is Origin.MESSAGE
        for later in turns.unfinished(call.tx.db, session.id)
    ):
        raise Refusal("plan_being_revised")
    return turn


def _go_ahead(call: Call, planned: Turn) -> None:
    """Queue the work, in the session's own mode and with the rights of whoever asked for it."""
    tx, session = call.tx, sessions.of(call.tx.db, planned)
    call.require_approver(session, askers=approvers.askers_of(tx, planned))
    planned.continued_by, session.is_planning = call.sender.id, False
    _replace_proposal(tx, session, None)
    call = call.in_session(session, card.place_of(session, planned))
    turn = admission.draft(call, _GO_AHEAD, Origin.PLAN)
    turn.asker, turn.asker_kind = planned.asker, planned.asker_kind
    turn.role = str(min(call.role, steerers.least_role(tx, planned)))
    turn.steerers, turn.permissions = "\n".join(steerers.of(tx, planned)), planned.permissions
    if planned.result and len(text := decode(planned.result, Result).text) <= MAX_REPEATED:
        turn.context = f"The plan, as it was approved:\n\n{text}"
    admission.submit(call, turn)
    tx.audit(call.place, call.sender.id, "go ahead", planned.id)
