"""The part of a turn's card that names the refused hosts, and offers to allow them."""

from collections.abc import Iterator

from bot.base.codec import decode, encode
from bot.base.translations import Translator
from bot.core.posts import mention
from bot.core.transaction import Transaction
from bot.features.network import grants
from bot.link import messages as link
from bot.link.destinations import WEB_PORTS, Destination
from bot.sessions import card
from connectors.card import Button, Card, Note
from storage import sessions
from storage.tables import Turn

MAX_OFFERED = 3
"""The hosts that have a note and buttons at one time. Allowing one makes room for the next."""
IN_NOTE, IN_LABEL = 90, 22
"""Characters of a name."""


def refusals_of(turn: Turn) -> list[link.HostRefused]:
    return decode(turn.refused_hosts, list[link.HostRefused]) if turn.refused_hosts else []


def can_be_allowed(refusal: link.HostRefused) -> bool:
    return refusal.cause in ("unlisted", "private", "local")


def name_of(refusal: link.HostRefused) -> str:
    """What to allow. A name alone stands for both of the web's ports."""
    wanted = Destination.parse(refusal.destination)
    is_usual = refusal.cause == "unlisted" and wanted.port in WEB_PORTS.values()
    return str(Destination(wanted.host) if is_usual else wanted)


def add_refusal(tx: Transaction, turn: Turn, refusal: link.HostRefused) -> None:
    try:
        name = name_of(refusal)
    except ValueError:  # The name held a secret, which is masked now.
        return
    known = refusals_of(turn)
    is_new = all((name_of(other), other.address) != (name, refusal.address) for other in known)
    if is_new and len(known) < link.MAX_REFUSED:
        turn.refused_hosts = encode([*known, refusal])
        card.draw(tx, turn)


def refusals_part(tx: Transaction, turn: Turn, i18n: Translator) -> Card:
    if not (refusals := refusals_of(turn)):
        return Card()
    granted = grants.of_session(tx, sessions.of(tx.db, turn))
    lifted = {it: grant for it in refusals for grant in granted if grants.lifts(grant, it)}
    # Those that nobody can allow here must not keep the others from their buttons.
    waiting = sorted((it for it in refusals if it not in lifted), key=can_be_allowed, reverse=True)
    shown, rest = waiting[:MAX_OFFERED], waiting[MAX_OFFERED:]
    offered = [*filter(can_be_allowed, shown)]
    notes = [_note(refusal, i18n) for refusal in shown]
    if rest:
        notes.append(i18n.note("network.more", count=len(rest)))
    if offered:
        name = name_of(offered[0])
        notes.append(i18n.note("network.how", host=name if len(name) <= IN_NOTE else "HOST"))
    if lifted:
        last = max(lifted.values(), key=lambda grant: grant.at)
        names = [_end_of(name_of(it), IN_NOTE) for it in lifted if lifted[it].by == last.by]
        notes.append(i18n.note("network.lifted", who=mention(last.by), hosts=", ".join(names)))
    buttons = (
        button
        for refusal in offered
        for button in _buttons(turn, refusals.index(refusal), i18n, is_alone=len(refusals) == 1)
    )
    return Card(notes=tuple(notes), buttons=tuple(buttons))


def _note(refusal: link.HostRefused, i18n: Translator) -> Note:
    name = _end_of(name_of(refusal), IN_NOTE)
    # Filled in as plain text, since a note would cut the name's end to share its room.
    return (i18n.plain(f"network.{refusal.cause}", host=name, address=refusal.address[:45]),)


def _buttons(turn: Turn, index: int, i18n: Translator, *, is_alone: bool) -> Iterator[Button]:
    name = _end_of(name_of(refusals_of(turn)[index]), IN_LABEL)
    for scope in ("session", "workspace"):
        label = i18n.plain(f"button.{'host' if is_alone else 'named_host'}_{scope}", host=name)
        yield Button(label=label, action=f"allow_host:{turn.id}:{index}:{scope}")


def _end_of(name: str, limit: int) -> str:
    """Shorten a name at its start, since its end says whose it is."""
    return name if len(name) <= limit else f"…{name[1 - limit :]}"
