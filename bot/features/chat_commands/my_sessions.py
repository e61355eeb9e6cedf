"""`/sessions mine`: one person's sessions in every chat that they can still see."""

from functools import partial

from bot.base.translations import Translator, bullets, code
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router import session_finder
from bot.router.session_finder import Found, Listed
from connectors.markdown import literal
from connectors.model import Person


class FindSessions(Job, frozen=True, tag="find_sessions"):
    place: Place
    """The person's direct chat."""
    person: Person
    words: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if self.place.bot not in gateway.bots:
            return self.end
        found = await session_finder.find(gateway, self.place, self.person, self.words)
        return partial(self._answer, found)

    def _answer(self, found: Found, tx: Transaction) -> None:
        i18n = tx.i18n(self.place)
        lines = bullets(_line(i18n, listed) for listed in found.sessions)
        parts = [lines or i18n.markdown("mine.no_match" if self.words else "mine.none")]
        if found.has_more:
            parts.append(i18n.markdown("mine.more"))
        if found.unchecked:
            parts.append(i18n.markdown("mine.unchecked", count=found.unchecked))
        posts.say(tx, self.place, "\n\n".join(parts), asker=self.person.id)


def _line(i18n: Translator, listed: Listed) -> str:
    title = f"[{literal(listed.title)}]({listed.link})" if listed.link else literal(listed.title)
    values = {"id": code(listed.id), "agent": listed.agent, "when": listed.when}
    return f"{title} · {i18n.markdown(f'mine.{listed.state}', **values)}"
