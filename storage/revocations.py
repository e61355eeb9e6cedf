"""Carries revocations over a restore, so that nobody may do more after it than before it."""

import sqlite3
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from storage.attached import columns, copy, update, values

Kind = Literal[
    "grant",
    "token",
    "host",
    "schedule",
    "open_chat",
    "allow_rule",
    "deny_rule",
    "mode",
    "budget",
    "web_token",
    "new_web_token",
]


class Right(NamedTuple):
    """A grant, token, schedule, limit or the like, as it is named to an owner."""

    kind: Kind
    name: str
    bot: str | None = None


_IS_CURRENT = "expires_at IS NULL OR expires_at > :now"
_IS_WEB_TOKEN = "collection = 'secrets' AND key = 'token'"
_SHOWN: dict[Kind, str] = {
    "grant": "trim(name || ' ' || person) || ' (' || role || ')', bot FROM grants "
    f"WHERE {_IS_CURRENT}",
    "token": f"name FROM api_tokens WHERE {_IS_CURRENT}",
    "host": "name FROM hosts",
    "schedule": "'“' || substr(coalesce(name, task), 1, 60) || '”', bot FROM schedules "
    "WHERE next_at IS NOT NULL",
    "open_chat": "chat, bot FROM chats WHERE open_workspace IS NOT NULL",
    "allow_rule": "workspace || ': ' || rule FROM workspace_rules WHERE effect = 'allow'",
    "web_token": f"'' FROM documents WHERE {_IS_WEB_TOKEN}",
}
_IDENTITIES = {"grants": "id", "api_tokens": "digest", "hosts": "public_key", "schedules": "id"}
_SAME_PLACE = "theirs.bot = ours.bot AND theirs.chat = ours.chat AND theirs.thread IS ours.thread"


def _mode(column: str) -> str:
    """SQL that ranks a mode: the stricter, the lower."""
    return f"instr('read ask edits auto', {column})"


def _role(column: str) -> str:
    return f"instr('guest member owner', {column})"


KEEPS_ITS_MODE = (
    f"theirs.state = 'open' AND {_mode('theirs.permissions')} < {_mode('theirs.mode_chosen_over')} "
    f"AND NOT EXISTS (SELECT 1 FROM main.sessions AS ours WHERE state = 'open' AND {_SAME_PLACE} "
    "AND coalesce(ours.guest, '') = '')"
)
"""A session from after the backup that must stay open: a new one there would be looser."""


def rights(db: sqlite3.Connection, now: float) -> list[Right]:
    """List all that the restored database lets in or lets run."""
    return [
        Right(kind, *row)
        for kind, query in _SHOWN.items()
        for row in db.execute(f"SELECT {query}", {"now": now})
    ]


def remove_revoked(db: sqlite3.Connection, now: float) -> None:
    """Remove what was revoked. The replaced database must be a later state of the backup."""
    db.execute("CREATE TEMP TABLE spared AS SELECT * FROM main.undone WHERE 0")
    if columns(db, "replaced", "undone"):
        db.execute("INSERT INTO spared SELECT kind, key, at FROM replaced.undone")
    # Someone whose grant was undone may have got another since, and lost that.
    db.execute(
        "DELETE FROM spared WHERE EXISTS (SELECT 1 FROM main.grants, replaced.audit AS entry "
        "WHERE id = spared.key AND action = 'revoke' AND entry.at > spared.at "
        "AND instr(detail, person || ' ') = 1)"
    )
    is_regranted = "(bot, person) IN (SELECT bot, person FROM replaced.grants)"
    for table, key in _IDENTITIES.items():
        valid = (
            f"SELECT {key} FROM replaced.{table} UNION SELECT key FROM spared WHERE kind = :kind"
        )
        is_kept = is_regranted if table == "grants" else "0"
        db.execute(
            f"DELETE FROM main.{table} WHERE {key} NOT IN ({valid}) AND NOT {is_kept}",
            {"kind": table},
        )
        db.execute(
            f"INSERT INTO main.undone (kind, key, at) SELECT :kind, {key}, "
            f"coalesce((SELECT at FROM spared WHERE key = valid.{key}), :now) "
            f"FROM ({valid} EXCEPT SELECT {key} FROM main.{table}) AS valid",
            {"kind": table, "now": now},
        )


def remove_lifted(db: sqlite3.Connection) -> None:
    """Remove the open chats, allow rules, hosts and listed people that a later state lacks."""
    db.execute(
        "UPDATE main.chats AS ours SET open_workspace = NULL WHERE open_workspace IS NOT NULL "
        "AND NOT EXISTS (SELECT 1 FROM replaced.chats AS theirs "
        f"WHERE {_SAME_PLACE} AND theirs.open_workspace = ours.open_workspace)"
    )
    db.execute(
        "DELETE FROM main.workspace_rules WHERE effect = 'allow' AND (workspace, rule, effect) "
        "NOT IN (SELECT workspace, rule, effect FROM replaced.workspace_rules)"
    )
    db.execute(
        "DELETE FROM main.roster WHERE (bot, person, entry) IN (SELECT bot, person, entry "
        "FROM main.roster EXCEPT SELECT bot, person, entry FROM replaced.roster)"
    )
    if columns(db, "replaced", "network_grants"):
        kept = "SELECT id FROM replaced.network_grants"
        db.execute(f"DELETE FROM main.network_grants WHERE id NOT IN ({kept})")


def follow_workflows(db: sqlite3.Connection) -> None:
    """Bring back no saved workflow that an owner has deleted or replaced in a later state."""
    if columns(db, "replaced", "saved_workflows"):
        kept = "SELECT name FROM replaced.saved_workflows"
        db.execute(f"DELETE FROM main.saved_workflows WHERE name NOT IN ({kept})")
        copy(db, "saved_workflows", key="name")


def _narrow_grants(db: sqlite3.Connection) -> Iterable[Right]:
    """Take each person's newer grant, unless it is for a higher role."""
    known = "(bot, person) IN (SELECT bot, person FROM main.grants)"
    is_no_higher = f"{_role('excluded.role')} <= {_role('role')}"
    copy(db, "grants", known, key="bot, person", update_if=is_no_higher)
    asked = "id IN (SELECT id FROM main.access_requests WHERE answer IS NULL)"
    copy(db, "access_requests", asked, key="id")
    return ()


def _limit_hosts(db: sqlite3.Connection) -> Iterable[Right]:
    for column in ("reserved_for", "drain"):
        is_set = f"theirs.public_key = ours.public_key AND theirs.{column} != ''"
        update(db, "hosts", column, column, is_set)
    return ()


def _pause_schedules(db: sqlite3.Connection) -> Iterable[Right]:
    is_paused = "theirs.id = ours.id AND theirs.paused_for IS NOT NULL"
    pause = "paused_for, next_at, trail, skipped_until"
    update(db, "schedules", pause, pause, is_paused)
    # One that bot.yaml has gained since the backup would be declared anew, and run.
    copy(db, "schedules", "name IS NOT NULL AND paused_for IS NOT NULL", key="name")
    return ()


def _add_deny_rules(db: sqlite3.Connection) -> Iterable[Right]:
    denied = "SELECT workspace || ': ' || rule FROM {}.workspace_rules WHERE effect = 'deny'"
    added = values(db, f"{denied.format('replaced')} EXCEPT {denied.format('main')}")
    copy(db, "workspace_rules", "effect = 'deny'", key="workspace, rule")
    return [Right("deny_rule", name) for name in added]


def _tighten_sessions(db: sqlite3.Connection) -> Iterable[Right]:
    """Give each session the stricter mode: its own, its later one, or its successor's."""
    is_successor = (
        f"ours.state = 'open' AND {_SAME_PLACE} AND theirs.seat IS ours.seat "
        "AND theirs.state = 'open' AND theirs.mode_chosen_over IS NOT NULL "
        "AND ours.id NOT IN (SELECT id FROM replaced.sessions WHERE state = 'open')"
    )
    shown = "SELECT id, printf('“%s” (%s)', substr(title, 1, 60), permissions) FROM main.sessions"
    before = set(db.execute(shown))
    is_stricter = f"{_mode('theirs.permissions')} < {_mode('ours.permissions')}"
    for match in ("theirs.id = ours.id", is_successor):
        update(db, "sessions", "permissions", "permissions", f"{match} AND {is_stricter}")
    _keep_common_rules(db, "sessions")
    return [Right("mode", row[1]) for row in db.execute(shown) if row not in before]


def _tighten_schedules(db: sqlite3.Connection) -> Iterable[Right]:
    """Give each schedule the stricter mode, and only the rules that it still has later."""
    if "mode" not in columns(db, "replaced", "schedules"):
        return ()
    theirs, ours = (_mode(f"coalesce({side}.permissions, 'auto')") for side in ("theirs", "ours"))
    is_stricter = f"theirs.id = ours.id AND {theirs} < {ours}"
    update(db, "schedules", "permissions, mode", "permissions, NULL", is_stricter)
    _keep_common_rules(db, "schedules")
    return ()


def _keep_common_rules(db: sqlite3.Connection, table: str) -> None:
    for row, ours, theirs in db.execute(
        f"SELECT id, ours.rules, theirs.rules FROM main.{table} AS ours "
        f"JOIN replaced.{table} AS theirs USING (id) WHERE ours.rules != theirs.rules"
    ).fetchall():
        kept = [rule for rule in ours.splitlines() if rule in theirs.splitlines()]
        rules = "".join(f"{rule}\n" for rule in kept)
        db.execute(f"UPDATE main.{table} SET rules = ? WHERE id = ?", (rules, row))


def _lower_budgets(db: sqlite3.Connection) -> Iterable[Right]:
    shown = (
        "SELECT bot || ' ' || trim(scope || ' ' || subject) || ' ' || printf('%.12g', amount) "
        "|| ' ' || unit FROM main.budgets"
    )
    before = set(values(db, shown))
    # Someone who has lost a budget of their own falls under the one for everyone.
    db.execute(
        "DELETE FROM main.budgets AS ours WHERE scope = 'person' "
        "AND (bot, scope, subject) NOT IN (SELECT bot, scope, subject FROM replaced.budgets) "
        "AND EXISTS (SELECT 1 FROM replaced.budgets WHERE bot = ours.bot AND scope = 'person' "
        "AND subject = '' AND (unit != ours.unit OR amount < ours.amount))"
    )
    is_tighter = "excluded.unit != unit OR excluded.amount < amount"
    copy(db, "budgets", key="bot, scope, subject", update_if=is_tighter)
    return [Right("budget", name) for name in values(db, shown) if name not in before]


def _keep_web_token(db: sqlite3.Connection) -> Iterable[Right]:
    token = f"SELECT value FROM main.documents WHERE {_IS_WEB_TOKEN}"
    before = values(db, token)
    copy(db, "documents", _IS_WEB_TOKEN, key="owner, collection, key")
    return [Right("new_web_token", "")] if before and before != values(db, token) else ()


LIMITS: tuple[Callable[[sqlite3.Connection], Iterable[Right]], ...] = (
    _keep_web_token,
    _narrow_grants,
    _limit_hosts,
    _pause_schedules,
    _add_deny_rules,
    _tighten_sessions,
    _tighten_schedules,
    _lower_budgets,
)
"""Each takes a limit that the replaced database has. It returns those that `rights` cannot show."""
