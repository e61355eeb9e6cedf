"""Turns that no message asked for, such as a schedule's or a trigger's. They pass admission too."""

from dataclasses import dataclass, replace

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.access import Rights
from bot.core.places import UNPOSTED, Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link.messages import Permissions, WorkspaceSpec
from bot.router import admission
from bot.router.call import Call
from bot.sessions import choices, hooks, host_commands, lifecycle, placement, session_config
from connectors.card import Card
from connectors.model import Person
from storage import flows, turns, waits
from storage.tables import Turn, new_id
from storage.tables.askers import Asker, Origin

QUIET = (
    "\nThis is a quiet run: people want to hear of it only if something needs their attention. "
    "If nothing does, call the tool nothing_to_report last, and all that you wrote is dropped. "
    "Otherwise do not call it, and your answer is posted."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class AutomatedTurn:
    origin: Origin
    source: str
    asker: Asker
    role: Role | None = None
    """The role of an asker that is not a person. A person has their current rights."""
    prompt: str
    context: str = ""
    is_quiet: bool = False
    permissions: Permissions | None = None
    """The mode that limits the turn, and with an `opening` its whole session."""
    opening: Card | None = None
    """If set, the turn gets a session and a thread of its own, under this post."""
    agent: str | None = None
    workspace: str | None = None
    """This and `agent` apply to a new session. In a team, `agent` is the member to ask."""
    checkout: WorkspaceSpec | None = None
    """Where the workspace was found, for one that bot.yaml only offers under a root."""


def run(tx: Transaction, place: Place, request: AutomatedTurn) -> Turn:
    """Queue a turn in the place's session, or a new one. After a `Refusal` nothing has changed."""
    with tx.all_or_nothing():
        call = with_session(tx, place, request)
        turn = admission.draft(call, request.prompt, request.origin)
        turn.source, turn.asker_kind = request.source, request.asker.kind
        turn.context = request.context + (QUIET if request.is_quiet else "")
        turn.is_quiet, turn.permissions = request.is_quiet, request.permissions
        turn.is_planning &= request.origin is not Origin.SCHEDULE  # Its mode was settled.
        admission.submit(call, turn)
    return turn


def with_session(tx: Transaction, place: Place, request: AutomatedTurn) -> Call:
    """The request's call, after opening a session for it if it has none. Raises `Refusal`."""
    if place.bot not in tx.bots:
        raise Refusal("bot_gone", bot=place.bot)
    call = call_for(tx, place, request)
    call.require(Role.MEMBER)
    return call if call.open_session else _in_new_session(call, request)


def call_for(tx: Transaction, place: Place, request: AutomatedTurn) -> Call:
    if request.opening:
        place = replace(place, thread=UNPOSTED + new_id())
    call = Call.at(tx, place, Person(id=request.asker.id))
    if request.role:
        call = replace(call, rights=Rights(request.role))
    call = call.living_at(place)
    if request.opening:
        return call.alone()
    return call.to(request.agent) if call.team and request.agent else call


def _in_new_session(call: Call, request: AutomatedTurn) -> Call:
    tx = call.tx
    if request.agent and request.agent not in tx.config.agents:
        raise Refusal("no_such_agent", name=request.agent, names=", ".join(tx.config.agents))
    session = admission.begin(
        call, request.prompt, agent=request.agent, workspace=request.workspace
    )
    name, found = request.workspace, request.checkout
    if name and found and (spec := choices.as_configured(tx.config, name, found)):
        placement.to_workspace(tx, session, placement.name_of(name, spec), request.asker.id)
        lifecycle.set_workspace(session, name, spec)
    if not session.workspace:  # Nobody is there to pick one.
        raise Refusal("no_such_workspace", name=name) if name else Refusal("no_workspace")
    if request.opening:
        session.permissions = session_config.strictest(
            session.permissions, request.permissions or "auto"
        )
        session.opening = encode(request.opening)
    return replace(call, latest=session)


def release_session(tx: Transaction, ended: hooks.Ended) -> None:
    """Release the agent and close an unseen session, since automated turns come by the hundred."""
    turn, session = ended.turn, ended.session
    if session.state != "open" or turns.unfinished(tx.db, session.id):
        return
    goes_on = (turn.source or "").startswith(flows.SOURCE) or waits.open_in(tx.db, session.id)
    if session.opening and turn.is_quiet and not goes_on:
        lifecycle.close(tx, session, by="", state="closed", quietly=True)
    elif session.thread and not (session.goal or turns.has_messages(tx.db, session.id)):
        host_commands.release(tx, session)
