"""Finds the pull request that `/review LINK` names, and the workspace that it belongs to."""

import logging
import re
from contextlib import suppress
from functools import partial

from msgspec import structs

from bot.base.roles import Role
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.flows import reviewer
from bot.features.flows.commands import quoted_by, take_options
from bot.features.pull_requests import access, links
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import NoAccess
from bot.features.pull_requests.reviewing import pull_review
from bot.features.pull_requests.reviewing.refusals import explained
from bot.features.pull_requests.worksite import Worksite
from bot.link.messages import Failed
from bot.router.call import Call
from bot.sessions import choices, placement
from connectors.model import Person
from storage.tables import new_id

log = logging.getLogger(__name__)

_FIRST_WORD = re.compile(r"\[[^\[\]]*\]\([^\s)]*\)|<[^<>]*>|[!-~]*")
"""A link may have a label with spaces, and Chinese follows it without one."""


def take_link(call: Call, text: str, agent: str | None) -> bool:
    """Start a review if the text begins with a link to a pull request. The rest is its focus."""
    first = _FIRST_WORD.match(text)
    if not (first and (found := links.find(first[0])) and found[0].kind == "pull_request"):
        return False
    call.require(Role.MEMBER)
    options, focus = take_options(text[first.end() :].strip(), "reviewer")
    agent = options.get("reviewer") or agent or reviewer.other_than(call, None)
    job = LookUp(call.place, call.home, call.sender.id, found[0], agent, focus, quoted_by(call))
    schedule(call.tx, job, call.requester)
    return True


class LookUp(Job, frozen=True, tag="review_look_up"):
    """It waits out no outage of the forge: the person is told, and can ask again."""

    place: Place
    home: Place
    asker: str
    link: links.Link
    agent: str
    focus: str
    quoted: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        name = f"{self.link.repository}#{self.link.number}"
        try:
            with explained(name):
                site, forge = await self._workspace(gateway, key)
                pull = await forge.pull_request(self.link.number)
                if pull.state != "open":
                    raise Refusal(f"review_{pull.state}", name=name)
                is_own = pull.head.repository.lower() == forge.repository.name.lower()
                is_trusted = is_own and await forge.can_write(pull.author.login)
        except Refusal as error:
            refusal = error
            return lambda tx: self._call(tx).refuse(refusal)

        def start(call: Call) -> str:
            call.require(Role.MEMBER)
            found = pull_review.Found(site.workspace, forge.repository, pull, is_trusted)
            pull_review.start(call, found, self.agent, self.focus, self.quoted)
            return "started"

        return lambda tx: (call := self._call(tx)).attempt(partial(start, call))

    def _call(self, tx: Transaction) -> Call:
        return Call.at(tx, self.place, Person(id=self.asker)).living_at(self.home)

    async def _workspace(self, gateway: Gateway, key: str) -> tuple[Worksite, Forge]:
        """The first workspace whose forge has the link. Raises `Refusal` or `NoAccess`."""
        error: Exception = Refusal("review_no_workspace", repository=self.link.repository)
        for site in await gateway.transact(self._sites):
            try:
                forge = await access.forge_of(gateway, f"{key}:{site.workspace}", site)
            except Failed as failed:
                log.warning("The remote of %s is not known: %r", site.workspace, failed)
                continue
            except NoAccess as denied:
                named = access.settings_of(gateway, site.workspace).repository or ""
                error = denied if self.link.repository.lower().endswith(named.lower()) else error
                continue
            if forge and self.link.is_in(forge.repository):
                return site, forge
        raise error

    def _sites(self, tx: Transaction) -> list[Worksite]:
        """Each workspace on a host that could review in it, starting with the one chosen here."""
        specs = dict(filter(None, [choices.workspace(tx, self.home)]))
        specs |= {name: workspace.spec for name, workspace in tx.config.workspaces.items()}
        sites, wanted = [], choices.host(tx, self.home)
        for name, spec in specs.items():
            there = placement.name_of(name, spec)
            with suppress(Refusal):
                host = placement.choose(tx, self.agent, there, person=self.asker, wanted=wanted)
                sites.append(Worksite(host, new_id(), name, structs.replace(spec, name=there)))
        return sites
