"""Who has which role, and by what right."""

from dataclasses import dataclass

from bot.base.roles import Role
from bot.core.places import Place
from bot.core.transaction import Transaction
from connectors.model import Person
from storage import chats, people
from storage.tables import Grant


@dataclass(frozen=True, slots=True)
class Rights:
    role: Role
    grant: Grant | None = None
    only_workspace: str | None = None
    """For a guest of an open chat: the one workspace that was opened."""


def owners(tx: Transaction, bot: str) -> list[str]:
    """Return the owners in bot.yaml or, while it names none, whoever paired."""
    config = tx.config.all_bots.get(bot)
    if config and config.owners:
        return list(config.owners)
    return [grant.person for grant in people.grants(tx.db, bot, "owner", tx.now)]


def rights_of(tx: Transaction, place: Place, person: Person) -> Rights:
    if person.id in owners(tx, place.bot):
        return Rights(Role.OWNER)
    if is_configured_member(tx, place.bot, person):
        return Rights(Role.MEMBER)
    grant = people.grant_of(tx.db, place.bot, person.id, tx.now)
    if grant and grant.role != "owner":
        return Rights(Role[grant.role.upper()], grant)
    if not (person.is_external or person.is_bot):
        # A guest's session group is as open as the chat that it was created from.
        group = chats.session_group(tx.db, place.bot, place.chat)
        for chat in (place.chat, *([group.born_in] if group and group.person == person.id else [])):
            if workspace := chats.settings(tx.db, place.bot, chat).open_workspace:
                return Rights(Role.GUEST, only_workspace=workspace)
    return Rights(Role.STRANGER)


def is_configured_member(tx: Transaction, bot: str, person: Person) -> bool:
    """Whether bot.yaml's `members` covers a person. Outsiders and bots must be listed by id."""
    members = tx.bots[bot].config.members
    if person.id in members:
        return True
    if person.is_external or person.is_bot:
        return False
    return any(entry in members for entry in people.entries_listing(tx.db, bot, person.id))


def give(
    tx: Transaction,
    place: Place,
    person: Person,
    role: Role,
    *,
    by: str,
    turns: int | None = None,
    seconds: float | None = None,
) -> Grant:
    """Grant a person a role, in place of whatever they were granted before."""
    expires_at = None if seconds is None else tx.now + seconds
    grant = tx.db.merge(
        Grant(
            bot=place.bot,
            person=person.id,
            name=person.name,
            role=str(role),
            turns=turns,
            expires_at=expires_at,
        )
    )
    limits = (f"{turns} turns" if turns else "", f"{seconds:g} s" if seconds else "")
    tx.audit(place, by, "grant", " ".join(filter(None, (person.id, str(role), *limits))))
    return grant
