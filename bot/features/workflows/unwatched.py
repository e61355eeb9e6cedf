"""A run that nobody watches calls for a person when it waits, and does not wait for ever."""

from bot.core import access, jobs
from bot.core.jobs import Job
from bot.core.transaction import Transaction
from bot.features.flows import automated_runs, hooks
from bot.features.flows.plan import FlowRun
from bot.features.workflows.state import RunState
from bot.sessions import approvers, session_config
from connectors.model import Person
from storage import flows
from storage import jobs as stored_jobs
from storage.tables import Turn
from storage.tables.askers import AskerKind


class Deadline(Job, frozen=True, tag="workflow_deadline"):
    flow: str

    def end(self, tx: Transaction) -> None:
        if (flow := flows.get(tx.db, self.flow)) and flow.state == "waiting":
            automated_runs.stop(tx, flow, "unanswered")


def on_wait(run: FlowRun, state: RunState) -> None:
    tx, flow = run.tx, run.flow
    run.progress.is_quiet = False
    if not state.decisions:
        run.progress.touched_at = 0  # Nobody has looked at it yet, so someone is told at once.
    lift_deadline(run)
    jobs.schedule(tx, Deadline(flow.id), delay=tx.config.approvals.park_for, key=flow.id)
    waiting = hooks.WorkflowWaits(flow, state.starter.source, has_failed=not state.asking)
    hooks.WORKFLOW_WAITS.send(tx, waiting)


def lift_deadline(run: FlowRun) -> None:
    stored_jobs.remove(run.tx.db, run.flow.id)


def was_not_answered(turn: Turn) -> bool:
    """Whether a turn was parked, and has ended at its deadline."""
    return turn.state == "stopped" and bool(turn.parked_until) and not turn.stopped_by


def person_to_tell(run: FlowRun, state: RunState) -> str | None:
    """The first person who could take the run further. Its end is news only to its author."""
    tx, flow = run.tx, run.flow
    author = [flow.asker] if state.starter.kind is AskerKind.PERSON else []
    if run.progress.outcome:
        return next(iter(author), None)
    session, owners = run.session(flow.session_id), access.owners(tx, flow.bot)
    workspace = session_config.workspace_of(tx.config, session)

    def may_approve(person: str) -> bool:
        role = access.rights_of(tx, run.place, Person(id=person)).role
        return not approvers.objection(tx, session, person, role, askers=author)

    appointed = workspace.approvers if workspace and state.asking else ()
    people = owners if state.is_for_owners else [*author, *appointed, *owners]
    return next((person for person in people if not state.asking or may_approve(person)), None)
