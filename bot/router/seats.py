"""Which agents make up the team of a chat or a thread."""

from msgspec import Struct
from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.core.places import Place
from bot.core.transaction import Transaction
from storage import chats, sessions


class Team(Struct, frozen=True):
    members: tuple[str, ...]
    """The first is the default. Each member has at most one open session in a place."""
    brief: str = ""
    models: dict[str, str] = {}
    """The models for sessions that members have yet to begin."""

    def led_by(self, name: str) -> "Team":
        return replace(self, members=(name, *(member for member in self.members if member != name)))

    def with_model(self, name: str, model: str | None) -> "Team":
        others = {member: chosen for member, chosen in self.models.items() if member != name}
        return replace(self, models={**others, name: model} if model else others)


def of(tx: Transaction, home: Place) -> Team | None:
    """The team of a place. A thread has its chat's, unless it chose a team or an agent."""
    chosen = tx.settings(home)
    if home.thread and (own := chats.settings(tx.db, home.bot, home.chat, home.thread)).agent:
        chosen = own
    return decode(chosen.team, Team) if chosen.team else None


def store(tx: Transaction, home: Place, team: Team) -> None:
    """Store a place's team. A lone agent keeps its session, and a team of one is no team."""
    chosen, default = chats.editable(tx.db, home.bot, home.chat, home.thread), team.members[0]
    is_team = len(team.members) > 1
    chosen.agent, chosen.team = default, encode(team) if is_team else None
    chosen.model = None if is_team else team.models.get(default)
    _assign_members(tx, home, is_team=is_team)


def establish(tx: Transaction, home: Place, team: Team) -> None:
    """As `store`, but a thread that has this team from its chat goes on following the chat."""
    if team == of(tx, home):
        _assign_members(tx, home, is_team=True)
    else:
        store(tx, home, team)


def _assign_members(tx: Transaction, home: Place, *, is_team: bool) -> None:
    for session in sessions.open_at(tx.db, home.bot, home.chat, home.thread):
        session.seat = (session.seat or session.agent) if is_team else None
