"""A webhook's deliveries that start a workflow. One that cannot start yet waits in line."""

from msgspec.structs import replace

from bot.base.codec import decode
from bot.config.triggers import Webhook
from bot.core import jobs, posts
from bot.core.jobs import Job
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.features.flows import automated_runs, engine
from bot.features.flows.hooks import Invocation, WorkflowEnded, WorkflowWaits
from bot.features.triggers import incidents, launch
from storage import flows
from storage import jobs as stored_jobs
from storage.tables import new_id
from storage.tables.askers import Asker, AskerKind

MAX_WORKING = 3
"""Runs of one webhook at a time, so that a burst leaves room for people's flows."""
LOOK_AGAIN = 30.0


class PendingRun(Job, frozen=True, kw_only=True, tag="webhook_run"):
    """A delivery that waits. It is stored as the job that will give it up."""

    id: str
    hook: str
    workflow: str
    place: Place
    inputs: dict[str, str]
    incident: str | None
    title: str
    received_at: float

    @property
    def asker(self) -> Asker:
        return Asker.named(AskerKind.WEBHOOK, self.hook)

    def end(self, tx: Transaction) -> None:
        _tell_of_loss(tx, self, Refusal("run_waited_too_long"))


class StartPendingRuns(Job, frozen=True, tag="webhook_runs"):
    def end(self, tx: Transaction) -> None:
        held: set[tuple[str, str | None]] = set()
        for run in _pending(tx):
            line = run.hook, run.incident
            if line in held or not _may_start(tx, run):
                held.add(line)
                continue
            stored_jobs.remove(tx.db, run.id)
            _start_or_tell(tx, run)
        if held:  # Other flows end without a signal.
            jobs.schedule_at(tx, self, tx.now + LOOK_AGAIN)


def take(
    tx: Transaction,
    name: str,
    hook: Webhook,
    inputs: dict[str, str],
    *,
    incident: str | None,
    title: str,
) -> str:
    """Start a delivery's run, now or later, and return its id. Raises `Refusal`."""
    assert hook.workflow
    run = PendingRun(
        id=new_id(),
        hook=name,
        workflow=hook.workflow,
        place=launch.place_of(tx.config, hook),
        inputs=tx.config.mask.record(inputs),
        incident=incident,
        title=tx.config.mask.text(title),
        received_at=tx.now,
    )
    ahead = [other for other in _pending(tx) if other.hook == name]
    if (
        len(ahead) + flows.count_of(tx.db, run.asker.id, "working", "waiting")
        >= launch.MAX_UNFINISHED
    ):
        raise Refusal("too_many_runs", limit=launch.MAX_UNFINISHED)
    if _may_start(tx, run) and not any(other.incident == incident for other in ahead):
        _start(tx, run, hook)
    else:
        jobs.schedule(tx, run, delay=2 * tx.config.approvals.park_for, key=run.id)
        jobs.schedule_at(tx, StartPendingRuns(), tx.now)
    return run.id


def on_pause(tx: Transaction, paused: WorkflowEnded | WorkflowWaits) -> None:
    if stored_jobs.any_of(tx.db, tag_of(PendingRun)):
        jobs.schedule_at(tx, StartPendingRuns(), tx.now)


def _pending(tx: Transaction) -> list[PendingRun]:
    rows = stored_jobs.of_kind(tx.db, tag_of(PendingRun))
    return sorted((decode(row.body, PendingRun) for row in rows), key=lambda run: run.received_at)


def _may_start(tx: Transaction, run: PendingRun) -> bool:
    mark = incidents.mark_of(tx, run.asker, run.place, run.incident)
    return (
        flows.count_working(tx.db) < engine.MAX_WORKING
        and flows.count_of(tx.db, run.asker.id, "working") < MAX_WORKING
        and not (mark and automated_runs.under_way(tx, mark.flow_id))
    )


def _start(tx: Transaction, run: PendingRun, hook: Webhook) -> None:
    mark = incidents.mark_of(tx, run.asker, run.place, run.incident)
    place, opening = incidents.place_for(tx, run.place, mark, run.hook, run.title)
    agent = tx.config.workflows[run.workflow].agent
    request = launch.declared(tx, place, hook, asker=run.asker, opening=opening, agent=agent)
    launch.check_mode(tx, place, request)
    cause = " · ".join(
        filter(None, (run.title, tx.i18n(place).plain("trigger.hook", name=run.hook)))
    )
    invocation = Invocation(run.workflow, run.inputs, cause=cause, run_id=run.id)
    earlier = mark.flow_id if mark else None
    flow = automated_runs.start(tx, place, request, invocation, after=earlier)
    incidents.remember(tx, run.asker, run.place, run.incident, flow.session_id, flow.id)


def _start_or_tell(tx: Transaction, run: PendingRun) -> None:
    hook, refusal = tx.config.webhooks.get(run.hook), Refusal("webhook_changed")
    if hook and hook.workflow == run.workflow:
        refusal = Refusal("internal")
        with tx.contained(f"Starting a run of the webhook {run.hook}"):
            try:
                _start(tx, replace(run, place=launch.place_of(tx.config, hook)), hook)
                return
            except Refusal as error:
                refusal = error
    _tell_of_loss(tx, run, refusal)


def _tell_of_loss(tx: Transaction, run: PendingRun, refusal: Refusal) -> None:
    i18n = tx.i18n(run.place)
    why = i18n.plain(f"refusal.{refusal.reason}", **refusal.values)
    what = run.title or run.id
    posts.say(tx, run.place, i18n.note("trigger.not_run", name=run.hook, what=what, reason=why))
