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
from bot.router.call import Call, role_for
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
        asker = Asker(call.sender.id)
        request = AutomatedTurn(origin=Origin.WORKFLOW, source="", asker=asker, prompt=name)
        request = _apart(call, workflow, request)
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
    there = automated_turns.call_for(tx, place, request)
    if not (request.opening or _suits(there, workflow)):
        request = _apart(there, workflow, request)
    starter = Starter(
        origin=request.origin,
        kind=request.asker.kind,
        role=request.role,
        source=request.source,
        permissions=request.permissions,
        is_quiet=request.is_quiet,
        cause=invocation.cause,
    )
    with tx.all_or_nothing():
        call = automated_turns.with_session(tx, place, request)
        session = admission.session_for(call, name)
        plan = _plan(name, workflow, values, session, starter)
        plan.context, plan.has_own_session = request.context, bool(request.opening)
        _check_rights(call, workflow, plan)
        return engine.start(
            tx, place, request.asker.id, plan, session, is_shared=True, flow_id=invocation.run_id
        )


def check(call: Call, invocation: Invocation) -> tuple[Invocation, Workflow]:
    """Raise the `Refusal` that a later run of the caller's would get. Nothing is changed."""
    name, workflow = catalog.find(call.tx, invocation.workflow)
    values = inputs.complete(name, workflow, invocation.inputs)
    agent = workflow.agent or call.agent
    admission.check_agent(call, agent)
    root = nodes.copy_of(workflow.steps, agent)
    _check_rights(
        call, workflow, WorkflowRun(name=name, inputs=values, root=root, starter=Starter())
    )
    return replace(invocation, workflow=name), workflow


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
    if not plan.starter.role:
        call.require(role_for(call, "workflow", Role.MEMBER))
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


def _apart(call: Call, workflow: Workflow, request: AutomatedTurn) -> AutomatedTurn:
    """The request for a session of its own, like the caller's unless the workflow differs."""
    opening = Card(notes=(call.i18n.note("workflow.opening", name=request.prompt),))
    agent = workflow.agent or (None if call.open_session else request.agent) or call.agent
    request = replace(request, opening=opening, agent=agent)
    if workflow.workspace:
        return replace(request, workspace=workflow.workspace, checkout=None)
    if here := call.open_session:
        return replace(request, workspace=here.workspace, checkout=lifecycle.checkout_of(here))
    return request
