"""Finds the workspace whose repository a link is in."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from bot.base.deadlines import within
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests import access, links
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError
from bot.features.pull_requests.links import Link
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.messages import Failure
from bot.router import workspace_picker
from bot.router.call import Call
from bot.sessions import placement
from connectors.model import Person
from storage.tables import Session, new_id

log = logging.getLogger(__name__)

DEADLINE = 20.0
MAX_CONSIDERED = 20
"""Links of one request."""


def links_in(text: str) -> tuple[Link, ...]:
    return tuple(links.find(text)[:MAX_CONSIDERED])


def candidates(
    tx: Transaction, agent: str, person: str, *, besides: str | None = None
) -> tuple[Worksite, ...]:
    """The workspaces of bot.yaml that the person could give this agent, each on a host."""
    sites = []
    for name, workspace in tx.config.workspaces.items():
        hosts = placement.fitting(tx, agent, name, person) if name != besides else {}
        if host := min(hosts, key=lambda host: tx.hosts[host].is_away, default=None):
            sites.append(Worksite(host, new_id(), name, replace(workspace.spec, name=name)))
    return tuple(sites)


async def holding(
    gateway: Gateway, key: str, sites: Sequence[Worksite], found: Sequence[Link]
) -> tuple[Worksite, Forge] | None:
    """The workspace that these links lead to, if that is exactly one."""

    async def match(site: Worksite) -> tuple[Worksite, Forge] | None:
        try:
            forge = await within(DEADLINE, access.forge_of(gateway, f"{key}:{site.session}", site))
        except (ForgeError, link.Failed, TimeoutError) as error:
            log.warning("The forge of %s was not found: %r", site.workspace, error)
            return None
        return (site, forge) if forge and in_repository(forge, found) else None

    matches = [one for one in await asyncio.gather(*map(match, sites)) if one]
    return matches[0] if len(matches) == 1 else None


def in_repository(forge: Forge, found: Sequence[Link]) -> list[Link]:
    return [one for one in found if one.is_in(forge.repository)]


def pick_by_link(call: Call, session: Session, prompt: str) -> bool:
    """Have a request's links pick the workspace of a session that has none."""
    if not (found := links_in(prompt)):
        return False
    sites = candidates(call.tx, session.agent, call.sender.id)
    job = PickByLink(call.place, call.sender, call.home.thread, sites, found)
    schedule(call.tx, job, call.requester, holds=True)
    return True


def say_picked(tx: Transaction, place: Place, workspace: str) -> None:
    posts.say(tx, place, tx.i18n(place).markdown("start.picked", name=workspace))


class PickByLink(Job, frozen=True, tag="pick_by_link"):
    place: Place
    sender: Person
    home_thread: str | None
    sites: tuple[Worksite, ...]
    links: tuple[Link, ...]

    async def run(self, gateway: Gateway, key: str) -> Completion:
        found = await holding(gateway, key, self.sites, self.links)
        return partial(self._end, found[0].workspace if found else None)

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        self._end(None, tx)
        return True

    def _end(self, name: str | None, tx: Transaction) -> None:
        if self.place.bot not in tx.bots:
            return
        home = Place(self.place.bot, self.place.chat, self.home_thread)
        call = Call.at(tx, self.place, self.sender).living_at(home)
        if not (waiting := [session for session in call.open_sessions if not session.workspace]):
            return
        if name and name in tx.config.workspaces:
            say_picked(tx, self.place, name)
            workspace_picker.assign(call, waiting, name, tx.config.workspaces[name].spec)
        else:
            workspace_picker.offer(call)
