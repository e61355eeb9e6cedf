"""What a schedule or a webhook does with the runs of a workflow that it starts."""

from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.flows import engine, hooks, steps
from bot.router.automated_turns import AutomatedTurn
from storage import flows
from storage.tables.flows import Flow


def start(
    tx: Transaction,
    place: Place,
    request: AutomatedTurn,
    invocation: hooks.Invocation,
    *,
    after: str | None = None,
) -> Flow:
    """Start a run. The run `after` is stopped if it is still halted. Raises `Refusal`."""
    (begin,) = tx.registry.listeners(hooks.START_WORKFLOW)
    with tx.all_or_nothing():
        if earlier := _open(tx, after):
            stop(tx, earlier, "superseded")
        return begin(tx, place, request, invocation)


def under_way(tx: Transaction, flow_id: str | None) -> Flow | None:
    """The run, if it works or waits for an approval. Like a failed turn, a halted one is over."""
    if not (flow := _open(tx, flow_id)):
        return None
    return None if flow.state == "waiting" and engine.load(tx, flow).progress.steps else flow


def waits_for_a_person(tx: Transaction, flow: Flow) -> bool:
    run = engine.load(tx, flow)
    latest = (steps.latest_turn(run, step) for step in run.under_way)
    return all(turn and turn.state == "parked" for turn in latest)


def stop_unless_at_work(tx: Transaction, flow_id: str | None) -> None:
    """Stop a run, unless it works and has a card to stop it by."""
    flow = _open(tx, flow_id)
    if flow and (waits_for_a_person(tx, flow) or engine.load(tx, flow).progress.is_quiet):
        stop(tx, flow, "stopped")


def stop(tx: Transaction, flow: Flow, outcome: str) -> None:
    with engine.moving(tx, flow) as run:
        run.end(outcome, "neutral")


def reveal(tx: Transaction, flow: Flow) -> None:
    with engine.moving(tx, flow) as run:
        run.progress.is_quiet = False


def _open(tx: Transaction, flow_id: str | None) -> Flow | None:
    flow = flows.get(tx.db, flow_id) if flow_id else None
    return flow if flow and flow.state != "ended" else None
