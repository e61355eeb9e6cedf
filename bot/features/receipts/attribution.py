"""Decides which turn wrote a line.

A commit's trailers only say where to look, since anyone can write them and one commit may hold the
work of many turns. What settles it is the record that each turn has of the lines that it added.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct
from sqlmodel import Session as Db

from bot.base.codec import decode
from bot.features.receipts import merges
from bot.link.messages import Written
from bot.link.receipts import Squash, Traced
from storage import receipts
from storage.tables import Turn

MAX_SEARCHED = 300
"""The most turns whose records are read."""
SLACK = 1.0
"""A commit's time is in whole seconds."""

Certainty = Literal["confirmed", "unconfirmed", "by_content"]
Absence = Literal["uncommitted", "by_hand", "forgotten", "contradicted"]


@dataclass(frozen=True, slots=True)
class Origins:
    """Where a line comes from."""

    shown: Traced
    """The line where it was asked about."""
    original: Traced | None = None
    """The same line before its pull request was squashed."""
    workspace: str | None = None
    session: str | None = None
    """The session whose checkout was looked at."""


@dataclass(frozen=True, slots=True)
class Attribution:
    turn: Turn
    certainty: Certainty


class _Recorded(Struct):
    written: Written | None = None


def squash_of(db: Db, traced: Traced) -> Squash | None:
    """The pull request to look into, if the line's commit is what one was merged as."""
    merged = receipts.merged_as(db, traced.commit.id) if traced.commit else None
    if not (merged and merged.merge_commit) or merged.commit == merged.merge_commit:
        return None
    ref = merges.seen_of(merged).pull.ref
    return Squash(merged.merge_commit, traced.file, traced.line, merged.commit, ref)


def attribute(db: Db, origins: Origins) -> Attribution | Absence:
    traced = origins.original or origins.shown
    commit = traced.commit
    named = receipts.turns_among(db, commit.turns) if commit else []
    sessions = {turn.session_id for turn in named}
    if not commit and origins.session:
        sessions.add(origins.session)
    elif commit and not origins.original and (merged := receipts.merged_as(db, commit.id)):
        sessions.add(merged.session_id)
    # An agent often commits what earlier turns have left. Clocks may differ, so the named count.
    until = commit.committed_at + SLACK if commit else math.inf
    others = receipts.started_in(db, sessions, before=until, limit=MAX_SEARCHED)
    if found := _by_record(traced, named, others):
        return found
    if commit and len(named) < len(commit.turns):
        return "forgotten"
    # The line may be from another session, as when a fork commits what it has started with.
    if all(map(_is_recorded, named)) and (found := _by_content(db, traced, origins)):
        return found
    if not (commit and named):
        return "by_hand" if commit else "uncommitted"
    possible = [turn for turn in named if _may_have_written(turn, commit.authored_at)]
    return Attribution(possible[-1], "unconfirmed") if possible else "contradicted"


def _by_record(traced: Traced, named: list[Turn], others: list[Turn]) -> Attribution | None:
    """The turn that added the line: below the same line if any did, and else the last named."""
    names = {turn.id for turn in named}
    matches = [
        (traced.digest_in_context in digests, turn.id in names, turn.seq, turn)
        for turn in {turn.id: turn for turn in (*named, *others)}.values()
        if traced.digest in (digests := _digests_of(turn))
    ]
    if not matches:
        return None
    is_in_context, is_named, _, turn = max(matches, key=lambda match: match[:3])
    if not (is_in_context or traced.is_distinctive):
        return Attribution(turn, "unconfirmed") if is_named else None
    return Attribution(turn, "confirmed")


def _by_content(db: Db, traced: Traced, origins: Origins) -> Attribution | None:
    """The turn with this line, if its session had written much of what was added with it."""
    until = traced.commit.authored_at + SLACK if traced.commit else math.inf
    recent = receipts.last_ended(db, origins.workspace, before=until, limit=MAX_SEARCHED)
    digests = [_digests_of(turn) for turn in recent]
    of_session = defaultdict[str, set[int]](set)
    for turn, own in zip(recent, digests, strict=True):
        of_session[turn.session_id] |= own.intersection(traced.neighbours)
    neighbours = len({*traced.neighbours})
    for turn, own in zip(recent, digests, strict=True):
        shared = len(of_session[turn.session_id])
        is_telling = 2 * shared >= neighbours and (traced.is_distinctive or shared > 1)
        if traced.digest_in_context in own and is_telling:
            return Attribution(turn, "by_content")
    return None


def _may_have_written(turn: Turn, authored_at: float) -> bool:
    """Whether a turn may have added a line that its record lacks, as on a branch that it left."""
    if not turn.started_at or authored_at + SLACK < turn.started_at:
        return False
    return not _is_recorded(turn) or authored_at <= (turn.ended_at or math.inf)


def _is_recorded(turn: Turn) -> bool:
    return bool((written := _written_by(turn)) and written.is_whole)


def _written_by(turn: Turn) -> Written | None:
    return decode(turn.result, _Recorded).written if turn.result else None


def _digests_of(turn: Turn) -> set[int]:
    return (_written_by(turn) or Written()).unpack()
