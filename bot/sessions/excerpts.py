"""Quotes a turn's request back to the chat."""

from bot.base.translations import Translator, one_line
from storage.tables import Turn
from storage.tables.askers import Origin


def as_typed(prompt: str, origin: Origin, i18n: Translator) -> str:
    """A request as people type it here. An agent's command is stored with the agent's own `/`."""
    return i18n.prefix + prompt.removeprefix("/") if origin is Origin.COMMAND else prompt


def excerpt(turn: Turn, i18n: Translator, limit: int = 80) -> str:
    return one_line(as_typed(turn.prompt[:500], turn.origin, i18n), limit)
