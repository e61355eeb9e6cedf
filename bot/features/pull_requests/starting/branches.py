"""Fetches someone else's branch, so that a session can start on it."""

from contextlib import suppress

from msgspec.structs import replace

from bot.base.translations import code, one_line
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, Unavailable
from bot.features.pull_requests.forges.model import Head, PullRequest
from bot.features.pull_requests.starting import material
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.peer import HostAway
from bot.link.publishing import Fetch, Fetched
from bot.link.values import Upstream
from bot.sessions import context, lifecycle, queue
from bot.sessions.failures import failure_card
from connectors.card import Card
from storage import turns
from storage.tables import Session, Turn

DEADLINE = 900.0
"""Seconds for a job that fetches a branch."""
ERRORS = Refusal, link.Failed, ForgeError, Unavailable, TimeoutError
"""How a branch cannot be had. `explanation` puts each into words."""

_BRIEFING = (
    "\nYour checkout began at the latest commit of the branch {branch}, which others have written."
    " Commit on the local branch that is checked out, and do not rewrite their commits."
    " Updating the pull request pushes your commits to that branch."
)


async def of_pull_request(
    gateway: Gateway, key: str, site: Worksite, forge: Forge, pull: PullRequest
) -> Upstream:
    """An open pull request's branch. Raises one of `ERRORS`."""
    name, head = material.name_of(forge, pull.number), pull.head
    if pull.state != "open":
        raise Refusal(f"start_{pull.state}", name=name)
    if not head.repository:
        raise Refusal("start_fork_gone", name=name)
    own = f"refs/heads/{head.branch}"
    if head.repository.lower() == forge.repository.name.lower():
        # A forge may move the pull request's ref only a while after a push.
        url, fetched = None, await _fetch(gateway, key, site, forge, Fetch((own, pull.ref)))
        _refuse_base(head.branch, fetched)
    else:
        url = await forge.clone_url(head.repository)
        fetched = await _fetch(gateway, key, site, forge, Fetch((pull.ref,)))
        if not any(fetched.commits):
            fetched = await _fetch(gateway, f"{key}:fork", site, forge, Fetch((own,), url))
    commit = next(filter(None, fetched.commits), None)
    if not commit:
        raise Refusal("start_no_branch", branch=shown(head.branch))
    await _fetch_target(gateway, key, site, forge, pull.target)
    return Upstream(head.branch, pull.target, url, commit)


async def named(
    gateway: Gateway, key: str, site: Worksite, forge: Forge | None, typed: str
) -> tuple[Upstream, PullRequest | None]:
    """A branch of the remote, with its open pull request. Raises one of `ERRORS`."""
    names = typed, typed.removeprefix("origin/")
    refs = tuple(f"refs/heads/{name}" for name in names)
    fetched = await _fetch(gateway, key, site, forge, Fetch(refs))
    for branch, commit in zip(names, fetched.commits, strict=True):
        if commit:
            _refuse_base(branch, fetched)
            pull = await _open_from(forge, branch) if forge else None
            target = pull.target if pull else fetched.base
            await _fetch_target(gateway, key, site, forge, target)
            return Upstream(branch, target, start=commit), pull
    raise Refusal("start_no_branch", branch=shown(typed))


async def sandbox_problem(
    gateway: Gateway, key: str, site: Worksite, agent: str
) -> link.Failure | None:
    """Why the host cannot confine this agent. It is asked before any session depends on that."""
    configured = gateway.config.agents.get(agent)
    if not (configured and configured.is_confined(for_others=True)):
        return None
    spec = replace(site.spec, sandbox=gateway.config.sandbox_for(configured))
    host, request = gateway.hosts[site.host], link.InspectWorkspace(site.session, spec)
    try:
        await host.request(f"{key}:sandbox", request, bool, queue.INSPECTION_DEADLINE)
    except HostAway:
        raise
    except link.Failed as error:
        return error.failure
    return None


def explanation(tx: Transaction, place: Place, error: Exception) -> Card:
    """Say why a branch could not be had: a refusal, the host's failure, or the forge's."""
    i18n = tx.i18n(place)
    if isinstance(error, Refusal):
        return Card(text=i18n.markdown(f"refusal.{error.reason}", **error.values))
    if isinstance(error, link.Failed):
        return failure_card(tx, place, error.failure)
    reason = material.reason_for(i18n, error)
    return Card(text=i18n.markdown("start.forge_failed", reason=reason))


def announcement(tx: Transaction, session: Session, upstream: Upstream, name: str | None) -> str:
    """Say where a session has started. `name` is that of the branch's pull request."""
    i18n, branch = tx.i18n(Place.of(session)), shown(upstream.branch)
    key = "start.on_pull_request" if name else "start.on_branch"
    key = "start.on_forks_base" if upstream.branch == upstream.target else key
    said = i18n.markdown(key, branch=branch, name=name, workspace=session.workspace)
    return f"{said}\n\n{i18n.markdown('start.confined')}" if session.sandbox else said


def is_new(tx: Transaction, session: Session) -> bool:
    """Whether the session's agent has yet to be told anything."""
    return not (session.resume or turns.latest(tx.db, session.id, "done"))


def brief(tx: Transaction, turn: Turn, session: Session) -> str:
    """Tell a new conversation whose branch it is on."""
    spec = None if session.resume else lifecycle.checkout_of(session)
    if not (spec and spec.upstream and spec.is_foreign and is_new(tx, session)):
        return ""
    return _BRIEFING.format(branch=context.literal(spec.upstream.branch))


def shown(branch: str) -> str:
    return code(one_line(branch, 100))


async def _fetch(
    gateway: Gateway, key: str, site: Worksite, forge: Forge | None, fetch: Fetch
) -> Fetched:
    login = await forge.git_login() if forge else None
    return await site.perform(gateway, f"{key}:fetch", fetch, Fetched, login)


async def _fetch_target(
    gateway: Gateway, key: str, site: Worksite, forge: Forge | None, target: str | None
) -> None:
    """`/diff` compares with it, and a new checkout's own fetch has no token."""
    if forge and target:
        await _fetch(gateway, f"{key}:target", site, forge, Fetch((f"refs/heads/{target}",)))


def _refuse_base(branch: str, fetched: Fetched) -> None:
    if branch in (fetched.base, fetched.default):
        raise Refusal("start_on_base", branch=shown(branch))


async def _open_from(forge: Forge, branch: str) -> PullRequest | None:
    with suppress(ForgeError, Unavailable):  # `/pr` looks for it again.
        pull = await forge.find(Head(forge.repository.name, branch))
        return pull if pull and pull.state == "open" else None
    return None
