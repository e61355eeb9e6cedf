"""Who may say yes in a workspace: to an agent's request, or to a merge."""

from collections.abc import Collection

from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.router.call import Call
from bot.sessions import session_config
from storage.tables import Session


def require(call: Call, session: Session, *, askers: Collection[str]) -> None:
    if session_config.is_workspace_removed(call.tx.config, session):
        raise Refusal("workspace_removed", workspace=session.workspace)
    if not (workspace := session_config.workspace_of(call.tx.config, session)):
        return
    if not workspace.self_approval and call.sender.id in askers:
        raise Refusal("own_turn")
    if workspace.approvers and call.sender.id not in workspace.approvers and call.role < Role.OWNER:
        raise Refusal("not_an_approver")
