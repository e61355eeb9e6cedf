"""Starts a run, for a person or in place of an automated turn."""

from dataclasses import replace

from bot.base.roles import Role
from bot.base.translations import code
from bot.config.workflows.definition import Workflow
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.flows import engine
from bot.features.flows.commands import quoted_by
from bot.features.flows.hooks import Invocation
from bot.features.workflows import catalog, inputs, nodes
from bot.features.workflows.folder_claims import KIND
from bot.features.workflows.plan import WorkflowRun
from bot.features.workflows.state import Starter
from bot.router import admission, automated_turns
from bot.router.automated_turns import AutomatedTurn
from bot.router.call import Call
from bot.sessions import choices, lifecycle, session_config
from connectors.card import Card
from storage import flows
from storage.tables import Session
from storage.tables.askers import Asker, Origin
from storage.tables.flows import Flow


def for_person(call: Call, invocation: Invocation) -> Flow:
    """Start a run in the caller's session, or in one of its own if that is not free for it."""
    tx, (name, workflow) = call.tx, catalog.find(call.tx, invocation.workflow)
    values = inputs.complete(name, workflow, invocation.inputs)
    place = replace(call.place, thread=call.place.thread or call.home.thread)
    there, has_own_session = call, not _suits(call, workflow)
    if has_own_session:
        here = None if workflow.workspace else call.open_session
        request = AutomatedTurn(
            origin=Origin.WORKFLOW,
            source="",
            asker=Asker(call.sender.id),
            prompt=name,
            opening=_opening(call.tx, place, name),
            agent=workflow.agent or call.agent,
            workspace=here.workspace if here else workflow.workspace,
            checkout=lifecycle.checkout_of(here) if here else None,
        )
        there, place = automated_turns.with_session(tx, call.place, request), call.place
    session = admission.session_for(there, name)
    plan = _plan(name, workflow, values, session, Starter())
    plan.context, plan.has_own_session = quoted_by(call), has_own_session
    _check_rights(call, workflow, plan)
    is_shared = admission.others_can_speak(call, session.agent)
    return engine.start(tx, place, call.sender.id, plan, session, is_shared=is_shared)


def for_automation(
    tx: Transaction, place: Place, request: AutomatedTurn, invocation: Invocation
) -> Flow:
    """After a `Refusal` nothing has changed."""
    name, workflow = catalog.find(tx, invocation.workflow)
    values = inputs.complete(name, workflow, invocation.inputs)
    request = replace(request, prompt=name, agent=workflow.agent or request.agent)
    if workflow.workspace:
        request = replace(request, workspace=workflow.workspace, checkout=None)
    if not (request.opening or _suits(automated_turns.call_for(tx, place, request), workflow)):
        request = replace(request, opening=_opening(tx, place, name))
    starter = Starter(
        origin=request.origin,
        kind=request.asker.kind,
        role=request.role,
        source=request.source,
        permissions=request.permissions,
    )
    with tx.all_or_nothing():
        call = automated_turns.with_session(tx, place, request)
        session = admission.session_for(call, name)
        plan = _plan(name, workflow, values, session, starter)
        plan.context, plan.has_own_session = request.context, bool(request.opening)
        _check_rights(call, workflow, plan)
        return engine.start(tx, place, request.asker.id, plan, session, is_shared=True)


def _plan(
    name: str, workflow: Workflow, values: dict[str, str], session: Session, starter: Starter
) -> WorkflowRun:
    root = nodes.copy_of(workflow.steps, session.agent)
    return WorkflowRun(
        name=name, inputs=values, root=root, starter=starter, is_for_owners=workflow.owners_only
    )


def _check_rights(call: Call, workflow: Workflow, plan: WorkflowRun) -> None:
    """Also refuse now what a later step would be refused for."""
    call.require(Role.MEMBER)
    if workflow.owners_only and call.role < Role.OWNER and not plan.starter.role:
        raise Refusal("workflow_for_owners", name=code(plan.name))
    for agent in filter(None, (node.agent for node in plan.root.walk())):
        admission.check_agent(call, agent)


def _suits(call: Call, workflow: Workflow) -> bool:
    """Whether the run can work in the session that the caller has here, or would get."""
    tx, session = call.tx, call.open_session
    if session and (session.goal or session.is_planning or flows.open_for(tx.db, KIND, session.id)):
        return False
    usual, _ = choices.workspace(tx, call.home, None) or (None, None)
    workspace = session_config.workspace_name(tx.config, session) if session else usual
    return workflow.agent in (None, call.agent) and workflow.workspace in (None, workspace)


def _opening(tx: Transaction, place: Place, name: str) -> Card:
    return Card(notes=(tx.i18n(place).note("workflow.opening", name=name),))
