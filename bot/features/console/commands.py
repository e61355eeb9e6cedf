"""The command that signs an owner in to the console, and the button that resends a reply."""

import secrets

from bot.base.roles import Role
from bot.base.translations import Markdown
from bot.core import posts
from bot.core.api_tokens import digest
from bot.core.commands import Category, Reply, button, command
from bot.core.jobs import Job, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router.call import Call
from connectors.card import Card
from storage import outbox
from storage.tables import new_id

LINK_LIFE = 10 * 60


@command("console", Category.OPERATION, role=Role.OWNER)
def console(call: Call) -> Reply:
    """Get a link, in a direct message, that signs you in to the console."""
    call.require(Role.OWNER)  # `command_roles` cannot hand this one on.
    tx, server, person = call.tx, call.tx.services.server, call.sender
    if not (server and (base := server.public_url or server.local_url)):
        raise Refusal("no_console")
    from storage import sign_ins
    from storage.tables.sign_ins import SignIn

    code, key = secrets.token_urlsafe(32), f"signin-{new_id()}"
    sign_ins.forget_expired(tx.db, tx.now)
    tx.db.add(
        SignIn(
            digest=digest(code),
            kind="link",
            bot=call.place.bot,
            person=person.id,
            name=person.name,
            expires_at=tx.now + LINK_LIFE,
        )
    )
    is_direct = call.message and call.message.is_direct
    place = call.place if is_direct else Place(call.place.bot, person.id, to_person=True)
    # A fragment reaches no server: neither a proxy's log nor the chat's preview sees the code.
    url = Markdown(f"{base}/console/#signin={code}")
    i18n = tx.i18n(place)
    text = i18n.markdown("signin.link", url=url, time=i18n.duration(LINK_LIFE))
    notes = () if server.public_url else (i18n.note("signin.local"),)
    posts.show(tx, place, key, Card(text=text, notes=notes))
    schedule(tx, RetireLink(place, key), delay=LINK_LIFE)
    return None if is_direct else call.i18n.markdown("signin.sent")


class RetireLink(Job, frozen=True, tag="retire_link"):
    place: Place
    key: str

    def end(self, tx: Transaction) -> None:
        if (row := outbox.get(tx.db, self.key)) and row.state != "failed":
            text = tx.i18n(self.place).markdown("signin.expired")
            posts.show(tx, self.place, self.key, Card(text=text))


@button("resend", role=Role.OWNER)
def resend(call: Call, key: str) -> None:
    tx, row = call.tx, outbox.get(call.tx.db, key)
    if not (row and row.bot == call.place.bot and row.state == "failed"):
        raise Refusal("late_resent")
    tx.then(tx.services.senders[row.bot].offer, outbox.revise(tx.db, row))
