"""What the buttons on a flow's card do. A click counts only while the flow still offers it."""

from bot.base.roles import Role
from bot.core.jobs import schedule
from bot.core.refusals import Decided, Refusal
from bot.features.flows import card, engine
from bot.features.flows.plan import FlowRun
from bot.router.call import Call
from bot.sessions.diffs import Diff
from storage import flows


def click(call: Call, gate: str, target: str) -> None:
    flow_id, launched, name = target.split(":", 2)
    flow = _clicked(call, flow_id, launched).flow
    with engine.moving(call.tx, flow) as run:
        is_fresh = launched == str(run.progress.launched)
        offered = (choice for choice in card.choices(run) if is_fresh or choice.is_lasting)
        if not (chosen := next((x for x in offered if (x.name, x.gate) == (name, gate)), None)):
            raise _too_late(call, run, launched)
        run.progress.notice, run.progress.touched_at = None, call.tx.now
        run.progress.is_shared |= call.role < Role.OWNER
        if name == "stop":
            engine.stop(run, call)
        elif name == "continue":
            engine.continue_steps(run, call)
        else:
            run.plan.on_choice(run, name, call)
        is_final = run.progress.outcome or gate != "flow"
        run.progress.decided_by = call.sender.id if is_final else None
        call.tx.audit(run.place, call.sender.id, "flow", f"{flow.kind} {flow.id}: {name}")
        run.progress.pressed = launched, call.sender.id, chosen.label


def show_diff(call: Call, target: str) -> None:
    """Post the diff that a card offers. That decides nothing, so the flow stays as it is."""
    flow_id, launched, _ = target.split(":", 2)
    run = _clicked(call, flow_id, launched)
    if not (diff := run.plan.view(run).diff) or launched != str(run.progress.launched):
        raise _too_late(call, run, launched)
    request = engine.on_repository(run, run.flow.session_id, diff)
    schedule(call.tx, Diff(run.place, run.flow.host, request), call.requester)


def _clicked(call: Call, flow_id: str, launched: str) -> FlowRun:
    """The open flow that a button belongs to. Raises `Refusal`."""
    flow = flows.get(call.tx.db, flow_id)
    if not flow or (run := engine.load(call.tx, flow)).progress.is_outdated:
        raise Refusal("flow_gone")
    if flow.state == "ended":
        raise _too_late(call, run, launched)
    return run


def _too_late(call: Call, run: FlowRun, launched: str) -> Refusal:
    progress = run.progress
    if progress.outcome and progress.outcome.name == "stopped" and progress.decided_by:
        return Decided("late_flow_stopped", who=progress.decided_by)
    if progress.pressed and int(progress.pressed[0]) >= int(launched):
        return Decided("late_chosen", who=progress.pressed[1], what=progress.pressed[2])
    return Refusal("late_flow", state=card.status(run, run.plan.view(run)).label)
