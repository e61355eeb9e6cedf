"""Who may choose which permission mode, for a session or for the runs of a schedule."""

from bot.base.roles import Role
from bot.config.agents import Agent
from bot.core.refusals import Refusal
from bot.link.messages import Permissions
from bot.router.call import Call, role_for
from bot.sessions import session_config
from storage.tables import Session


def require(call: Call, session: Session, agent: Agent, choice: Permissions) -> None:
    workspace = session_config.workspace_of(call.tx.config, session)
    is_guarded = workspace and (workspace.approvers or not workspace.self_approval)
    lifts_read = agent.permissions == "read" != choice
    is_for_owners = choice == "auto" or (choice == "edits" and is_guarded) or lifts_read
    call.require(Role.OWNER if is_for_owners else role_for(call, "mode", Role.MEMBER))
    if choice not in agent.traits.modes:
        raise Refusal("mode_not_held", agent=session.agent, modes=", ".join(agent.traits.modes))
