"""Draws a person's home page anew each time that they open it."""

import logging
from functools import partial

from bot.base import retries
from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, Requester, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router import session_finder
from bot.router.call import Call, role_for
from bot.router.session_finder import Found, Listed
from connectors.errors import ConnectorError, TryAgain
from connectors.home import Home, HomeEntry, HomeSection
from connectors.model import HomeOpened, Person
from storage import jobs
from storage.tables import Inbound

log = logging.getLogger(__name__)


def refresh(tx: Transaction, event: Inbound) -> str | None:
    if event.kind != "HomeOpened":
        return None
    opened = decode(event.body, HomeOpened)
    job = PublishHome(Place(event.bot, opened.chat), opened.sender)
    if not jobs.has_equal(tx.db, job.as_row()):
        schedule(tx, job, Requester(job.place, job.person.id))
    return "home page"


class PublishHome(Job, frozen=True, tag="publish_home"):
    place: Place
    """The person's direct chat."""
    person: Person

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not ((bot := gateway.bots.get(self.place.bot)) and isinstance(bot.connector, Home)):
            return self.end
        may_list = await gateway.transact(self._may_list)
        found = await session_finder.find(gateway, self.place, self.person) if may_list else None
        sections = await gateway.transact(partial(self._draw, found))
        try:
            await retries.briefly(TryAgain)(bot.connector.publish_home, self.person.id, sections)
        except ConnectorError as error:  # The next visit tries again.
            log.info("%s: a home page was not published: %s", self.place.bot, error)
        return self.end

    def _may_list(self, tx: Transaction) -> bool:
        call = Call.at(tx, self.place, self.person)
        return call.role >= role_for(call, "sessions", Role.MEMBER)

    def _draw(self, found: Found | None, tx: Transaction) -> tuple[HomeSection, ...]:
        i18n = tx.i18n(self.place)
        if not found:
            return (
                HomeSection(heading=i18n.plain("home.sessions"), note=i18n.plain("home.no_role")),
            )
        waiting = tuple(_entry(i18n, one) for one in found.sessions if one.state == "waiting")
        others = tuple(_entry(i18n, one) for one in found.sessions if one.state != "waiting")
        notes = [
            "" if found.sessions else i18n.plain("home.no_sessions"),
            i18n.plain("home.more") if found.has_more else "",
            i18n.plain("mine.unchecked", count=found.unchecked) if found.unchecked else "",
            i18n.plain("home.as_of", when=f"{tx.config.local(tx.now):%Y-%m-%d %H:%M}"),
        ]
        idle = "" if waiting else i18n.plain("home.nothing_waits")
        sections = (
            HomeSection(heading=i18n.plain("home.waiting"), entries=waiting, note=idle),
            HomeSection(
                heading=i18n.plain("home.sessions"),
                entries=others,
                note="\n".join(filter(None, notes)),
            ),
        )
        return tuple(map(tx.config.mask.record, sections))


def _entry(i18n: Translator, listed: Listed) -> HomeEntry:
    key = "home.closed" if listed.state == "closed" else "home.open"
    details = i18n.plain(key, agent=listed.agent, when=listed.when)
    return HomeEntry(title=listed.title, link=listed.link, details=details)
