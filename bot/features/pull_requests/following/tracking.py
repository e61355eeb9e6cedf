"""Beginning to follow a pull request, changing what is stored of it, and reaching it from a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.following import card
from bot.features.pull_requests.following.state import Followed, Progress, Seen, repository_of
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.model import PullRequest, Repository
from bot.features.pull_requests.worksite import Worksite
from bot.link.messages import Failed
from bot.link.publishing import Fetch, Fetched, Incoming
from bot.sessions import lifecycle, queue
from storage import pull_requests, turns
from storage.tables import Session, new_id
from storage.tables.pull_requests import FollowedPullRequest

FOLLOWED = "followed"
"""The topic that is woken when a pull request is newly followed, or should be read soon."""


class Hurried(set[str]):
    """The ids of the pull requests to read at once."""


def begin(
    tx: Transaction,
    site: Worksite,
    place: Place,
    opener: str,
    repository: Repository,
    pull: PullRequest,
) -> None:
    """Follow a pull request that a session has just pushed to. It leaves any earlier session."""
    pull = replace(pull, body="")
    known = pull_requests.numbered(tx.db, repository.api_url, repository.name, pull.number)
    if known and known.state == "open" and known.session_id != site.session:
        with changing(earlier := Followed.load(tx, known)):
            drop(earlier, by=opener)
    if known and known.state == "open":
        followed = Followed.load(tx, known)
        checks = followed.seen.checks if followed.seen.pull.commit == pull.commit else ()
        followed.seen = replace(followed.seen, pull=pull, checks=checks)
    else:
        row = FollowedPullRequest(
            id=known.id if known else new_id(),
            state="open",
            workspace=site.workspace,
            kind=repository.kind,
            api_url=repository.api_url,
            repository=repository.name,
            number=pull.number,
            url=pull.url,
            session_id=site.session,
            bot=place.bot,
            chat=place.chat,
            thread=place.thread,
            opener=opener,
            commit=pull.commit,
            seen=b"",
            progress=b"",
            created_at=tx.now,
            ended_at=None,
        )
        has_past = bool(known or (site.spec.upstream and site.spec.upstream.start))
        progress = Progress(skips="comments" if has_past else None)
        followed = Followed(tx, tx.db.merge(row), Seen(pull), progress)
    with changing(followed):
        followed.progress.pushed_at = tx.now
    read_soon(followed)


def open_for(tx: Transaction, session_id: str) -> FollowedPullRequest | None:
    return pull_requests.open_for(tx.db, session_id)


def load(tx: Transaction, pull_request_id: str) -> Followed | None:
    """A pull request that is still followed."""
    row = pull_requests.get(tx.db, pull_request_id)
    return Followed.load(tx, row) if row and row.state == "open" else None


@contextmanager
def changing(followed: Followed) -> Iterator[None]:
    """Store what the block changes, and draw the card."""
    yield
    followed.save()
    card.draw(followed)


def read_soon(followed: Followed) -> None:
    tx = followed.tx
    tx.then(tx.services.state(Hurried).add, followed.row.id)
    tx.wake(FOLLOWED)


def drop(followed: Followed, by: str) -> None:
    followed.row.state, followed.row.ended_at = "dropped", followed.tx.now
    followed.progress.decided_by = by
    let_go(followed, by)


def keeps_checkout(tx: Transaction, session: Session) -> bool:
    """A session that is resumed must find the work of its open pull request."""
    return bool(open_for(tx, session.id))


def let_go(followed: Followed, by: str) -> None:
    """Give up all that was kept for a pull request that is no longer followed."""
    abandon_work(followed, by)
    if (session := followed.session) and session.state != "open":
        lifecycle.remove_checkout(followed.tx, session, by)


def abandon_work(followed: Followed, by: str) -> None:
    """Give up the current round, and all events that wait."""
    tx, source = followed.tx, followed.source
    for event in pull_requests.waiting_events(tx.db, followed.row.id):
        event.body = None
    held = followed.progress.round and followed.progress.round.held
    followed.progress.round = followed.progress.halt = None
    followed.save()  # Stopping a turn calls listeners, which load it.
    if turn := turns.latest_from(tx.db, source):
        queue.stop(tx, turn, by)
    queue.release(tx, held or ())


@dataclass(frozen=True, slots=True)
class Remote:
    """What a job needs of a followed pull request, outside a transaction."""

    workspace: str
    repository: Repository
    pull: PullRequest
    progress: Progress
    site: Worksite | None
    """None if its session has been deleted."""

    async def forge(self, gateway: Gateway) -> Forge:
        return await access.connect(gateway, self.workspace, self.repository)

    async def fetch_tips(self, gateway: Gateway, key: str) -> Incoming:
        """Have the host fetch the head and the target, as they are now. Raises `Failed`."""
        assert self.site
        pull, login = self.pull, await (await self.forge(gateway)).git_login()
        fetch = Fetch((pull.ref, f"refs/heads/{pull.target}"))
        head, target = (await self.site.perform(gateway, key, fetch, Fetched, login)).commits
        if not (head and target):
            raise Failed("no_such_branch", pull.target if head else pull.head.branch)
        return Incoming(head, target)


async def look_up(gateway: Gateway, pull_request_id: str) -> Remote | None:
    def read(tx: Transaction) -> Remote | None:
        if not (row := pull_requests.get(tx.db, pull_request_id)):
            return None
        followed = Followed.load(tx, row)
        site = Worksite.of(tx, session) if (session := followed.session) else None
        return Remote(
            row.workspace, repository_of(row), followed.seen.pull, followed.progress, site
        )

    return await gateway.transact(read)
