"""Which turns an agent may search, and which of them it must not trust."""

from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.core.tools import ToolUse
from bot.features.flows import steps
from storage import turns
from storage.tables import Turn
from storage.tables.askers import AskerKind, Origin
from storage.turn_index import Scope

_OUTSIDERS = {
    AskerKind.WEBHOOK: "a webhook's turn",
    AskerKind.WATCH: "a watch's turn",
    AskerKind.TOKEN: "a turn of the API",
}
_is_reviewing = steps.during("reviewing")


def scope_of(use: ToolUse) -> Scope:
    """Raises `Refusal` for a turn that an outsider's words steer, or whose answer may reach one."""
    tx, turn, session = use.tx, use.turn, use.session
    first = turns.first_from(tx.db, turn.source) if turn.source else None
    is_for_forge = (first or turn).origin is Origin.FORGE or _is_reviewing(tx, session, turn)
    if is_for_forge or turn.asker_kind in _OUTSIDERS:
        raise Refusal("history_closed")
    return Scope(session.bot, session.chat, turn.asker if _is_guests(turn) else None)


def why_untrusted(turn: Turn) -> str | None:
    if turn.origin is Origin.FORGE:
        return "an answer to what happened on a pull request"
    return "a guest's turn" if _is_guests(turn) else _OUTSIDERS.get(turn.asker_kind)


def _is_guests(turn: Turn) -> bool:
    return Role[turn.role.upper()] < Role.MEMBER
