"""What `/stop` does to the flows of the place where it is said."""

from collections.abc import Iterator, Sequence

from bot.base.roles import Role
from bot.features.flows import card, engine
from bot.features.flows.goal import Goal
from bot.features.flows.plan import FlowRun
from bot.router.call import Call
from storage import flows, outbox
from storage.tables import Session


def stop_here(call: Call, sessions: Sequence[Session], is_idle: bool) -> Iterator[str]:
    """End the flows whose cards are here, and halt the others' work in these sessions."""
    if call.role < Role.MEMBER:
        return
    tx, ids = call.tx, {session.id for session in sessions}
    loaded = (
        engine.load(tx, flow) for flow in flows.open_in(tx.db, call.place.bot, call.place.chat)
    )
    runs = [run for run in loaded if run.plan.view(run).can_stop]
    here = [run for run in runs if is_here(call, run) and not isinstance(run.plan, Goal)]
    halting = [
        run for run in runs if run not in here and any(s.session in ids for s in run.under_way)
    ]
    ending = [run for run in here if run.plan.is_running(run)]
    if is_idle and not (ending or halting):
        ending = [run for run in here if run.flow.asker == call.sender.id]
    for found in (*ending, *halting):
        with engine.moving(tx, found.flow) as run:
            if found in ending:
                engine.stop(run, call)
            else:
                _halt(run, ids)
        if found in ending or is_idle:
            yield call.i18n.markdown("flow.line", text=card.status(run, run.plan.view(run)).label)


def _halt(run: FlowRun, sessions: set[str]) -> None:
    """Leave a flow for a person to continue. The sessions' turns have been stopped already."""
    if isinstance(run.plan, Goal):
        run.plan.pause(run)
    for step in run.under_way:
        if (step.action or step.only_waits) and step.session in sessions:
            engine.hold_request(run, step)


def is_here(call: Call, run: FlowRun) -> bool:
    """Whether the message was written beside the flow's card, or in the thread under that card."""
    if call.addressed.names:
        return False
    if run.flow.thread == call.place.thread or (call.is_top_level and not run.flow.thread):
        return True
    return is_under_card(call, run)


def is_under_card(call: Call, run: FlowRun) -> bool:
    root = outbox.by_message(call.tx.db, call.place.bot, call.place.thread or "")
    return bool(root and root.key == card.key_of(run))
