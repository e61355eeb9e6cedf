"""Commands for the host. Each follows from what is stored, so none can be lost."""

from pathlib import Path

from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.roles import Role
from bot.config.agents import Agent
from bot.config.model import Config, Workspace
from bot.core.tools import offered_to
from bot.core.transaction import Place, Transaction
from bot.features.teams import team_context
from bot.link import messages as link
from bot.link.peer import Peer
from bot.sessions import budgets, recap
from bot.sessions.approval_card import answers_of
from storage import rules, sessions, turns
from storage.tables import Approval, Session, ToolCall, Turn

_STRICTEST_FIRST: tuple[link.Permissions, ...] = ("read", "ask", "edits", "auto")

_REASONS = {
    "denied": "A person denied this. Do not try another way to do it; say what you need instead.",
    "expired": "Nobody answered the request for permission in time, so it was denied.",
}


def host_of(tx: Transaction, turn: Turn) -> Peer:
    return tx.gateway.hosts[sessions.of(tx.db, turn).host]


def send(tx: Transaction, turn: Turn, command: link.ToHost) -> None:
    """To the turn's host, once this is committed."""
    tx.then(host_of(tx, turn).send, command)


def release(tx: Transaction, session: Session) -> None:
    tx.then(tx.gateway.hosts[session.host].send, link.Release(session=session.id))


def strictest(*modes: str) -> link.Permissions:
    return next(mode for mode in _STRICTEST_FIRST if mode in modes)


def agent_of(config: Config, session: Session) -> Agent | None:
    """The session's agent, unless bot.yaml has lost it, changed its kind, or sandboxed it since."""
    agent, has_sandbox = config.agents.get(session.agent), session.sandbox is not None
    return (
        agent if agent and agent.driver == session.driver and has_sandbox >= agent.sandbox else None
    )


def agent_spec(config: Config, name: str, host: str) -> link.AgentSpec:
    """Never stored, as it may hold secrets. Our own environment's stay on our own machine."""
    agent = config.agents[name]
    return link.AgentSpec(
        driver=agent.driver,
        command=agent.command,
        env=agent.environment(config.environ) if host == link.LOCAL else agent.env,
        options=agent.options,
        model=agent.model,
        name=name,
        inherits=(*agent.traits.variables, *agent.pass_env),
    )


def mode_of(session: Session, agent: Agent) -> link.Permissions:
    """A later bot.yaml can tighten a session's mode, and never loosens it."""
    over = session.mode_chosen_over
    is_choice_valid = over and strictest(over, agent.permissions) == over
    return strictest(session.permissions, "auto" if is_choice_valid else agent.permissions)


def mode_for(tx: Transaction, turn: Turn) -> link.Permissions:
    """The mode that a turn would start in now."""
    session = tx.db.get_one(Session, turn.session_id)
    agent, bot = agent_of(tx.config, session), tx.config.all_bots.get(session.bot)
    if not (agent and bot):
        return "read"
    rights = bot.guest_permissions if turn.role == str(Role.GUEST) else "auto"
    return strictest(mode_of(session, agent), rights, turn.permissions or "auto")


def workspace_name(config: Config, session: Session) -> str:
    """The name that its rules go by: a workspace that bot.yaml has renamed is known by its path."""
    if session.workspace in config.workspaces or not session.checkout:
        return session.workspace or ""
    spec = decode(session.checkout, link.WorkspaceSpec)
    is_at = Path(spec.path).is_relative_to if spec.root else Path(spec.path).__eq__
    holding = (name for name, each in config.workspaces.items() if is_at(each.path))
    return next(holding, session.workspace or "")


def workspace_of(config: Config, session: Session) -> Workspace | None:
    return config.workspaces.get(workspace_name(config, session))


def is_workspace_removed(config: Config, session: Session) -> bool:
    """It is no longer in bot.yaml, nor under a root there, so its rules are unknown."""
    if not session.checkout or workspace_of(config, session):
        return False
    root = decode(session.checkout, link.WorkspaceSpec).root
    return not (root and any(map(Path(root).is_relative_to, config.repos.roots)))


def workspace_rules(tx: Transaction, name: str) -> link.Rules:
    """Those in bot.yaml, and those added from a chat."""
    configured, added = tx.config.workspaces.get(name), rules.of(tx.db, name)
    allow, deny = (configured.allow, configured.deny) if configured else ((), ())
    return link.Rules(
        allow=(*allow, *(each.rule for each in added if each.effect == "allow")),
        deny=(*deny, *(each.rule for each in added if each.effect == "deny")),
    )


def start(tx: Transaction, turn: Turn, boot: str) -> link.Start:
    """Raises `Failed` if bot.yaml no longer has the session's agent, bot or workspace."""
    session = tx.db.get_one(Session, turn.session_id)
    agent, bot = agent_of(tx.config, session), tx.config.all_bots.get(session.bot)
    if not (agent and bot and session.checkout):
        raise link.Failed("agent_changed", session.agent)
    if is_workspace_removed(tx.config, session):
        raise link.Failed("workspace_removed", session.workspace or "")
    workspace, profile = (
        decode(session.checkout, link.WorkspaceSpec),
        tx.gateway.hosts.profile(session.host),
    )
    if not (turn.boot or profile.has(session.agent, workspace.name)):
        raise link.Failed("not_on_host", session.host)
    if not turn.boot:
        _keep_guests_apart(tx, session, turn)
    spec, prompt = agent_spec(tx.config, session.agent, session.host), turn.prompt
    if agent.traits.converses:
        persona = tx.settings(Place(session.bot, session.chat)).instructions
        told = agent.instructions, persona, team_context.briefing(tx, session)
        instructions = "\n\n".join(filter(None, told)).strip()
        spec = replace(spec, model=session.model or agent.model, instructions=instructions)
        prompt = f"{prompt}\n\n{turn.context}{team_context.catch_up(tx, turn, session)}".strip()
    is_guest = turn.role == str(Role.GUEST)
    if is_guest and not agent.holds_guests_to(bot.guest_permissions):
        raise link.Failed("mode_refused", bot.guest_permissions)
    lasting = workspace_rules(tx, workspace_name(tx.config, session))
    allow = *lasting.allow, *session.rules.splitlines()
    place = Place(session.bot, session.chat)
    needs_price = agent.traits.converses and budgets.is_in_money(tx, place, turn.asker)
    return link.Start(
        turn=turn.id,
        boot=boot,
        session=session.id,
        prompt=prompt,
        agent=spec,
        workspace=workspace,
        permissions=mode_for(tx, turn),
        resume=session.resume,
        is_guest=is_guest,
        is_command=turn.origin == "command",
        is_listening=turn.origin == "agent",
        is_fork=session.is_fork,
        rules=link.Rules(allow=() if is_guest else allow, deny=lasting.deny),
        patience=link.Patience(
            agent.stall_after, agent.retry_after, tx.config.idle_after, tx.config.max_live
        ),
        has_policy=tx.gateway.plugins.has_policy,
        tools=offered_to(tx, session, turn) if agent.traits.converses else (),
        needs_price=needs_price,
        prices=tx.config.price_list if needs_price else {},
        private=tuple(map(str, tx.config.own_paths)) if is_guest else (),
        uploads=turns.with_files(tx.db, session.id) if is_guest else (),
    )


def _keep_guests_apart(tx: Transaction, session: Session, turn: Turn) -> None:
    """For a turn that follows from one that was stored before guests had their own sessions."""
    if (turn.asker if turn.role == str(Role.GUEST) else None) != (session.guest or None):
        raise link.Failed("not_own_session")
    if session.guest == sessions.MIXED:
        recap.drop_guests_words(tx, session, turn)
        release(tx, session)


def decision(approval: Approval) -> link.Decide:
    return link.Decide(
        turn=approval.turn_id,
        approval=approval.id,
        allow=approval.verdict in ("allowed", "always", "passed"),
        reason=_reason(approval),
        rule=approval.rule if approval.verdict == "always" else None,
        answers=tuple(answers_of(approval)) if approval.verdict == "answered" else (),
        is_passed=approval.verdict == "passed",
    )


def _reason(approval: Approval) -> str:
    if approval.verdict == "denied" and (approval.decided_by or "").startswith("plugin:"):
        return f"A policy forbids this. Do not try another way to do it. {approval.reason}".strip()
    return _REASONS.get(approval.verdict, "")


def steer(merged: Turn) -> link.Steer:
    return link.Steer(
        turn=merged.merged_into or "",
        message=merged.id,
        text=f"{merged.prompt}\n\n{merged.context}".strip(),
    )


def tool_answer(call: ToolCall) -> link.ToolAnswer:
    return link.ToolAnswer(call.turn_id, call.id, call.answer or "", call.is_error)
