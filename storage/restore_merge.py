"""Takes into a restored SQLite file what the replaced one knows to have happened since."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from storage import marks, revocations, sqlite
from storage.attached import SAME_AUDIT_ENTRY, Relation, columns, copy, relation, values
from storage.backlog import HELD
from storage.revocations import Right
from storage.turns import UNFINISHED

log = logging.getLogger(__name__)

DROPPED = "dropped: the database was restored"

_LISTENING = f"{marks.BEGAN}*", f"{marks.HEARD}*"
_IS_UNFINISHED = f"state IN {UNFINISHED}"

Gap = Literal["missing", "unreadable", "earlier", "unrelated"]


@dataclass(slots=True)
class Carried:
    gap: Gap | None = None
    """Why the replaced database could not show all that was revoked since the backup."""
    revoked: list[Right] = field(default_factory=list)
    """What the backup allowed, and stays revoked."""
    limits: list[Right] = field(default_factory=list)
    """The limits that were added or tightened since the backup, and stay."""
    valid: list[Right] = field(default_factory=list)
    """If there is a gap, all the rights that are valid now."""
    later_turns: list[str] = field(default_factory=list)
    closed_sessions: list[str] = field(default_factory=list)
    """The sessions that were begun after the backup, and were still open."""
    unfinished_turns: list[str] = field(default_factory=list)
    """The turns that had not ended in the replaced database, whose cards still say so."""
    unsent: list[str] = field(default_factory=list)
    """The keys of the replies that the replaced database had yet to send."""
    dropped_events: list[int] = field(default_factory=list)


def carry_over(restored: Path, replaced: Path, now: float) -> Carried:
    """Merge what happened since a backup. `replaced` is only read, and may be missing or bad."""
    carried = Carried()
    with closing(sqlite3.connect(restored.as_uri(), uri=True, isolation_level=None)) as db:
        sqlite.make_durable(db)
        is_unhandled = "outcome IS NULL OR outcome = ?"
        unhandled = values(db, f"SELECT seq FROM inbox WHERE {is_unhandled}", HELD)
        db.execute(
            f"UPDATE inbox SET outcome = ?, body = x'' WHERE {is_unhandled}", (DROPPED, HELD)
        )
        db.execute("DELETE FROM undone")
        before, known_since = revocations.rights(db, now), None
        if not replaced.exists():
            carried.gap = "missing"
        else:
            with _if_readable(carried):
                db.execute("ATTACH ? AS replaced", (f"{replaced.as_uri()}?mode=ro",))
                known_since = _carry(db, carried, now)
        if known_since is None:
            # Each bot starts as if for the first time, since any earlier message may have run.
            db.execute("DELETE FROM main.marks WHERE name GLOB ? OR name GLOB ?", _LISTENING)
        db.execute(
            "INSERT INTO main.marks VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = max(value, excluded.value)",
            (marks.FORGOTTEN, known_since or now),
        )
        after = revocations.rights(db, now)
        still_dropped = values(db, "SELECT seq FROM main.inbox WHERE outcome = ?", DROPPED)
    gone = set(before) - set(after)
    carried.revoked = [right for right in before if right in gone]
    if carried.gap:
        has_new_token = any(right.kind == "new_web_token" for right in carried.limits)
        carried.valid = [
            right for right in after if not (right.kind == "web_token" and has_new_token)
        ]
    carried.dropped_events = sorted({*unhandled} & {*still_dropped})
    return carried


@contextmanager
def _if_readable(carried: Carried) -> Iterator[None]:
    """Note an unreadable table and go on, so that the other tables are still carried over."""
    try:
        yield
    except sqlite3.Error as error:
        log.warning("Not all that happened since the backup can be read: %s", error)
        carried.gap = "unreadable"


def _carry(db: sqlite3.Connection, carried: Carried, now: float) -> float | None:
    db.execute("SELECT version_num FROM replaced.alembic_version").fetchall()
    related: Relation = "unrelated"
    with _if_readable(carried):
        related = relation(db)
        carried.gap = None if related == "later" else related
    if related == "later":
        with _if_readable(carried):
            revocations.remove_revoked(db, now)
        with _if_readable(carried):
            revocations.remove_lifted(db)
        with _if_readable(carried):
            revocations.follow_workflows(db)
    if related != "earlier":
        for take in revocations.LIMITS:
            with _if_readable(carried):
                carried.limits += take(db)
        for step in (_carry_turns, _carry_replies):
            with _if_readable(carried):
                step(db, carried)
    if related == "later":
        with _if_readable(carried):
            _carry_facts(db)
    for record in (_carry_audit, _carry_keys, _carry_documents):
        with _if_readable(carried):
            record(db)
    return _carry_events(db)


def _carry_events(db: sqlite3.Connection) -> float | None:
    """Copy the inbox. Returns the time from which it knows every message, if there is one."""

    def mark(which: str, pick: str, name: str) -> float:
        query = f"SELECT {pick}(value) FROM {which}.marks WHERE name GLOB ?"
        return float(db.execute(query, (f"{name}*",)).fetchone()[0] or 0)

    if mark("replaced", "max", marks.HEARD) < mark("main", "max", marks.HEARD):
        return None  # It is the older of the two.
    copy(db, "inbox", key="bot, key", update_if=f"outcome = '{DROPPED}'")
    copy(db, "heard_chats")
    if columns(db, "replaced", "unread_chats"):
        copy(db, "unread_chats", key="bot, chat")
    copy(db, "marks", key="name")
    # Only a bot that catches up notes when it began to listen.
    [first_event] = values(db, "SELECT coalesce(min(received_at), 0) FROM replaced.inbox")
    began = mark("replaced", "min", marks.BEGAN) or float(first_event)
    return max(began, mark("replaced", "max", marks.FORGOTTEN)) or None


def _carry_turns(db: sqlite3.Connection, carried: Carried) -> None:
    """Copy every turn, since spend and guests' quotas are summed from them."""
    new = "SELECT id FROM replaced.{0} WHERE {1} EXCEPT SELECT id FROM main.{0}"
    closing_now = f"state = 'open' AND NOT coalesce({revocations.KEEPS_ITS_MODE}, 0)"
    closed = values(db, new.format("sessions AS theirs", closing_now))
    later = values(db, new.format("turns", "1"))
    copy(db, "sessions", state=f"CASE WHEN {closing_now} THEN 'closed' ELSE state END", goal="NULL")
    is_behind = f"{_IS_UNFINISHED} OR state = 'interrupted' AND excluded.ended_at IS NOT NULL"
    copy(db, "turns", key="id", update_if=is_behind)
    carried.closed_sessions, carried.later_turns = closed, later
    carried.unfinished_turns = values(db, f"SELECT id FROM replaced.turns WHERE {_IS_UNFINISHED}")
    copy(db, "rooms")  # A session group's spend counts toward the chat that it came from.
    copy(db, "approvals", key="id", update_if="verdict = 'pending'")
    for table in ("turn_steps", "feedback", "hand_offs", "team_contexts", "reactions", "undos"):
        copy(db, table)
    copy(db, "talk", "(bot, chat, message) NOT IN (SELECT bot, chat, message FROM main.talk)")


def _carry_replies(db: sqlite3.Connection, carried: Carried) -> None:
    """Copy the outbox, so that unsent replies are sent and sent ones are not repeated."""
    is_behind = "excluded.revision != revision OR excluded.state != state"
    copy(db, "outbox", key="key", update_if=is_behind, keep=["follows"], follows="NULL")
    carried.unsent = values(db, "SELECT key FROM replaced.outbox WHERE state = 'pending'")


def _carry_facts(db: sqlite3.Connection) -> None:
    """Take the later facts, so that none that was forgotten comes back and none is lost."""
    if columns(db, "replaced", "facts"):
        copy(db, "facts", key="number")
        db.execute("DELETE FROM main.facts WHERE number NOT IN (SELECT number FROM replaced.facts)")
        copy(db, "marks", f"name = '{marks.LAST_FACT}'", key="name")


def _carry_audit(db: sqlite3.Connection) -> None:
    """Copy the audit log. Entries keep their `seq` if it is free, as exports resume from one."""
    both = f"replaced.audit AS entry JOIN main.audit USING ({SAME_AUDIT_ENTRY})"
    is_new = f"seq NOT IN (SELECT entry.seq FROM {both})"
    [first] = values(db, f"SELECT min(seq) FROM replaced.audit WHERE {is_new}")
    [last] = values(db, "SELECT coalesce(max(seq), 0) FROM main.audit")
    if first is not None:
        copy(db, "audit", is_new, seq=f"seq + {max(last + 1 - first, 0)}")


def _carry_keys(db: sqlite3.Connection) -> None:
    """Copy the API's and webhooks' keys, so each still stands for the turn that it started."""
    copy(db, "signed_bodies")
    copy(db, "workflow_receipts")
    copy(db, "trigger_receipts", "turn_id IN (SELECT id FROM main.turns)")


def _carry_documents(db: sqlite3.Connection) -> None:
    """Copy the web chat's documents, since no other platform's chats go back in time either."""
    is_newer = "excluded.written_at > written_at AND collection != 'secrets'"
    copy(db, "documents", key="owner, collection, key", update_if=is_newer)
