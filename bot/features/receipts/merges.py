"""Who merged a turn's work: as a pull request, or with a flow's Merge button."""

from dataclasses import dataclass

from msgspec import Struct
from sqlmodel import Session as Db

from bot.base.codec import decode
from bot.features.flows.plan import Progress
from bot.features.flows.steps import flow_of
from storage import flows, receipts
from storage.tables import Session, Turn
from storage.tables.flows import Flow
from storage.tables.pull_requests import FollowedPullRequest

MAX_FLOWS = 200


class _Pull(Struct):
    ref: str = ""
    merged_by: str = ""


class Seen(Struct):
    """The part of a followed pull request's `seen` that a receipt needs."""

    pull: _Pull
    verdicts: dict[str, str] = {}


class _Decision(Struct):
    decided_by: str | None = None


@dataclass(frozen=True, slots=True)
class Merge:
    person: str | None
    """Who pressed Merge in the session's chat."""
    url: str = ""
    login: str = ""
    """Who merged it, as the forge knows them."""
    approvers: tuple[str, ...] = ()


def seen_of(row: FollowedPullRequest) -> Seen:
    return decode(row.seen, Seen)


def of(db: Db, turn: Turn, session: Session, commit: str) -> Merge | None:
    row = receipts.merged_as(db, commit)
    if not (row := row or receipts.first_merged(db, session.id, after=turn.created_at)):
        return _by_flow(db, turn, session)
    seen, is_same_chat = seen_of(row), (row.bot, row.chat) == (session.bot, session.chat)
    approvers = tuple(login for login, verdict in seen.verdicts.items() if verdict == "approved")
    person = decode(row.progress, _Decision).decided_by if is_same_chat else None
    return Merge(person, row.url, seen.pull.merged_by, approvers)


def _by_flow(db: Db, turn: Turn, session: Session) -> Merge | None:
    own = filter(None, [flows.get(db, flow_of(turn) or "")])
    later = receipts.ended_flows(db, session, after=turn.created_at, limit=MAX_FLOWS)
    for candidate in (*own, *(it for it in later if _takes_work_of(it, session))):
        progress = decode(candidate.progress, Progress)
        if progress.outcome and progress.outcome.name == "merged" and progress.decided_by:
            return Merge(progress.decided_by)
    return None


def _takes_work_of(flow: Flow, session: Session) -> bool:
    """Each kind of flow has a plan of its own shape, but all name a session or its branch."""
    return session.id[:8].encode() in flow.plan
