"""What a schedule's runs may do without asking: their mode and their rules.

A choice holds for the agent and the workspace that it was made for. Any member can point a session
at others, and must not take an owner's choice along.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from bot.base.codec import decode
from bot.base.roles import Role
from bot.config.agents import Agent
from bot.config.model import Config
from bot.core.access import Rights
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import rules
from bot.link.messages import Permissions, WorkspaceSpec
from bot.router import modes
from bot.router.call import Call
from bot.sessions import choices, lifecycle, session_config
from bot.sessions.hooks import Allowance
from connectors.model import Person
from storage import schedules
from storage.tables import Session, Turn
from storage.tables.schedules import Schedule

MAX_RULES = 200


@dataclass(frozen=True, slots=True)
class NextRun:
    """Where a schedule's next run would go, and what it might do there."""

    session: Session
    """The open session that it would join, or else an unsaved one like that which it would open."""
    agent: Agent
    mode: Permissions
    rules: tuple[str, ...]


def next_run(tx: Transaction, schedule: Schedule) -> NextRun | None:
    """None if the run would have no agent or no workspace."""
    session = _open_session(tx, schedule) or _new_session(tx, schedule)
    if not (session and (agent := session_config.agent_of(tx.config, session))):
        return None
    allowed = _in_session(tx.config, schedule, session)
    own = session_config.mode_of(tx.config, session, agent)
    mode = allowed.mode or session_config.strictest(own, schedule.permissions or "auto")
    return NextRun(session, agent, mode, allowed.rules)


def of_turn(tx: Transaction, turn: Turn, session: Session) -> Allowance | None:
    schedule = schedules.of_source(tx.db, turn.source)
    return _in_session(tx.config, schedule, session) if schedule else None


def settle(call: Call, schedule: Schedule) -> None:
    """Fix a new schedule's mode at what it is now. If its maker could not choose that, cap it."""
    if run := next_run(call.tx, schedule):
        schedule.permissions = run.mode
        if not schedule.made_in:
            with suppress(Refusal):
                choose_mode(call, schedule, run.mode)


def choose_mode(call: Call, schedule: Schedule, mode: Permissions) -> None:
    if schedule.name:
        raise Refusal("schedule_mode_is_declared")
    run = _required_run(call, schedule)
    modes.require(call, run.session, run.agent, mode)
    _bind(schedule, run.session)
    schedule.mode = schedule.permissions = mode
    schedule.mode_chosen_over = session_config.configured_mode(
        call.tx.config, run.session, run.agent
    )


def allow(call: Call, schedule: Schedule, rule: str) -> None:
    """Add a rule. One for more than a single command or file is for owners, as a workspace's is."""
    run = _required_run(call, schedule)
    call.require_approver(run.session, askers=[schedule.author or ""])
    if call.role < Role.OWNER and ({*"*?["} & {*rule} or rules.patterns([rule], "tool")):
        raise Refusal("schedule_rule_is_wide")
    if len(run.rules) >= MAX_RULES:
        raise Refusal("too_many_schedule_rules", limit=MAX_RULES)
    add_rules(schedule, run.session, [rule])


def disallow(call: Call, schedule: Schedule, rule: str) -> None:
    if rule not in schedule.rules.splitlines():
        raise Refusal("no_such_schedule_rule")
    schedule.rules = _as_lines(kept for kept in schedule.rules.splitlines() if kept != rule)


def add_rules(schedule: Schedule, session: Session, added: Iterable[str]) -> None:
    _bind(schedule, session)
    schedule.rules = _as_lines([*dict.fromkeys((*schedule.rules.splitlines(), *added))][:MAX_RULES])


def _in_session(config: Config, schedule: Schedule, session: Session) -> Allowance:
    allowed, agent = Allowance(), session_config.agent_of(config, session)
    if agent and schedule.settled_for == _target_of(session):
        allowed = Allowance(rules=tuple(schedule.rules.splitlines()))
        over = schedule.mode_chosen_over
        configured = session_config.configured_mode(config, session, agent)
        if schedule.mode and over and session_config.strictest(over, configured) == over:
            allowed = replace(allowed, mode=session_config.strictest(schedule.mode))
    declared = config.schedules.get(schedule.name or "")
    if (
        declared
        and declared.agent in (None, session.agent)
        and declared.workspace in (None, session_config.workspace_name(config, session))
    ):
        allowed = Allowance(declared.mode, (*declared.allow, *allowed.rules))
    return allowed


def _target_of(session: Session) -> str:
    spec = lifecycle.checkout_of(session)
    return f"{session.agent} {spec.path if spec else ''}"


def _bind(schedule: Schedule, session: Session) -> None:
    """Drop what was chosen for another agent or workspace than this session's."""
    if schedule.settled_for != (target := _target_of(session)):
        schedule.settled_for, schedule.mode, schedule.rules = target, None, ""


def _as_lines(kept: Iterable[str]) -> str:
    return "".join(f"{rule}\n" for rule in kept)


def _required_run(call: Call, schedule: Schedule) -> NextRun:
    if not (run := next_run(call.tx, schedule)):
        raise Refusal("no_workspace")
    return run


def _open_session(tx: Transaction, schedule: Schedule) -> Session | None:
    return None if schedule.is_fresh else _call_at_home(tx, schedule).open_session


def _new_session(tx: Transaction, schedule: Schedule) -> Session | None:
    home, name = Place.of(schedule), schedule.workspace
    found = decode(schedule.checkout, WorkspaceSpec) if schedule.checkout else None
    spec = choices.as_configured(tx.config, name, found) if name and found else None
    chosen = (name, spec) if name and spec else choices.workspace(tx, home, name)
    agent = schedule.agent or _call_at_home(tx, schedule).agent
    if not chosen or agent not in tx.config.agents:
        return None
    session = Session(
        bot=home.bot,
        chat=home.chat,
        thread=home.thread,
        title="",
        agent=agent,
        driver="",
        permissions="auto",
        commands="",
        created_at=tx.now,
    )
    lifecycle.set_agent(tx, session, agent)
    lifecycle.set_workspace(session, *chosen)
    return session


def _call_at_home(tx: Transaction, schedule: Schedule) -> Call:
    home = Place.of(schedule)
    call = Call(tx=tx, sender=Person(id=""), rights=Rights(Role.MEMBER), place=home, home=home)
    if schedule.is_fresh:
        return call
    call, seat = call.living_at(home), schedule.agent
    return call.to(seat) if seat and call.team and seat in call.team.members else call
