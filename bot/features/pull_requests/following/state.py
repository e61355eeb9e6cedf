"""A followed pull request, as it is stored."""

from dataclasses import dataclass
from typing import Literal, Self, cast

from msgspec import Struct

from bot.base.codec import decode, encode
from bot.base.translations import Translator
from bot.config.forges import ForgeKind
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.following.events import Event
from bot.features.pull_requests.forges.model import Check, PullRequest, Repository
from bot.link.publishing import Incoming
from storage.tables import Session
from storage.tables.pull_requests import FollowedPullRequest

SOURCE = "forge"


class Seen(Struct, frozen=True):
    """What the forge has last said."""

    pull: PullRequest
    checks: tuple[Check, ...] = ()
    verdicts: dict[str, Literal["approved", "changes_requested"]] = {}
    """The latest one of each person with write access."""
    version: str = ""


class Round(Struct, kw_only=True):
    """One turn for some events, from fetching what it needs to answering on the forge."""

    id: str
    events: tuple[Event, ...]
    stage: Literal["fetching", "working", "pushing", "answering"] = "fetching"
    incoming: Incoming | None = None
    answers: dict[int, str] = {}
    """The agent's, by the number of the comment."""
    pushed: str = ""
    held: list[str] | None = None
    """The turns that wait for the push, so that it takes none of their work. None if none need."""


class Halt(Struct, frozen=True):
    """Why nothing more is done until a person decides."""

    said: str
    output: str = ""


class Progress(Struct, kw_only=True):
    rounds: int = 0
    """How many have begun since a person last let the bot go on."""
    round: Round | None = None
    halt: Halt | None = None
    skips: Literal["comments", "all"] | None = None
    """Which events of the next reading start nothing, since they may have been dealt with."""
    replaced: str = ""
    """The commit that our last push has replaced. A forge may go on showing it for a moment."""
    pushed_at: float = 0
    ignored: int = 0
    """How many reviews and comments came from people without write access."""
    outage: str = ""
    """Why the forge cannot be read."""
    decided_by: str | None = None
    """Who pressed Merge, or Stop following."""
    is_merging: bool = False


@dataclass(slots=True)
class Followed:
    tx: Transaction
    row: FollowedPullRequest
    seen: Seen
    progress: Progress

    @classmethod
    def load(cls, tx: Transaction, row: FollowedPullRequest) -> Self:
        return cls(tx, row, decode(row.seen, Seen), decode(row.progress, Progress))

    def save(self) -> None:
        row, pull = self.row, self.seen.pull
        row.seen, row.progress = encode(self.seen), encode(self.progress)
        row.commit, row.merge_commit = pull.commit, pull.merge_commit or None

    @property
    def place(self) -> Place:
        return Place.of(self.row)

    @property
    def i18n(self) -> Translator:
        return self.tx.i18n(self.place)

    @property
    def name(self) -> str:
        """What its forge calls it."""
        return f"{'!' if self.row.kind == 'gitlab' else '#'}{self.row.number}"

    @property
    def session(self) -> Session | None:
        """None once retention has deleted it."""
        return self.tx.db.get(Session, self.row.session_id)

    @property
    def max_rounds(self) -> int:
        return access.settings_of(self.tx, self.row.workspace).max_rounds

    @property
    def source(self) -> str:
        """The `source` of the turns of its current round."""
        return f"{SOURCE}:{self.row.id}:{self.progress.round.id if self.progress.round else ''}"


def repository_of(row: FollowedPullRequest) -> Repository:
    return Repository(cast(ForgeKind, row.kind), row.api_url, row.repository)
