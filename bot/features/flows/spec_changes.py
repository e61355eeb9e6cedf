"""Takes a person's message as the changes that they want in a specification."""

from functools import partial

from bot.base.roles import Role
from bot.core import posts
from bot.features.flows import commands, engine, specification, stopping
from bot.features.flows.plan import FlowRun
from bot.features.flows.specification import SpecReview
from bot.router.call import Call, role_for
from storage import flows
from storage.tables.flows import Flow


def take(call: Call) -> str | None:
    """Returns the outcome, if the message is meant for a specification that waits for a person."""
    if call.role < Role.MEMBER or call.sender.is_bot:
        return None
    waiting = flows.waiting_in(call.tx.db, specification.KIND, call.place.bot, call.place.chat)
    runs = (engine.load(call.tx, flow) for flow in waiting)
    if not (meant := [run for run in runs if _is_meant(call, run)]):
        return None
    latest = max(meant, key=lambda run: (_is_to_builder(call, run), run.progress.touched_at))
    return call.attempt(partial(_revise, call, latest.flow))


def _is_meant(call: Call, run: FlowRun) -> bool:
    """Whether it is written to the builder, under the card, or beside it after the button."""
    if not (isinstance(run.plan, SpecReview) and run.plan.awaits_decision):
        return False
    is_announced = call.sender.id in run.plan.revisers and stopping.is_here(call, run)
    return is_announced or _is_to_builder(call, run) or stopping.is_under_card(call, run)


def _is_to_builder(call: Call, run: FlowRun) -> bool:
    return bool(call.open_session and call.open_session.id == run.flow.session_id)


def _revise(call: Call, flow: Flow) -> str:
    call.require(role_for(call, "review", Role.MEMBER))
    with engine.moving(call.tx, flow) as run:
        assert isinstance(run.plan, SpecReview)
        progress, label = run.progress, run.i18n.plain("button.change_spec")
        run.plan.revise(run, call, call.addressed.text.strip(), commands.quoted_by(call))
        progress.notice, progress.touched_at = None, call.tx.now
        progress.is_shared |= call.role < Role.OWNER
        progress.pressed = str(progress.launched), call.sender.id, label
        call.tx.audit(run.place, call.sender.id, "flow", f"{flow.kind} {flow.id}: changes")
        said = call.i18n.note("spec.being_revised", builder=run.plan.agents[0])
        posts.say(call.tx, call.place, said)
    return "changes to a specification"
