"""The command that keeps a session going until a goal is reached."""

from dataclasses import replace
from typing import Annotated

from bot.base.roles import Role
from bot.core.commands import Category, Needs, Reach, Reply, command
from bot.core.refusals import Refusal
from bot.features.flows import card, engine, goal
from bot.features.flows.commands import quoted_by
from bot.router import admission
from bot.router.arguments import Rest
from bot.router.call import Call
from storage.tables.flows import Flow

_VERBS = {verb: verb for verb in ("pause", "resume", "stop")} | {"": "status", "status": "status"}
_VERBS |= {"暂停": "pause", "恢复": "resume", "停止": "stop"}


@command("goal", Category.AUTOMATION, role=Role.MEMBER, needs=Needs.MAY_START, reach=Reach.REQUEST)
def set_goal(
    call: Call, text: Annotated[str, Rest("[TEXT | pause | resume | stop]")] = ""
) -> Reply:
    """Keep this session going, turn after turn, until a goal is reached."""
    if (verb := _VERBS.get(text.lower())) is None:
        _start(call, text)
        return None
    members = call.to_each(or_all=True)
    if not (
        found := [*filter(None, (goal.of(call.tx, member.open_session) for member in members))]
    ):
        raise Refusal("no_goal")
    return "\n\n".join(_steer(call, flow, verb) for flow in found)


def _start(call: Call, text: str) -> None:
    tx, agent = call.tx, call.tx.config.agents.get(call.agent)
    if len(call.addressed.names) > 1:
        raise Refusal("one_member")
    if not (agent and agent.traits.converses):
        raise Refusal("no_goal_for", agent=call.agent)
    quoted = quoted_by(call)
    session = admission.session_for(call, text)
    if goal.of(tx, session):
        raise Refusal("has_goal")
    plan = goal.Goal(text=text, quoted=quoted, rounds=tx.config.flows.max_goal_rounds)
    place = replace(call.place, thread=call.place.thread or call.home.thread)
    is_shared = admission.others_can_speak(call, session.agent)
    engine.start(tx, place, call.sender.id, plan, session, is_shared=is_shared)


def _steer(call: Call, flow: Flow, verb: str) -> str:
    with engine.moving(call.tx, flow) as run:
        if verb == "stop":
            engine.stop(run, call)
        elif verb == "resume" and any(step.trouble for step in run.progress.steps):
            engine.continue_steps(run, call)
        if verb in ("pause", "resume"):
            run.plan.on_choice(run, verb, call)
    view = run.plan.view(run)
    return f"{call.i18n.markdown('goal.now', status=card.status(run, view).label)}\n\n{view.text}"
