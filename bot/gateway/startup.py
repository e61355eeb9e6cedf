"""Carries on where the last run of the gateway left off."""

from functools import partial

from bot.base import state
from bot.core import alerts
from bot.core.crash_guard import CrashGuard
from bot.core.crashes import note_crash
from bot.core.feature import Feature, parts_in_use
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.gateway import config_renames
from bot.gateway.features import FEATURES
from bot.gateway.sleep_detection import set_clock
from storage import marks, outbox


async def start(gateway: Gateway, *, is_first: bool) -> list[Feature]:
    """Register the features, let each pick up its work, and return them with their parts."""
    gateway.state(CrashGuard).open(gateway.config.state_dir)
    await gateway.transact(config_renames.follow)
    await gateway.transact(_resume_sending)
    features = await gateway.transact(lambda tx: list(parts_in_use(tx, FEATURES)))
    for feature in features:
        feature.add_to(gateway.registry)
        if feature.routes and gateway.server:
            feature.routes(gateway, gateway.server)
        if feature.before_start:
            await feature.before_start(gateway)
    await gateway.transact(partial(_recover, features, is_first))
    return features


def _resume_sending(tx: Transaction) -> None:
    """Requeue the rows that the last run left unsent or live."""
    for row in outbox.unsettled(tx.db):
        if sender := tx.services.senders.get(row.bot):
            tx.then(sender.offer, row)


def _recover(features: list[Feature], is_first: bool, tx: Transaction) -> None:
    set_clock(tx)
    alerts.review(tx)
    for on_start in filter(None, (feature.on_start for feature in features)):
        on_start(tx)
    if is_first and marks.get(tx.db, marks.RUNNING):
        note_crash(tx, "gateway_crashed", state.gateway_log(tx.config.state_dir))
    marks.put(tx.db, marks.RUNNING, 1)
