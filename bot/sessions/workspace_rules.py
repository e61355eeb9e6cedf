"""Changes to the rules that owners have added to a workspace from a chat."""

from collections.abc import Collection
from typing import Literal

from bot.base.translations import code
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.sessions import session_config
from storage import rules
from storage.tables import Session, WorkspaceRule

MAX_RULES = 200


def add(tx: Transaction, workspace: str, effect: Literal["allow", "deny"], rule: str) -> None:
    if len(rules.of(tx.db, workspace)) >= MAX_RULES:
        raise Refusal("too_many_rules", limit=MAX_RULES)
    configured = tx.config.workspaces.get(workspace)
    path = str(configured.path) if configured else None
    tx.db.merge(WorkspaceRule(workspace=workspace, rule=rule, effect=effect, path=path))


def keep(tx: Transaction, session: Session, allowing: Collection[str]) -> None:
    """Move allow rules from a session to its workspace. None may replace a deny rule."""
    if session_config.is_workspace_removed(tx.config, session):
        raise Refusal("workspace_removed", workspace=session.workspace)
    workspace = session_config.workspace_name(tx.config, session)
    for rule in allowing:
        if rule in session_config.workspace_rules(tx, workspace).deny:
            raise Refusal("rule_is_denied", rule=code(rule))
        add(tx, workspace, "allow", rule)
    forget(session, allowing)


def forget(session: Session, allowing: Collection[str]) -> None:
    """Take rules out of what Always allow has remembered for a session."""
    kept = (rule for rule in session.rules.splitlines() if rule not in allowing)
    session.rules = "".join(f"{rule}\n" for rule in kept)
