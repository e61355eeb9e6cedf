"""The one procedure behind `/pr`, the buttons and the agent's tool.

It may be cut short anywhere and run again. The branch is stored before the first push, and the
forge is asked for that branch's pull request before each attempt to open one, and after a refusal.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from bot.base import retries
from bot.base.codec import encode
from bot.base.translations import code
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, Unavailable
from bot.features.pull_requests.forges.model import Proposal, PullRequest
from bot.features.pull_requests.opening import description, existing, locks, with_gh
from bot.features.pull_requests.opening.authoring import Author
from bot.features.pull_requests.opening.description import Description
from bot.features.pull_requests.opening.request import OnForge, Outcome, Request
from bot.features.pull_requests.posting import inert
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.publishing import Outlined, Publish, Published
from bot.link.values import Upstream
from bot.sessions import confinement, session_config
from storage import turns
from storage.tables import Session

PATIENCE = 5.0
"""Seconds for which a forge that is down is tried before anyone hears of it."""


class Postponed(Refusal):
    """It cannot be done now, but may be later."""

    after: float | None = None


@contextmanager
def explaining_errors(pushed_to: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Turn the forge's errors into refusals, which say what has become of the work."""
    try:
        yield
    except (Unavailable, ForgeError) as error:
        stage = "pushed" if (branch := pushed_to()) else "kept"
        values = {"reason": str(error).rstrip("."), "branch": code(branch or "")}
        if isinstance(error, Unavailable):
            postponed = Postponed(f"forge_down_{stage}", **values)
            postponed.after = error.after
            raise postponed from error
        cause = "token" if isinstance(error, NoAccess) else "refused"
        raise Refusal(f"forge_{cause}_{stage}", **values) from error


@dataclass(slots=True)
class Opener:
    """Carries out one request. It remembers the steps that a later attempt need not repeat."""

    gateway: Gateway
    key: str
    request: Request
    _attempts: int = 0
    _text: Description | None = None
    _published: Published | None = None
    _branch: str = ""
    _has_tried_to_create: bool = False

    async def run(self) -> Outcome:
        """Raises `Refusal`, or `Failed` for the host."""
        with explaining_errors(lambda: self._branch if self._published else None):
            outcome: Outcome = await retries.up_to(PATIENCE, Unavailable)(self._attempt)
        return outcome

    async def _attempt(self) -> Outcome:
        gateway, request = self.gateway, self.request
        self._attempts += 1
        key = f"{self.key}:{self._attempts}"
        async with locks.alone_in(gateway, request.session):
            site = await gateway.transact(self._site)
            forge = await access.forge_of(gateway, key, site)
            author = await Author.of(gateway, request)
            pull = await existing.find(gateway, key, forge, site) if forge else None
            outline = await existing.outline(gateway, key, forge, site, request.commit)
            if not forge:
                return await with_gh.open_pull_request(key, site, author, outline)
            if pull and pull.state == "open":
                pull, is_changed = await self._update(key, forge, site, author, outline, pull)
            else:
                pull, is_changed = await self._open(key, forge, site, author, outline, pull), True
            on_forge = OnForge(
                await gateway.transact(self._site), author.place, forge.repository, pull
            )
        if self._has_tried_to_create:
            return Outcome("opened", pull.head.branch, pull.url, on_forge)
        return Outcome("updated" if is_changed else "unchanged", self._branch, pull.url, on_forge)

    def _site(self, tx: Transaction) -> Worksite:
        request, session = self.request, tx.db.get_one(Session, self.request.session)
        if session_config.is_workspace_removed(tx.config, session):
            raise link.Failed("workspace_removed", session.workspace or "")
        line = [] if self._published or request.reviewed else turns.unfinished(tx.db, session.id)
        if any(turn.state in turns.STARTED and turn.id != request.turn for turn in line):
            raise Postponed("turn_in_the_way")
        confinement.refresh(tx, session)
        return Worksite.of(tx, session)

    async def _open(
        self,
        key: str,
        forge: Forge,
        site: Worksite,
        author: Author,
        outline: Outlined,
        merged: PullRequest | None,
    ) -> PullRequest:
        settings, upstream = access.settings_of(self.gateway, site.workspace), site.spec.upstream
        target = target_of(outline)
        text = self._text = self._text or await author.describe(self.key, outline)
        if not upstream or (merged and merged.head.branch == upstream.branch):
            branch = description.branch_for(text.title, site.session)
            upstream = Upstream(
                f"{branch}-after-{merged.number}" if merged else branch,
                target,
                await forge.clone_url(settings.fork) if settings.fork else None,
                upstream.start if upstream else None,
            )
        await self._publish(key, forge, site, upstream, author.commit_message(outline, text.title))
        head = await existing.head_of(self.gateway, forge, site, upstream)
        is_draft = self.request.wants_draft(by_default=settings.draft)
        self._has_tried_to_create = True
        try:
            return await forge.create(Proposal(head, target, text.title, text.body, is_draft))
        except ForgeError:
            if (pull := await forge.find(head)) and pull.state == "open":
                return pull
            raise

    async def _update(
        self,
        key: str,
        forge: Forge,
        site: Worksite,
        author: Author,
        outline: Outlined,
        pull: PullRequest,
    ) -> tuple[PullRequest, bool]:
        """Push, and change what was typed. The body stays, since people may have edited it."""
        request, upstream = self.request, site.spec.upstream
        is_fork = pull.head.repository != forge.repository.name
        if not (upstream and upstream.branch == pull.head.branch):
            url = await forge.clone_url(pull.head.repository) if is_fork else None
            upstream = Upstream(pull.head.branch, pull.target, url)
        upstream = replace(upstream, target=pull.target)
        published = await self._publish(key, forge, site, upstream, author.commit_message(outline))
        typed = inert(author.plain_title(outline)) if request.title and not request.turn else None
        title = None if typed == pull.title else typed
        is_draft = None if request.is_draft == pull.is_draft else request.is_draft
        if is_edited := title is not None or is_draft is not None:
            pull = await forge.edit(pull.number, title=title, is_draft=is_draft)
        is_changed = is_edited or published.outcome == "pushed"
        return replace(pull, commit=published.commit), is_changed

    async def _publish(
        self, key: str, forge: Forge, site: Worksite, upstream: Upstream, message: str
    ) -> Published:
        self._branch = upstream.branch
        if not self._published:
            gateway = self.gateway
            login = await forge.git_login()
            site = await gateway.transact(partial(_store, site, upstream))
            action = Publish(upstream, message, self.request.commit)
            published = await site.perform(gateway, f"{key}:publish", action, Published, login)
            if published.outcome == "conflict":
                raise link.Failed("push_conflict", upstream.branch)
            self._published = published
        return self._published


def target_of(outline: Outlined) -> str:
    if not outline.target:
        raise Refusal("no_pull_request_target")
    return outline.target


def _store(site: Worksite, upstream: Upstream, tx: Transaction) -> Worksite:
    session = tx.db.get_one(Session, site.session)
    session.checkout = encode(replace(Worksite.of(tx, session).spec, upstream=upstream))
    return Worksite.of(tx, session)
