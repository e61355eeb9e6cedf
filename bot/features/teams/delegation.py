"""The limits on passing work between agents: the first asker's rights, and the caps."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from bot.base.roles import Role
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse
from bot.core.transaction import Transaction
from bot.features.flows import steps
from bot.link.repository import branch_of
from bot.router import admission
from bot.router.call import Call
from bot.sessions import lifecycle, session_config, steerers
from connectors.model import Person
from storage import sessions, teams, turns
from storage.tables import Session, Turn

HOUR = 3600

Text = Annotated[str, Meta(pattern=r"\S", max_length=20_000)]


class Delegation(Struct, frozen=True, kw_only=True):
    """What a turn passes on with its work. It may be stored for longer than the turn is."""

    session: str
    thread: str | None
    asker: str
    role: str
    """The lowest role among the asker and those who steered the turn."""
    mode: str
    depth: int
    steerers: tuple[str, ...] = ()
    is_confined: bool = False

    def caller(self, tx: Transaction) -> Call:
        """The asker, with no more rights than they had then or have now. Raises `Refusal`."""
        session = tx.db.get(Session, self.session)
        if not (session and session.state == "open"):
            raise Refusal("session_closed")
        if session.bot not in tx.bots:
            raise Refusal("bot_gone", bot=session.bot)
        home = Place.of(session)
        call = Call.at(tx, replace(home, thread=self.thread), Person(id=self.asker))
        role = min(call.role, Role[self.role.upper()])
        call = replace(call, rights=replace(call.rights, role=role)).living_at(home)
        call.require(Role.GUEST)
        if not call.owns(session):
            raise Refusal("members_session")
        return call.to(session.seat) if session.seat else call

    def bind(self, turn: Turn) -> None:
        turn.depth, turn.permissions = self.depth, self.mode
        turn.is_shared |= self.is_confined
        turn.role = str(min(Role[turn.role.upper()], Role[self.role.upper()]))
        turn.steerers = "\n".join(self.steerers)


def is_on_team(tx: Transaction, session: Session, turn: Turn) -> bool:
    return session.seat is not None


def own_branch(session: Session) -> str | None:
    spec = lifecycle.checkout_of(session)
    return branch_of(session.id) if spec and spec.has_own_checkout else None


def teammates(tx: Transaction, turn: Turn, session: Session) -> list[str]:
    """The sessions of the other members of a session's team."""
    here = (
        sessions.open_at(tx.db, session.bot, session.chat, session.thread) if session.seat else ()
    )
    ours = session.guest, session.workspace
    return [
        mate.id for mate in here if mate is not session and (mate.guest, mate.workspace) == ours
    ]


def extend(use: ToolUse, name: str) -> tuple[Delegation, Call]:
    """Check and describe a tool's delegation to the named member. Raises `Refusal`."""
    tx, turn, session = use.tx, use.turn, use.session
    if turn.state not in turns.ACTIVE or turn.stopped_by:
        raise Refusal("nothing_running")
    # A token would get all the agents through its one, and a goal would spend past its cap.
    if not turn.person or steps.flow_of(turn):
        raise Refusal("cannot_pass_on")
    link = Delegation(
        session=session.id,
        thread=turn.thread,
        asker=turn.asker,
        role=str(steerers.least_role(tx, turn)),
        mode=session_config.strictest(turn.mode or "read", session_config.mode_for(tx, turn)),
        depth=turn.depth + 1,
        steerers=tuple(steerers.of(tx, turn)),
        is_confined=bool(session.sandbox),
    )
    call = link.caller(tx)
    if not (call.team and session.seat):
        raise Refusal("no_team")
    wanted = name.strip().removeprefix("@")
    call = call.to(next((m for m in call.team.members if m.lower() == wanted.lower()), wanted))
    _check_member(call, link)
    caps = tx.config.teams
    if link.depth > caps.max_depth:
        raise Refusal("chain_too_deep", limit=caps.max_depth)
    lately = teams.count_passed_on(tx.db, session.bot, session.chat, since=tx.now - HOUR)
    if lately >= caps.max_per_hour:
        raise Refusal("chain_too_fast", limit=caps.max_per_hour)
    return link, call


def _check_member(call: Call, link: Delegation) -> None:
    admission.check_agent(call, call.agent)
    if not (agent := call.tx.config.agents.get(call.agent)):
        raise Refusal("member_gone", agent=call.agent)
    if link.mode not in ("auto", *agent.traits.modes):
        raise Refusal("mode_not_held", agent=call.agent, modes=", ".join(agent.traits.modes))
    if link.is_confined and not agent.is_confined(for_others=True):
        raise Refusal("leaves_sandbox", agent=call.agent)
