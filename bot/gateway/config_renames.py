"""Recognises a renamed agent by its settings, and a renamed workspace by its folder."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bot.config.agents import Agent
from bot.core import renames
from bot.core.transaction import Transaction
from bot.sessions import relocation
from storage import names
from storage.tables.names import Kind, Named

log = logging.getLogger(__name__)


class Fingerprint(NamedTuple):
    program: str
    settings: str


def follow(tx: Transaction) -> None:
    _follow(tx, "agent", {name: _fingerprint_of(agent) for name, agent in tx.config.agents.items()})
    folders = {name: str(workspace.path) for name, workspace in tx.config.workspaces.items()}
    _follow(tx, "workspace", {name: Fingerprint(path, path) for name, path in folders.items()})


def _follow(tx: Transaction, kind: Kind, now: Mapping[str, Fingerprint]) -> None:
    rows = names.of_kind(tx.db, kind)
    before = {row.name: Fingerprint(row.family, row.fingerprint) for row in rows}
    renames.rename(tx.db, kind, moves := detect(before, now))
    for old, new in moves.items():
        tx.then(log.info, "The %s %s is now called %s", kind, old, new)
    known = {row.name: row for row in rows}
    for name, (family, fingerprint) in now.items():
        if kind == "workspace" and name in known and known[name].family != family:
            relocation.propose(tx, name, Path(known[name].family), Path(family))
        row = known.pop(name, None) or Named(
            kind=kind, name=name, first_name=name, family="", fingerprint="", created_at=tx.now
        )
        row.family, row.fingerprint = family, fingerprint
        tx.db.add(row)
    for gone in known.values():
        tx.db.delete(gone)


def detect(before: Mapping[str, Fingerprint], now: Mapping[str, Fingerprint]) -> dict[str, str]:
    """Match old names to new: by equal settings, or as a program's only removal and addition."""
    moves: dict[str, str] = {}
    for old, fingerprint in before.items():
        same = (
            name for name, candidate in now.items() if candidate == fingerprint != before.get(name)
        )
        free = [name for name in same if name not in moves.values()]
        if free and now.get(old) != fingerprint:
            moves[old] = free[0]

    def is_an_edit(old: str, new: str) -> bool:
        """Whether this is no rename, because one name stays with an agent that only changed."""
        stays = old in now and now[old].program == before[old].program
        return (stays and old not in moves.values()) or (new in before and new not in moves)

    while edited := [old for old, new in moves.items() if is_an_edit(old, new)]:
        del moves[edited[0]]
    gone = [name for name in before if name not in now and name not in moves]
    come = [name for name in now if name not in before and name not in moves.values()]
    for program in {before[name].program for name in gone}:
        olds = [name for name in gone if before[name].program == program]
        news = [name for name in come if now[name].program == program]
        if len(olds) == len(news) == 1:
            moves[olds[0]] = news[0]
    return moves


def _fingerprint_of(agent: Agent) -> Fingerprint:
    settings = agent.model_dump(exclude={"traits", "fallback"})  # That names another agent.
    return Fingerprint(renames.digest(agent.driver, agent.command), renames.digest(settings))
