"""/blame. A receipt is posted only in its own chat, or to one person who can read that chat."""

from collections.abc import Callable
from typing import Annotated

from msgspec.structs import replace

from bot.base.roles import Role
from bot.core import posts, visibility
from bot.core.commands import Category, Reach, command
from bot.core.gateway import Gateway
from bot.core.hooks import GIT_LOGIN
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.receipts import attribution, locations, receipt
from bot.features.receipts.attribution import Origins
from bot.features.receipts.locations import Location
from bot.features.receipts.wording import Wording
from bot.link import messages as link
from bot.link.receipts import Traced, TraceLine, TraceSquash, Untraced
from bot.router.arguments import Rest
from bot.router.call import Call
from bot.sessions import choices, lifecycle, placement, session_config
from bot.sessions.failures import say_failure
from connectors.model import Person

DEADLINE = 150.0


@command("blame", Category.CHANGES, role=Role.MEMBER, reach=Reach.MEMBER)
def blame(call: Call, location: Annotated[str, Rest("FILE:LINE")]) -> None:
    """Show who asked for a line of code, which agent wrote it, who approved, and what it cost."""
    if not (where := locations.parse(location)):
        raise Refusal("blame_location")
    tx, session = call.tx, call.open_session
    if session and (spec := lifecycle.checkout_of(session)):
        host, name = session.host, session_config.workspace_name(tx.config, session)
        request = TraceLine(session.id, spec, *where, has_session=True)
    else:
        only = call.guest and (call.rights.only_workspace or choices.for_guest(tx, call.home))
        if not (chosen := choices.workspace(tx, call.home, only)):
            raise Refusal("blame_workspace")
        name, there, wanted = chosen[0], placement.name_of(*chosen), choices.host(tx, call.home)
        host = placement.choose(tx, call.agent, there, person=call.sender.id, wanted=wanted)
        request = TraceLine("none", replace(chosen[1], name=there), *where, has_session=False)
    is_direct = bool(call.message and call.message.is_direct)
    schedule(tx, Blame(call.place, call.sender, is_direct, host, name, request), call.requester)


class Blame(Job, frozen=True, tag="blame"):
    deadline = 2 * DEADLINE + 60

    place: Place
    person: Person
    is_direct: bool
    host: str
    workspace: str
    request: TraceLine

    async def run(self, gateway: Gateway, key: str) -> Completion:
        where = Location(self.request.file, self.request.line)
        try:
            traced = await self._trace(gateway, key)
        except link.Failed as error:
            return say_failure(self.place, error.failure)
        if isinstance(traced, Untraced):
            return self._saying(self.place, lambda words: words.untraced(where, traced))
        found = await gateway.transact(lambda tx: receipt.find(tx.db, traced))
        if isinstance(found, str):
            return self._without_receipt(where, traced, found)
        if found.place.bot != self.place.bot:  # Its people have other ids, and other rights.
            return self._without_receipt(where, traced, "other_bot")
        is_here = found.place.chat == self.place.chat
        if not (is_here or await visibility.can_see(gateway, found.place, self.person)):
            return self._without_receipt(where, traced, "hidden")
        url = await visibility.link_to(gateway, found.place)

        def show(tx: Transaction) -> None:
            to = self.place
            # Others here may not be in that chat, and a private reply is not private everywhere.
            if not (is_here or self.is_direct):
                to = Place(self.place.bot, self.person.id, to_person=True)
                self._without_receipt(where, traced, "sent_directly")(tx)
            self._saying(to, lambda words: words.receipt(where, traced, found, url))(tx)

        return show

    async def _trace(self, gateway: Gateway, key: str) -> Origins | Untraced:
        host, login = gateway.hosts[self.host], None
        for give in gateway.registry.listeners(GIT_LOGIN):
            login = await give(gateway, self.host, self.workspace, self.request.workspace)
        request = replace(self.request, login=login)
        shown: Traced | Untraced = await host.request(key, request, Traced | Untraced, DEADLINE)
        if isinstance(shown, Untraced):
            return shown
        original: Traced | None = None
        if squash := await gateway.transact(lambda tx: attribution.squash_of(tx.db, shown)):
            deeper = TraceSquash(request.session, request.workspace, squash, login)
            original = await host.request(f"{key}-squash", deeper, Traced | None, DEADLINE)
        return Origins(shown, original, self.workspace, request.session)

    def _without_receipt(self, where: Location, origins: Origins, why: str) -> Completion:
        return self._saying(self.place, lambda words: words.without_receipt(where, origins, why))

    def _saying(self, to: Place, compose: Callable[[Wording], str]) -> Completion:
        def say(tx: Transaction) -> None:
            config = tx.config
            words = Wording(i18n=tx.i18n(self.place), local=config.local, mask=config.mask.text)
            posts.say(tx, to, compose(words), asker=self.person.id)

        return say
