"""Queries on the rules that were added to workspaces from a chat."""

from collections.abc import Mapping

from sqlalchemy import bindparam
from sqlmodel import Session as Db
from sqlmodel import select

from storage.prepared import Lookup
from storage.tables import WorkspaceRule

_OF = Lookup(WorkspaceRule, WorkspaceRule.workspace == bindparam("workspace"))


def of(db: Db, workspace: str) -> list[WorkspaceRule]:
    return _OF.all(db, workspace=workspace)


def follow_renames(db: Db, paths: Mapping[str, str]) -> None:
    """Move each folder's rules to its workspace's current name, given each one's folder."""
    stored = db.exec(select(WorkspaceRule)).all()
    wanted = [
        WorkspaceRule(
            workspace=name, rule=rule.rule, effect=rule.effect, path=paths.get(name, rule.path)
        )
        for rule in stored
        for name in _names_for(rule, paths)
    ]
    for rule in stored:
        db.delete(rule)
    db.flush()
    for rule in wanted:
        db.merge(rule)


def _names_for(rule: WorkspaceRule, paths: Mapping[str, str]) -> list[str]:
    if paths.get(rule.workspace) == rule.path:
        return [rule.workspace]
    return [name for name, path in paths.items() if path == rule.path] or [rule.workspace]
