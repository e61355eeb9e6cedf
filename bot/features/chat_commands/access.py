"""Commands that let people in and out."""

import re
from typing import Annotated, Literal

from bot.base.codec import encode
from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.config.fields import seconds
from bot.core import access, member_lists
from bot.core.commands import Category, Reply, button, command
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.router import access_requests, pairing
from bot.router.admission import turns_left
from bot.router.arguments import BadArguments, Rest
from bot.router.call import Call
from bot.sessions import choices, queue
from connectors.card import Card
from connectors.markdown import literal
from connectors.model import Person
from storage import chats, people, turns, waits
from storage.tables import AuditEntry, Grant

MAX_AUDIT = 20
MAX_SECONDS = 3650 * 86400


@command("pair", Category.PEOPLE, role=Role.STRANGER)
def pair(call: Call, code: str) -> Reply:
    """Become the owner of a bot that has none, with the code that it printed at its start."""
    offer = call.tx.bots[call.place.bot].pairing
    if not offer or access.owners(call.tx, call.place.bot):
        raise Refusal("has_owner")
    if not (call.message and call.message.is_direct):
        raise Refusal("only_in_direct")
    return pairing.try_code(call, offer, code)


@command("whoami", Category.PEOPLE, role=Role.GUEST)
def whoami(call: Call) -> Reply:
    """Show your id and role, and a guest's quota."""
    i18n, grant = call.i18n, call.rights.grant
    role = i18n.plain(f"role.{call.role!s}")
    lines = [i18n.markdown("access.whoami", id=code(call.sender.id), role=role)]
    if call.role == Role.GUEST:
        lines.append(i18n.markdown("access.turns_left", count=turns_left(call)))
    if grant and grant.expires_at:
        lines.append(
            i18n.markdown("access.ends_in", time=i18n.duration(grant.expires_at - call.tx.now))
        )
    return bullets(lines)


@command("who", Category.PEOPLE, role=Role.MEMBER)
def who(call: Call) -> Reply:
    """List who is let in."""
    tx, i18n, bot = call.tx, call.i18n, call.place.bot
    members = [
        f"{code(entry)} ({len(people.listed_by(tx.db, bot, entry))})"
        if member_lists.lookup_for(entry)
        else _named(call, entry)
        for entry in call.bot.members
    ]
    added = people.grants(tx.db, bot, "member", tx.now)
    groups: dict[str, list[str]] = {
        "owners": [_named(call, owner) for owner in access.owners(tx, bot)],
        "members": [*members, *(_named(call, grant.person, grant.name) for grant in added)],
        "guests": [
            f"{_named(call, grant.person, grant.name)} ({_terms(call, grant)})"
            for grant in people.grants(tx.db, bot, "guest", tx.now)
        ],
    }
    lines = [
        i18n.markdown(f"access.{kind}", names=Markdown(", ".join(names)))
        for kind, names in groups.items()
        if names
    ]
    if workspace := tx.settings(call.place).open_workspace:
        lines.append(i18n.markdown("access.opened", workspace=workspace))
    return bullets(lines)


@command("grant", Category.PEOPLE, role=Role.OWNER)
def grant(call: Call, person: Person, terms: Annotated[str, Rest("[20 turns] [8h]")] = "") -> Reply:
    """Let someone talk as a guest, for a number of turns or a time if you say so."""
    tx, i18n = call.tx, call.i18n
    count, length = _read_terms(terms)
    if access.rights_of(tx, call.place, person).role >= Role.MEMBER:
        raise Refusal("already_member")
    by = call.sender.id
    given = access.give(tx, call.place, person, Role.GUEST, by=by, turns=count, seconds=length)
    # What the owner chose in their own direct messages is not what the guest will get.
    is_direct = call.message and call.message.is_direct
    there = Place(call.place.bot, "" if is_direct else call.place.chat)
    notes = [
        i18n.note("access.granted", who=person, terms=_terms(call, given)),
        i18n.note("access.guests_read", workspace=choices.for_guest(tx, there)),
    ]
    agent = choices.agent(tx, there)
    if not tx.config.agents[agent].holds_guests_to(call.bot.guest_permissions):
        notes.append(i18n.note("refusal.not_for_guests", agent=agent))
    return Card(notes=tuple(notes))


@command("revoke", Category.PEOPLE, role=Role.OWNER)
def revoke(call: Call, person: Person) -> Reply:
    """Take back what someone was granted, and stop their turns."""
    return _revoke(call, person)


@button("revoke", role=Role.OWNER)
def revoke_this(call: Call, person: str) -> Reply:
    return _revoke(call, Person(id=person))


def _revoke(call: Call, person: Person) -> Reply:
    tx, bot = call.tx, call.place.bot
    if person.id in access.owners(tx, bot) or access.is_configured_member(tx, bot, person):
        raise Refusal("in_config")
    if not (given := people.grant_of(tx.db, bot, person.id, tx.now)):
        raise Refusal("not_granted")
    tx.db.delete(given)
    tx.audit(call.place, call.sender.id, "revoke", f"{person.id} {given.role}")
    waiting = waits.waiting_turns_of(tx.db, bot, person.id)
    for turn in (*turns.unfinished_of(tx.db, bot, person.id), *waiting):
        queue.stop(tx, turn, call.sender.id)
    return call.i18n.note("access.revoked", who=person)


@command("member", Category.PEOPLE, role=Role.OWNER)
def member(call: Call, action: Literal["add", "remove"], person: Person) -> Reply:
    """Make someone a member, or take that back."""
    if action == "remove":
        return _revoke(call, person)
    if person.id in access.owners(call.tx, call.place.bot):
        raise Refusal("already_member")
    access.give(call.tx, call.place, person, Role.MEMBER, by=call.sender.id)
    return call.i18n.note("access.member_added", who=person)


@command("open", Category.PEOPLE, role=Role.OWNER)
def open_chat(call: Call, workspace: Annotated[str, Rest("[WORKSPACE|off]")] = "") -> Reply:
    """Let everyone of your organisation in this group talk as a guest. `off` ends that."""
    tx, chat = call.tx, Place(call.place.bot, call.place.chat)
    if call.message and call.message.is_direct:
        raise Refusal("only_in_groups")
    settings = chats.editable(tx.db, chat.bot, chat.chat)
    if workspace.lower() == "off":
        settings.open_workspace = None
        return call.i18n.markdown("access.closed")
    if not (chosen := choices.workspace(tx, chat, workspace or None)):
        raise BadArguments
    settings.open_workspace = settings.workspace = chosen[0]
    settings.checkout = encode(chosen[1])
    return call.i18n.markdown("access.opened", workspace=chosen[0])


@command("audit", Category.OPERATION, role=Role.OWNER)
def audit(call: Call) -> Reply:
    """Show the latest grants, approvals, budget changes and commands."""
    if not (call.message and call.message.is_direct):
        raise Refusal("only_in_direct")
    local, named = call.tx.config.local, call.tx.bots[call.place.bot].names.in_place_of_ids
    lines = (
        f"{local(entry.at):%m-%d %H:%M} "
        + literal(named(f"{entry.actor} {entry.action}: {_detail(entry, call.i18n.prefix)}"))
        for entry in people.audit_tail(call.tx.db, call.place.bot, limit=MAX_AUDIT)
    )
    return bullets(lines) or call.i18n.markdown("access.no_audit")


def _detail(entry: AuditEntry, prefix: str) -> str:
    """A command is stored with a slash, however it was typed. Its arguments stay as they were."""
    is_command = entry.action.startswith("command")
    return prefix + entry.detail.removeprefix("/") if is_command else entry.detail


@button("access", role=Role.OWNER)
def answer_request(call: Call, target: str) -> None:
    request, _, choice = target.partition(":")
    access_requests.answer(call, request, choice)


def _read_terms(text: str) -> tuple[int | None, float | None]:
    """Parse `20 turns`, `8h`, or both. A bare number could be either, so it is refused."""
    counted = re.search(r"\b([1-9]\d{0,5})\s*(?:turns?\b|轮|次)", text, re.IGNORECASE)
    rest = (text.replace(counted[0], "", 1) if counted else text).strip()
    try:
        length = seconds(rest) if rest else None
    except ValueError:
        raise BadArguments from None
    if length is not None and (rest[-1].isdigit() or not 0 < length <= MAX_SECONDS):
        raise BadArguments
    return int(counted[1]) if counted else None, length


def _named(call: Call, person: str, earlier_name: str = "") -> str:
    """A name with its id, which is what `/revoke` and bot.yaml take."""
    name = call.tx.bots[call.place.bot].names.get(person, earlier_name)
    return f"{literal(name)} {code(person)}".strip()


def _terms(call: Call, given: Grant) -> str:
    i18n = call.i18n
    daily = i18n.plain("access.turns_a_day", count=call.bot.guest_turns_per_day)
    terms = [i18n.plain("access.turns", count=given.turns) if given.turns else daily]
    if given.expires_at:
        terms.append(i18n.plain("access.for", time=i18n.duration(given.expires_at - call.tx.now)))
    return ", ".join(terms)
