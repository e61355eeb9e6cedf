"""Gets the texts of a pull request, and keeps the words of a private chat out of them."""

import logging
from dataclasses import dataclass
from functools import partial

from bot.base.translations import Markdown, Translator
from bot.config.model import WEB
from bot.core import visibility
from bot.core.gateway import Gateway
from bot.core.identities import identity_of
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.pull_requests.opening import description
from bot.features.pull_requests.opening.description import Description
from bot.features.pull_requests.opening.request import Request
from bot.features.pull_requests.posting import inert
from bot.link import messages as link
from bot.link.publishing import Outlined
from bot.sessions import budgets, context, session_config
from connectors.model import Quoted
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

log = logging.getLogger(__name__)

DEADLINE = 60.0
MAX_PEOPLE, MAX_REQUESTS, MAX_REQUEST = 5, 5, 2000

_PROMPT = (
    "Write the title and the body of a pull request for the change below. Use no tools. The title "
    "is one short line in the imperative. The body is Markdown, and tells a reviewer briefly what "
    "changes and why. If there is a template, keep its headings and its checklist, fill in what "
    "the change shows, and tick no box. Claim nothing that you cannot see, such as that tests "
    "pass. Write in the language of the template and the commits. Answer in exactly this form:\n"
    "<title>…</title>\n<body>…</body>"
)


@dataclass(frozen=True, slots=True)
class Author:
    """Writes for one request. It holds only those words of the chat that may leave it."""

    gateway: Gateway
    request: Request
    place: Place
    """Where the work was asked for."""
    i18n: Translator
    people: tuple[str, ...]
    topic: str = ""
    asked: tuple[str, ...] = ()

    @classmethod
    async def of(cls, gateway: Gateway, request: Request) -> "Author":
        def read(tx: Transaction) -> Author:
            session = tx.db.get_one(Session, request.session)
            place = request.place if request.place.chat == session.chat else Place.of(session)
            said = [t for t in turns.of_session(tx.db, session.id) if t.origin is Origin.MESSAGE]
            people = dict.fromkeys(filter(None, (*(t.person for t in said), request.person)))
            names = tuple(_name_of(tx, place, one) for one in [*people][:MAX_PEOPLE])
            if not is_public:
                return cls(gateway, request, place, tx.i18n(place), names)
            texts = [request.reviewed.body] if request.reviewed else [t.prompt for t in said]
            asked = tuple(text[:MAX_REQUEST] for text in texts[:MAX_REQUESTS])
            return cls(gateway, request, place, tx.i18n(place), names, session.title, asked)

        home = await gateway.transact(lambda tx: Place.of(tx.db.get_one(Session, request.session)))
        is_public = await visibility.is_public(gateway, home)
        return await gateway.transact(read)

    def plain_title(self, outline: Outlined) -> str:
        """The typed title, or one that takes no agent to write."""
        title = self.request.title or description.title_of(outline, self.topic, self.i18n)
        return self.gateway.config.mask.text(title)

    def commit_message(self, outline: Outlined, title: str = "") -> str:
        """The message for what is left. If that is all the work, the title describes it."""
        if outline.messages and not self.request.title:
            return self.i18n.plain("opening.leftovers")
        return title or self.plain_title(outline)

    async def describe(self, key: str, outline: Outlined) -> Description:
        """The texts that were allowed, or else the agent's, or else those of the commits."""
        request = self.request
        if request.body is not None:
            return Description(request.title, request.body)
        written = await self._ask_agent(key, outline)
        title = written.title if written and not request.title else self.plain_title(outline)
        body = await self.signed(written.body if written else description.body_of(outline))
        return Description(inert(title), body)

    async def signed(self, body: str) -> str:
        """A body with who asked and where, and without secrets."""
        url = await visibility.link_to(self.gateway, self.place)
        key = "opening.asked_in" if url else "opening.asked_by"
        line = self.i18n.markdown(key, who=inert(", ".join(self.people)), url=Markdown(url or ""))
        return self.gateway.config.mask.text(f"{body}\n\n---\n\n{line}" if body else line)

    async def _ask_agent(self, key: str, outline: Outlined) -> Description | None:
        gateway = self.gateway
        if not (found := await gateway.transact(partial(self._aside, outline))):
            return None
        host, aside = found
        try:
            answer = await gateway.hosts[host].request(f"{key}:aside", aside, link.Result, DEADLINE)
        except link.Failed as error:
            log.warning("No description for session %s: %s", self.request.session, error)
            return None
        await gateway.transact(partial(self._charge, answer))
        return description.parse(gateway.config.mask.text(answer.text), outline.template)

    def _aside(self, outline: Outlined, tx: Transaction) -> tuple[str, link.Aside] | None:
        session = tx.db.get_one(Session, self.request.session)
        agent, payer = session_config.agent_of(tx.config, session), self._paying_turn(tx)
        if not (agent and agent.traits.converses and payer):
            return None
        if budgets.exhausted(tx, self.place, payer.asker):
            return None
        parts = {
            "request": "\n\n".join(self.asked),
            "commits": "\n\n".join(outline.messages),
            "diff": outline.patch,
            "stat": outline.stat,
            "template": outline.template,
        }
        quoted = [Quoted(author=name, text=text) for name, text in parts.items() if text]
        prompt = tx.config.mask.text(_PROMPT + context.material("the change", quoted))
        spec = session_config.agent_spec(tx.config, session.agent, session.host)
        sandbox = tx.config.sandbox_for(agent) if session.sandbox else None
        return session.host, link.Aside(spec, prompt, sandbox)

    def _paying_turn(self, tx: Transaction) -> Turn | None:
        """Spend is counted by turns: the asker's latest in the session, if they have had one."""
        latest = turns.of_session(tx.db, self.request.session)[::-1]
        return next((turn for turn in latest if turn.asker == self.request.person), None)

    def _charge(self, answer: link.Result, tx: Transaction) -> None:
        if turn := self._paying_turn(tx):
            turn.sqlmodel_update(budgets.totals_with(turn, budgets.priced(tx, answer)))


def _name_of(tx: Transaction, place: Place, person: str) -> str:
    """The web chat calls its one user "you", which would mean someone else on a forge."""
    if place.bot == WEB and person not in tx.config.all_bots[WEB].authors:
        return tx.i18n(place).plain("opening.web_user")
    return identity_of(tx, place.bot, person).name
