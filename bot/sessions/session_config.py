"""What today's bot.yaml means for a stored session: its agent, its mode and its workspace."""

from pathlib import Path

from bot.base.codec import decode
from bot.base.roles import Role
from bot.config.agents import Agent
from bot.config.model import Config
from bot.config.workspaces import Sandboxed, Workspace
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.mcp import McpServerSpec
from bot.sessions import hooks
from storage import rules
from storage.tables import Session, Turn

_STRICTEST_FIRST: tuple[link.Permissions, ...] = ("read", "ask", "edits", "auto")
_NOTHING_MORE = Sandboxed()


def strictest(*modes: str) -> link.Permissions:
    return next(mode for mode in _STRICTEST_FIRST if mode in modes)


def agent_of(config: Config, session: Session) -> Agent | None:
    """The session's agent, unless bot.yaml has since removed it or changed its driver."""
    agent = config.agents.get(session.agent)
    return agent if agent and agent.driver == session.driver else None


def agent_spec(config: Config, name: str, host: str) -> link.AgentSpec:
    """Build an agent's spec. It may hold secrets, so it is never stored, and ours stay local."""
    agent = config.agents[name]
    inherited = agent.environment(config.environ, others=config.mcp_secrets)
    return link.AgentSpec(
        driver=agent.driver,
        command=agent.command,
        env=inherited if host == link.LOCAL else agent.env,
        options=agent.options,
        model=agent.model,
        name=name,
        inherits=(*agent.traits.variables, *agent.pass_env),
    )


def mcp_servers(config: Config, workspace: str) -> tuple[McpServerSpec, ...]:
    return config.mcp_specs.get(workspace, config.mcp_specs[""])


def loosest_mode(config: Config, agent: Agent) -> link.Permissions:
    """The bound of a new session's mode, before it is known where the session will work."""
    modes = (workspace.sandboxed.mode_for(agent) for workspace in config.workspaces.values())
    return max(modes, key=_STRICTEST_FIRST.index)


def configured_mode(config: Config, session: Session, agent: Agent) -> link.Permissions:
    """The mode that bot.yaml gives a session."""
    return _sandboxed(config, session).mode_for(agent)


def mode_of(config: Config, session: Session, agent: Agent) -> link.Permissions:
    """A session's mode. A later bot.yaml can tighten it, but never loosens it."""
    over, configured = (
        session.mode_chosen_over,
        configured_mode(config, session, agent),
    )
    is_choice_valid = over and strictest(over, configured) == over
    return strictest(session.permissions, "auto" if is_choice_valid else configured)


def mode_for(tx: Transaction, turn: Turn) -> link.Permissions:
    """The mode that a turn would start in now."""
    session = tx.db.get_one(Session, turn.session_id)
    agent, bot = agent_of(tx.config, session), tx.config.all_bots.get(session.bot)
    if not (agent and bot) or (turn.is_planning and not agent.traits.plans):
        return "read"
    rights = bot.guest_permissions if turn.role == str(Role.GUEST) else "auto"
    usual = strictest(mode_of(tx.config, session, agent), turn.permissions or "auto")
    return strictest(allowance_of(tx, turn).mode or usual, rights)


def allowance_of(tx: Transaction, turn: Turn) -> hooks.Allowance:
    session = tx.db.get_one(Session, turn.session_id)
    listeners = tx.registry.listeners(hooks.ALLOWANCE) if turn.source else ()
    return next(filter(None, (give(tx, turn, session) for give in listeners)), hooks.Allowance())


def workspace_name(config: Config, session: Session) -> str:
    """The current name of a session's workspace. A renamed workspace is found by its path."""
    if session.workspace in config.workspaces or not session.checkout:
        return session.workspace or ""
    spec = decode(session.checkout, link.WorkspaceSpec)
    is_at = Path(spec.path).is_relative_to if spec.root else Path(spec.path).__eq__
    holding = (name for name, workspace in config.workspaces.items() if is_at(workspace.path))
    return next(holding, session.workspace or "")


def workspace_of(config: Config, session: Session) -> Workspace | None:
    return config.workspaces.get(workspace_name(config, session))


def is_workspace_removed(config: Config, session: Session) -> bool:
    """Whether the session's workspace has left bot.yaml and its roots, so its rules are unknown."""
    if not session.checkout or workspace_of(config, session):
        return False
    root = decode(session.checkout, link.WorkspaceSpec).root
    return not (root and any(map(Path(root).is_relative_to, config.repos.roots)))


def workspace_rules(tx: Transaction, name: str, session: Session | None = None) -> link.Rules:
    """A workspace's rules for all of its sessions, or else for this one."""
    configured, added = tx.config.workspaces.get(name), rules.of(tx.db, name)
    allow, deny = (configured.allow, configured.deny) if configured else ((), ())
    allow += _sandboxed(tx.config, session).allow if session else ()
    return link.Rules(
        allow=(*allow, *(rule.rule for rule in added if rule.effect == "allow")),
        deny=(*deny, *(rule.rule for rule in added if rule.effect == "deny")),
    )


def _sandboxed(config: Config, session: Session) -> Sandboxed:
    """The workspace's `sandboxed` section, for a confined session that has its own clone."""
    spec = session.checkout and decode(session.checkout, link.WorkspaceSpec)
    workspace = workspace_of(config, session) if spec and spec.sandbox and spec.has_clone else None
    return workspace.sandboxed if workspace else _NOTHING_MORE
