"""Gives each turn its skills, as they are when it starts."""

from collections.abc import Sequence

from bot.base.translations import Translator
from bot.config.skills import GitSource, SkillSource
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.features.skills.library import Library
from bot.features.skills.selection import sources_for, winners
from bot.link.messages import Failure
from bot.link.skills import Skill
from bot.sessions import card, queue, session_config
from bot.sessions.hooks import Ended
from connectors.card import Card
from storage import sessions, turns
from storage.tables import Session, Turn


class _Refreshed(set[str]):
    """The turns for which the sources have been read."""


def skills_of(tx: Transaction, session: Session) -> Sequence[Skill]:
    found = winners(_sources(tx, session), tx.services.state(Library).readings)
    return [found[name][0] for name in sorted(found)]


async def read_latest(gateway: Gateway, bot: str, workspace: str) -> Sequence[Skill]:
    sources, library = sources_for(gateway.config, bot, workspace), gateway.state(Library)
    await library.refresh(gateway, sources)
    return [skill for skill, _ in winners(sources, library.readings).values()]


def hold(tx: Transaction, turn: Turn) -> bool:
    if turn.id in tx.services.state(_Refreshed):
        return False
    if not _sources(tx, session := sessions.of(tx.db, turn)):
        return False
    job = RefreshSkills(turn.id, session.bot, session_config.workspace_name(tx.config, session))
    schedule(tx, job, card.requester_of(tx, turn))
    return turns.move(tx.db, turn, "preparing")


def forget(tx: Transaction, ended: Ended) -> None:
    tx.services.state(_Refreshed).discard(ended.turn.id)


def missing_note(tx: Transaction, turn: Turn, i18n: Translator) -> Card:
    readings = tx.services.state(Library).readings
    sources = _sources(tx, sessions.of(tx.db, turn))
    is_missing = any(isinstance(it, GitSource) and it not in readings for it in sources)
    return Card(notes=(i18n.note("skills.missing"),)) if is_missing else Card()


def _sources(tx: Transaction, session: Session) -> list[SkillSource]:
    if not ((agent := tx.config.agents.get(session.agent)) and agent.traits.converses):
        return []
    return sources_for(tx.config, session.bot, session_config.workspace_name(tx.config, session))


class RefreshSkills(Job, frozen=True, tag="refresh_skills"):
    turn: str
    bot: str
    workspace: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        await read_latest(gateway, self.bot, self.workspace)
        return self.end

    def end(self, tx: Transaction) -> None:
        tx.services.state(_Refreshed).add(self.turn)
        queue.release(tx, [self.turn])

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        """The turn runs with the skills that were read last."""
        self.end(tx)
        return True
