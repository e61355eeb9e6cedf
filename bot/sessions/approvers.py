"""Who may say yes in a workspace: to an agent's request, or to a merge."""

from collections.abc import Collection

from bot.base.roles import Role
from bot.core import access
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.sessions import session_config, steerers
from storage.tables import Approval, Session, Turn
from storage.tables.askers import Origin


def objection(
    tx: Transaction, session: Session, person: str, role: Role, *, askers: Collection[str]
) -> Refusal | None:
    """Why the workspace does not let this member allow what `askers` have asked for."""
    if session_config.is_workspace_removed(tx.config, session):
        return Refusal("workspace_removed", workspace=session.workspace)
    if not (workspace := session_config.workspace_of(tx.config, session)):
        return None
    if not workspace.self_approval and person in askers:
        return Refusal("own_turn")
    if workspace.approvers and person not in workspace.approvers and role < Role.OWNER:
        return Refusal("not_an_approver")
    return None


def is_appointed(tx: Transaction, session: Session, person: str) -> bool:
    """Whether bot.yaml has this person decide others' requests, by name or as a second person."""
    workspace = session_config.workspace_of(tx.config, session)
    return bool(workspace and (person in workspace.approvers or not workspace.self_approval))


def askers_of(tx: Transaction, turn: Turn) -> set[str]:
    return {turn.asker, *steerers.of(tx, turn)}


def able_to_answer(tx: Transaction, session: Session, turn: Turn, request: Approval) -> list[str]:
    """The people who can answer a request, the most suitable first."""
    owners = access.owners(tx, session.bot)
    asker = [turn.person] if turn.person and turn.origin is not Origin.BOT else []
    if request.is_question:
        return asker + owners
    people = owners if turn.role == str(Role.GUEST) else asker + owners
    if not (workspace := session_config.workspace_of(tx.config, session)):
        return people
    if workspace.approvers and turn.asker not in workspace.approvers:
        people = [*workspace.approvers, *owners]
    elif not workspace.self_approval:
        people = [*people, *workspace.approvers]
    barred = set() if workspace.self_approval else askers_of(tx, turn)
    return [person for person in people if person not in barred]
