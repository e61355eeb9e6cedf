"""Asks the forge and the host for all that a request's links stand for."""

import asyncio
from dataclasses import dataclass, field

from msgspec import Struct

from bot.core.gateway import Gateway
from bot.features.pull_requests import access
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError
from bot.features.pull_requests.forges.model import PullRequest
from bot.features.pull_requests.links import Link
from bot.features.pull_requests.starting import branches, material, workspaces
from bot.features.pull_requests.starting.material import Kind, Page, Unread
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.peer import HostAway
from bot.link.values import Upstream

MAX_READ = 3


class Query(Struct, frozen=True, kw_only=True):
    links: tuple[Link, ...]
    own: int | None
    """The pull request that the session has started on, if its agent has yet to hear of it."""
    agent: str
    site: Worksite
    others: tuple[Worksite, ...]
    """The workspaces that the links may pick instead."""
    may_read: bool
    opens: bool
    """Whether a pull request's branch may become the session's."""


@dataclass(slots=True)
class Reading:
    workspace: str
    pages: list[Page] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """The names of those that a guest may not read, or that are too many."""
    start: tuple[str, Upstream | Exception] | None = None
    """The pull request to start on, with its branch or the reason why that cannot be had."""
    no_sandbox: link.Failure | None = None


async def read(gateway: Gateway, key: str, query: Query) -> Reading:
    site, forge, problem = query.site, None, None
    try:
        forge = await access.forge_of(gateway, key, site)
    except HostAway:
        raise
    except (ForgeError, link.Failed) as error:
        problem = error
    if not (forge and workspaces.in_repository(forge, query.links)):
        other = await workspaces.holding(gateway, key, query.others, query.links)
        site, forge = other or (site, forge)
    if not forge:
        return Reading(site.workspace, unread=_meant_for_it(gateway, query, problem))

    wanted: list[tuple[Kind, int]] = [("pull_request", query.own)] if query.own else []
    wanted += [(one.kind, one.number) for one in workspaces.in_repository(forge, query.links)]
    wanted = [*dict.fromkeys(wanted)]
    got = await _read_pages(forge, site, wanted, MAX_READ if query.may_read else 0)
    if query.opens and sum(kind == "pull_request" for kind, _ in wanted) == 1:
        await _fetch_branch(gateway, key, site, forge, query.agent, got)
    return got


def _meant_for_it(gateway: Gateway, query: Query, problem: Exception | None) -> list[Unread]:
    """The links that may be in the repository of a configured forge that cannot be used."""
    configured = gateway.config.workspaces.get(query.site.workspace)
    if not (problem and configured and configured.forge):
        return []
    name = (configured.forge.repository or "").lower()
    ours = (one for one in query.links if one.repository.lower().endswith(name))
    return [Unread(f"{one.repository}#{one.number}", problem) for one in ours][:MAX_READ]


async def _read_pages(
    forge: Forge, site: Worksite, wanted: list[tuple[Kind, int]], most: int
) -> Reading:
    answers = await asyncio.gather(*(material.read(forge, *one) for one in wanted[:most]))
    return Reading(
        site.workspace,
        pages=[answer for answer in answers if isinstance(answer, Page)],
        unread=[answer for answer in answers if isinstance(answer, Unread)],
        withheld=[material.name_of(forge, number) for _, number in wanted[most:]],
    )


async def _fetch_branch(
    gateway: Gateway, key: str, site: Worksite, forge: Forge, agent: str, got: Reading
) -> None:
    pulls = (page.subject for page in got.pages if isinstance(page.subject, PullRequest))
    if not (pull := next(pulls, None)) or pull.state != "open":
        return
    name = material.name_of(forge, pull.number)
    try:
        got.start = name, await branches.of_pull_request(gateway, key, site, forge, pull)
    except HostAway:
        raise
    except branches.ERRORS as error:
        got.start = name, error
    else:
        got.no_sandbox = await branches.sandbox_problem(gateway, key, site, agent)
