"""Finds the pull request that a session has already, whoever opened it, and its new work."""

from collections.abc import AsyncIterator

from bot.base.translations import Markdown
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.features.pull_requests import access
from bot.features.pull_requests.following import tracking
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.model import Head, PullRequest
from bot.features.pull_requests.worksite import Worksite
from bot.link.failures import Failed
from bot.link.peer import HostAway
from bot.link.publishing import Outline, Outlined
from bot.link.repository import branch_of
from bot.link.values import Upstream


async def find(gateway: Gateway, key: str, forge: Forge, site: Worksite) -> PullRequest | None:
    """The session's open pull request, or else a merged one that another can follow.

    Raises `Refusal` for any other that has ended, since the next would repeat its commits.
    """
    ended = None
    async for pull in _candidates(gateway, forge, site):
        if pull.state == "open":
            return pull
        ended = ended or pull
    if ended and not (
        ended.state == "merged" and await _is_in_target(gateway, key, forge, site, ended)
    ):
        raise Refusal(f"pull_request_{ended.state}", url=Markdown(ended.url))
    return ended


async def outline(
    gateway: Gateway, key: str, forge: Forge | None, site: Worksite, commit: str | None = None
) -> Outlined:
    """The work that the target lacks. Raises `Failed` if there is none."""
    login = await forge.git_login() if forge else None
    return await site.perform(gateway, f"{key}:outline", Outline(commit), Outlined, login)


async def head_of(gateway: Gateway, forge: Forge, site: Worksite, upstream: Upstream) -> Head:
    own, fork = forge.repository.name, access.settings_of(gateway, site.workspace).fork
    if not upstream.url:
        return Head(own, upstream.branch)
    if fork and upstream.url == await forge.clone_url(fork):
        return Head(fork, upstream.branch)
    root = (await forge.clone_url(own)).rpartition(own)[0]
    return Head(upstream.url.removeprefix(root).removesuffix(".git"), upstream.branch)


async def _candidates(gateway: Gateway, forge: Forge, site: Worksite) -> AsyncIterator[PullRequest]:
    row = await gateway.transact(lambda tx: tracking.open_for(tx, site.session))
    if row and (row.api_url, row.repository) == (forge.repository.api_url, forge.repository.name):
        yield await forge.pull_request(row.number)
    if upstream := site.spec.upstream:
        pull = await forge.find(await head_of(gateway, forge, site, upstream))
        # Someone else's branch may have had a pull request long before the session.
        if pull and (pull.state == "open" or not upstream.start or await _is_ours(forge, pull)):
            yield pull
    fork = access.settings_of(gateway, site.workspace).fork
    for repository in filter(None, (forge.repository.name, fork)):
        if pull := await forge.find(Head(repository, branch_of(site.session))):
            yield pull


async def _is_ours(forge: Forge, pull: PullRequest) -> bool:
    return pull.author.login == await forge.login()


async def _is_in_target(
    gateway: Gateway, key: str, forge: Forge, site: Worksite, pull: PullRequest
) -> bool:
    """Whether the target has its very commits, which it does not after a squash or a rebase."""
    try:
        await outline(gateway, f"{key}:merged", forge, site, pull.commit)
    except HostAway:
        raise
    except Failed as error:
        return error.failure.kind == "no_commits"
    return False
