"""The command that lists and mutes alerts, and the buttons on their cards."""

import typing
from typing import Literal

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.config.alerts import AlertKind
from bot.config.fields import seconds
from bot.core import alert_cards, alerts
from bot.core.commands import Category, Reply, button, command
from bot.core.refusals import Refusal
from bot.link import messages as link
from bot.router import late_presses
from bot.router.arguments import BadArguments
from bot.router.call import Call
from bot.sessions import queue
from storage import turns
from storage.alerts import mutes, still_open
from storage.tables import Session
from storage.tables.alerts import Mute
from storage.tables.askers import Asker, AskerKind

KINDS = (*typing.get_args(AlertKind), "all")
DAY = 86400
MAX_LISTED = 50


@command("alerts", Category.OPERATION, role=Role.OWNER)
def show_alerts(
    call: Call, change: Literal["mute", "unmute"] | None = None, kind: str = "", time: str = ""
) -> Reply:
    """List the open alerts. Mute a kind, or `all`, for good or for a time such as `2h`."""
    if change:
        try:
            _change(call, change, kind.lower(), seconds(time) if time else None)
        except ValueError:
            raise BadArguments from None
    return _listing(call)


@button("mute", role=Role.OWNER)
def mute(call: Call, kind: str) -> Reply:
    if any(mute.kind == kind for mute in mutes(call.tx.db, call.tx.now)):
        late = late_presses.from_audit(call, "mute alerts", kind, "late_muted")
        raise late or Refusal("late_muted_elsewhere")
    _change(call, "mute", kind, DAY)
    return _listing(call)


@button("suspend", role=Role.OWNER)
def suspend(call: Call, _: str) -> Reply:
    offers = (
        decode(alert.offers, list[alert_cards.AlertButton]) for alert in still_open(call.tx.db)
    )
    if not any(offer.name == "suspend" for of_alert in offers for offer in of_alert):
        raise Refusal("late_alert")
    call.tx.then(call.tx.hosts.local.send, link.Suspend())
    call.tx.audit(call.place, call.sender.id, "suspend idle sessions")
    return call.i18n.markdown("alerts.suspended")


@button("halt", role=Role.OWNER)
def halt(call: Call, turn_id: str) -> Reply:
    """Stop a turn from afar. It may be another bot's, where this person's id means nothing."""
    tx = call.tx
    if not (turn := turns.get(tx.db, turn_id)):
        raise Refusal("turn_over")
    is_ours = tx.db.get_one(Session, turn.session_id).bot == call.place.bot
    if turn.state not in turns.UNFINISHED or turn.stopped_by:
        is_known = is_ours and turn.stopped_by
        raise late_presses.on_turn(call, turn) if is_known else Refusal("turn_over")
    outsider = Asker.named(AskerKind.OTHER_BOTS_OWNER, call.place.bot)
    queue.stop(tx, turn, call.sender.id if is_ours else outsider.id)
    tx.audit(call.place, call.sender.id, "stop", turn.id)
    return call.i18n.markdown("reply.stopping")


def _change(call: Call, change: str, kind: str, length: float | None) -> None:
    tx = call.tx
    if kind not in KINDS:
        raise Refusal("no_such_alert", kinds=Markdown(", ".join(map(code, KINDS))))
    if change == "mute":
        tx.db.merge(Mute(kind=kind, until=None if length is None else tx.now + length))
    else:
        for muted in mutes(tx.db, tx.now):
            if kind in (muted.kind, "all"):
                tx.db.delete(muted)
        alerts.review(tx)
    tx.audit(call.place, call.sender.id, f"{change} alerts", kind)


def _listing(call: Call) -> str:
    tx, i18n = call.tx, call.i18n
    ours = [alert for alert in still_open(tx.db) if alert.bot in (None, call.place.bot)]
    lines = [
        i18n.markdown(
            "alerts.line",
            kind=code(alert.kind),
            what=alert_cards.what_happened(tx, alert, i18n),
            time=i18n.duration(max(tx.now - alert.raised_at, 0)),
        )
        for alert in ours[-MAX_LISTED:]
    ]
    muted = [i18n.markdown("alerts.muted_in_file", kind=code(k)) for k in tx.config.alerts.mute]
    for mute in mutes(tx.db, tx.now):
        left = i18n.duration(mute.until - tx.now) if mute.until else ""
        key = "alerts.muted_for" if left else "alerts.muted"
        muted.append(i18n.markdown(key, kind=code(mute.kind), time=left))
    return "\n\n".join((bullets(lines) or i18n.markdown("alerts.none"), *muted))
