"""What someone asks for when they ask for a pull request, and what comes of it."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from bot.base.translations import Markdown, Translator, code
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests.following import tracking
from bot.features.pull_requests.forges.model import PullRequest, Repository
from bot.features.pull_requests.worksite import Worksite
from bot.link.repository import Propose


class Request(Struct, frozen=True, kw_only=True):
    """It is stored in jobs."""

    place: Place
    session: str
    person: str
    title: str = ""
    """A title that was typed, or shown and allowed."""
    is_draft: bool | None = None
    """None leaves an open pull request as it is, and a new one to bot.yaml."""
    body: str | None = None
    """The body that was shown and allowed, if an agent asks."""
    turn: str | None = None
    """The turn of the agent that asks. It waits, so its work can be committed."""
    reviewed: Propose | None = None
    """A flow's commit and task. That commit is pushed, instead of the session's checkout."""

    def wants_draft(self, *, by_default: bool) -> bool:
        return by_default if self.is_draft is None else self.is_draft

    @property
    def commit(self) -> str | None:
        return self.reviewed.commit if self.reviewed else None


@dataclass(frozen=True, slots=True)
class OnForge:
    """A pull request on a forge that we can follow."""

    site: Worksite
    place: Place
    repository: Repository
    pull: PullRequest


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: Literal["opened", "updated", "unchanged", "unfollowed", "only_pushed"]
    branch: str
    url: str | None
    on_forge: OnForge | None = None

    def follow(self, tx: Transaction, opener: str) -> None:
        if it := self.on_forge:
            tracking.begin(tx, it.site, it.place, opener, it.repository, it.pull)

    def describe(self, i18n: Translator) -> Markdown:
        url = Markdown(self.url or "")
        return i18n.markdown(f"opening.{self.kind}", branch=code(self.branch), url=url)
