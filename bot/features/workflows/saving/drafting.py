"""The turn in which a session's agent drafts a workflow, and the tool by which it hands that in."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace
from pydantic import TypeAdapter, ValidationError

from bot.base.translations import code
from bot.config.source import ConfigError
from bot.config.workflows.definition import WorkflowName
from bot.core import jobs, posts
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.features.flows import flow_sessions
from bot.features.workflows.saving import drafts, notation, store
from bot.features.workflows.saving.drafts import Draft
from bot.router import admission
from bot.router.call import Call
from bot.sessions import card
from bot.sessions.hooks import Ended
from storage import jobs as stored_jobs
from storage import turns
from storage.tables import Turn, new_id
from storage.tables.askers import Origin

SOURCE = "draft"

_REQUEST = "Draft the workflow {name} from what was done in this session. {wishes}"
_GUIDE = """
A workflow is a routine that the team can run again. Do not carry it out, and change nothing.
Write it as YAML, hand that to the tool submit_workflow, and mend what the tool objects to.
Everyone on the team can read it once it is saved, so leave out secrets, and all that is private or
was true only this time. A run will not know this conversation, so each step must be clear alone.

description: One line.
inputs: [version, channel: stable]  # What differs from run to run, perhaps with a default.
steps:
  - agent: Write the notes for {{version}}.  # A request to a coding agent.
  - id: tests  # Later steps can read tests.output, .passed, .failed, .skipped and .exit_code.
    run: make test VERSION={{version}}  # A shell command. A blank is one word, never shell text.
    continue_on_error: true  # Otherwise a failure halts the run.
  - if: tests.failed  # Also ==, !=, in, and, or, not.
    agent: "Mend this: {{tests.output}}"
  - approve: Ship {{version}}?  # A person decides. Put one before whatever cannot be undone.

A step may also have `name`, `using: AGENT`, `permissions: read`, `timeout: 10m`, and `repeat: 3` \
with `until: CONDITION`. In place of agent, run or approve, a step may have `steps:`, a group, or \
`parallel:`, whose steps run side by side. The agents are: {agents}."""


def begin(call: Call, name: str, wishes: str) -> None:
    """Ask the agent of the caller's session for a draft. Raises `Refusal`."""
    tx = call.tx
    try:
        TypeAdapter(WorkflowName).validate_python(name)
    except ValidationError:
        raise Refusal("bad_workflow_name", name=code(name[:80])) from None
    store.check_name(tx, name)
    if len(call.addressed.names) > 1:
        raise Refusal("one_member")
    if not (call.open_session and turns.of_session(tx.db, call.open_session.id)):
        raise Refusal("nothing_to_draft_from")
    agent = tx.config.agents.get(call.agent)
    can_read = bool(agent and "read" in agent.traits.modes)
    if not (agent and agent.traits.converses and (can_read or agent.traits.plans)):
        raise Refusal("cannot_draft", agent=call.agent)
    request = _REQUEST.format(name=name, wishes=wishes).strip()
    guide = _GUIDE.format(agents=", ".join(flow_sessions.coders(call)))
    # Without its message the turn needs nothing fetched, which would replace its context.
    turn = admission.draft(call.in_session(call.session, call.place), request, Origin.DRAFT)
    turn.is_shared |= not call.session.sandbox and admission.others_can_speak(call, call.agent)
    draft = Draft(
        id=new_id(), name=name, place=card.place_of(call.session, turn), asker=call.sender.id
    )
    turn.source, turn.context = f"{SOURCE}:{draft.id}", guide
    turn.permissions, turn.is_planning = "read" if can_read else None, not can_read
    jobs.schedule(tx, draft, delay=drafts.LIFETIME, key=draft.id)
    admission.submit(call, turn)


@gateway_tool(
    "submit_workflow",
    harmless=True,
    exclusive=True,
    offered=lambda _tx, _session, turn: turn.source_kind == SOURCE,
)
def submit_workflow(
    use: ToolUse, yaml: Annotated[str, Meta(max_length=notation.MAX_LENGTH)]
) -> str:
    """Hand in the YAML of the workflow that you were asked to draft. It is checked, and not run."""
    draft = _unshown(use.tx, use.turn)
    if not draft or use.turn.state not in turns.ACTIVE:
        raise Refusal("flow_not_waiting")
    try:
        text = notation.checked(draft.name, yaml, use.tx.config.surroundings)
    except ConfigError as error:
        raise Refusal("draft_is_faulty", problems=str(error)) from None
    drafts.keep(use.tx, replace(draft, text=text))
    return "The draft is valid. The chat is shown it when you end your turn, so do not repeat it."


def on_turn(tx: Transaction, ended: Ended) -> None:
    """Show the draft once its turn is done. One that ended otherwise may yet be continued."""
    if ended.turn.state != "done" or not (draft := _unshown(tx, ended.turn)):
        return
    if draft.text:
        drafts.show(tx, draft)
    else:
        stored_jobs.remove(tx.db, draft.id)
        posts.say(tx, draft.place, tx.i18n(draft.place).markdown("draft.none", name=draft.name))


def _unshown(tx: Transaction, turn: Turn) -> Draft | None:
    kind, _, draft_id = (turn.source or "").partition(":")
    draft = drafts.get(tx, draft_id) if kind == SOURCE else None
    return draft if draft and not draft.is_shown else None
