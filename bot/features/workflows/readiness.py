"""Settles where a session works before a command runs there, as the queue does before a turn."""

from bot.core.gateway import Gateway
from bot.features.flows import steps
from bot.features.flows.plan import FlowRun, FlowStep
from bot.link import messages as link
from bot.sessions import audience, confinement, isolation
from bot.sessions.queue import INSPECTION_DEADLINE
from storage.tables import Session


def question(run: FlowRun, session_id: str) -> link.WorkspaceSpec | None:
    """The workspace that the host must look at first, or None once all is settled."""
    tx, session = run.tx, run.session(session_id)
    is_due = confinement.is_required(tx, session, for_others=steps.involves_others(run))
    if is_due and not session.sandbox:
        return confinement.workspace_once_confined(tx, session)
    spec = isolation.undecided(session)
    if spec and not (spec.sandbox or audience.has_several_people(tx, session.bot)):
        isolation.decide(session, spec, has_own=False)
        return None
    return spec


async def ask_host(gateway: Gateway, step: FlowStep, spec: link.WorkspaceSpec | None) -> bool:
    """Whether the session can have a checkout. Raises `Failed` if a sandbox cannot be made."""
    assert spec
    host = await gateway.transact(lambda tx: tx.db.get_one(Session, step.session).host)
    inspection = link.InspectWorkspace(step.session, spec)
    return bool(await gateway.hosts[host].request(step.key, inspection, bool, INSPECTION_DEADLINE))


def settle(run: FlowRun, session: str, asked: link.WorkspaceSpec | None, *, has_own: bool) -> None:
    """Store the host's answer, unless a turn has settled the question meanwhile."""
    if asked and asked == question(run, session):
        isolation.take_answer(run.tx, run.session(session), asked, has_own=has_own)
