"""Who and what can start a turn, besides an owner, and with which agents."""

import time
from collections.abc import Iterable, Mapping

from bot.config.destinations import Destination
from bot.config.model import Config
from storage.errors import StorageError

_GRANTED = "SELECT 1 FROM grants WHERE (expires_at IS NULL OR expires_at > :now) AND role = "
_STORED = {
    "members": f"{_GRANTED} 'member'",
    "guests": f"{_GRANTED} 'guest' UNION ALL SELECT 1 FROM chats WHERE open_workspace IS NOT NULL",
    "schedules": "SELECT 1 FROM schedules WHERE name IS NULL AND next_at IS NOT NULL",
    "API tokens": "SELECT 1 FROM api_tokens WHERE expires_at IS NULL OR expires_at > :now",
}
KINDS = "members", "guests", "webhooks", "watches", "schedules", "API tokens"


def others(config: Config) -> dict[str, list[str]]:
    """The agents that each kind of asker can use, for the kinds that this bot has. Blocks."""
    public = [name for name, agent in config.agents.items() if not agent.owners_only]
    usable = [name for name in public if config.agents[name].is_installed(config.environ)] or public
    found = {kind: [*usable] for kind in _stored(config)}
    if any({*bot.members}.difference(bot.owners) for bot in config.bots.values()):
        found["members"] = usable
    declared: dict[str, Mapping[str, Destination]]
    declared = {"webhooks": config.webhooks, "watches": config.watch, "schedules": config.schedules}
    for kind, sections in declared.items():
        for section in sections.values():
            found.setdefault(kind, []).extend([section.agent] if section.agent else usable)
    return {kind: [*dict.fromkeys(found[kind])] for kind in KINDS if found.get(kind)}


def in_words(names: Iterable[str]) -> str:
    return " and ".join(", ".join(names).rsplit(", ", 1))


def _stored(config: Config) -> list[str]:
    if not (config.database or config.state_dir.exists()):
        return []  # A first set-up needs none of SQLAlchemy.
    from sqlalchemy import text

    from storage import overview

    try:
        with overview.reading(config.location) as db:
            now = {"now": time.time()}
            return [kind for kind, query in _STORED.items() if db.scalar(text(query), now)]
    except StorageError:
        return []  # There is no database yet, or its own check says what is wrong with it.
