"""A flow's turns: queueing them, reading how they ended, and taking them further."""

from dataclasses import replace

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import money
from bot.core.access import Rights
from bot.core.failure_details import details_of
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.tools import IsOffered
from bot.features.flows.plan import FlowRun, FlowStep, Trouble
from bot.link import messages as link
from bot.router import admission
from bot.router.call import Call
from bot.sessions import confinement, follow_ups
from connectors.model import Person
from storage import flows, turns
from storage.tables import Session, Turn


def key_for(run: FlowRun, step: FlowStep) -> str:
    return f"{flows.SOURCE}{run.flow.id}:{run.progress.launched}:{step.name}"


def flow_of(turn: Turn) -> str | None:
    source = turn.source or ""
    return source.split(":")[1] if source.startswith(flows.SOURCE) else None


def during(name: str) -> IsOffered:
    """Offers a tool to the turns of the steps with this name."""
    return lambda _tx, _session, turn: bool(flow_of(turn) and str(turn.source).endswith(f":{name}"))


def as_asker(run: FlowRun, session: Session) -> Call:
    """A call from the flow's asker. Raises `Refusal` if they may no longer run turns."""
    if session.bot not in run.tx.bots:
        raise Refusal("bot_gone", bot=session.bot)
    if session.state != "open":
        raise Refusal("session_closed")
    home = Place.of(session)
    call = replace(Call.at(run.tx, home, Person(id=run.flow.asker)), latest=session)
    if role := run.plan.asker_role():
        call = replace(call, rights=Rights(role))
    if call.role < Role.MEMBER:
        raise Refusal("flow_asker")
    return call


def queue_turn(run: FlowRun, step: FlowStep) -> None:
    """Queue a step's turn. Raises `Refusal`."""
    call = as_asker(run, run.session(step.session))
    _keep_to_cap(run)
    turn = admission.draft(call, step.prompt, run.plan.origin())
    turn.source, turn.context, turn.position = step.key, step.context, int(step.goes_last)
    turn.is_shared |= involves_others(run)
    turn.permissions = step.mode
    run.plan.bind(turn)
    admission.submit(call, turn)
    run.progress.sources.append(step.key)


def continue_turn(run: FlowRun, turn: Turn, by: Call) -> None:
    """Continue a step's unfinished turn. Raises `Refusal`."""
    session = run.session(turn.session_id)
    admission.check_agent(by, session.agent)
    admission.check_request(as_asker(run, session), turn.prompt)
    follow_ups.continue_turn(run.tx, turn, by.sender.id)


def latest_turn(run: FlowRun, step: FlowStep) -> Turn | None:
    """A step's latest turn. A continuation or a fallback has the same source as the first."""
    return turns.latest_from(run.tx.db, step.key) if step.key and not step.action else None


def trouble_of_turn(run: FlowRun, turn: Turn) -> Trouble:
    agent, result = run.session(turn.session_id).agent, decode(turn.result or b"{}", link.Result)
    said = run.i18n.plain(f"trouble.{turn.state}", agent=agent)
    why = trouble_of(run, result.failure) if result.failure else Trouble("")
    return Trouble(f"{said} {why.said}".strip(), why.output)


def trouble_of(run: FlowRun, cause: link.Failure | Refusal) -> Trouble:
    if isinstance(cause, Refusal):
        return Trouble(run.i18n.plain(f"refusal.{cause.reason}", **cause.values))
    said = run.i18n.plain(f"failure.{cause.kind}", subject=cause.subject)
    return Trouble(said, details_of(cause, run.i18n))


def cap_reached(run: FlowRun) -> str | None:
    """Describe the cap that the flow's spend has reached, if it has reached one."""
    caps, (tokens_before, dollars_before) = run.tx.config.flows, run.progress.forgiven
    tokens, dollars, _ = flows.spend(run.tx.db, run.progress.sources)
    if (dollars or 0) - dollars_before >= caps.max_dollars:
        return money(caps.max_dollars)
    return (
        run.i18n.spend(caps.max_tokens, None)[0]
        if tokens - tokens_before >= caps.max_tokens
        else None
    )


def forgive_spend(run: FlowRun) -> None:
    tokens, dollars, _ = flows.spend(run.tx.db, run.progress.sources)
    run.progress.forgiven = tokens, dollars or 0


def involves_others(run: FlowRun) -> bool:
    """Whether anyone but an owner has had a hand in the flow, or in the work that it passes on."""
    first = turns.of_session(run.tx.db, run.flow.session_id)
    return run.progress.is_shared or any(map(confinement.involves_others, first))


def _keep_to_cap(run: FlowRun) -> None:
    if cap := cap_reached(run):
        raise Refusal("flow_cap", cap=cap)
