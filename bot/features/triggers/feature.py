"""What the turns API, webhooks, watches and outgoing events add to the gateway."""

import asyncio
from collections.abc import Iterator

from sqlmodel import Session as Db
from sqlmodel import col, delete, update

from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.hooks import ALERT_RAISED
from bot.core.transaction import Transaction
from bot.features.triggers import api_handler
from bot.router.hooks import TAKES_MESSAGE
from bot.sessions import hooks
from connectors.http import Server
from storage import jobs
from storage.tables.triggers import TriggerMark


async def _release_callers(gateway: Gateway) -> None:
    """At the end, give waiting callers their turn's present state, or the server would wait."""
    try:
        await asyncio.Event().wait()
    finally:
        gateway.wakeups.notify_all()


def _mount(gateway: Gateway, server: Server) -> None:
    from bot.features.triggers.api import TurnsApi
    from bot.features.triggers.webhooks import Webhooks

    server.mount([*TurnsApi(gateway).routes(), *Webhooks(gateway).routes()], guard="own")


def watching() -> Feature:
    from bot.features.triggers import watch_poller, watches

    return Feature(
        jobs=(watches.SlowSearch,),
        listeners=(TAKES_MESSAGE.listen(watches.consider),),
        tasks=(watch_poller.run,),
    )


def starting_workflows() -> Feature:
    from bot.features.flows.hooks import WORKFLOW_ENDED, WORKFLOW_WAITS
    from bot.features.triggers import workflow_runs

    return Feature(
        jobs=(workflow_runs.PendingRun, workflow_runs.StartPendingRuns),
        listeners=(
            WORKFLOW_ENDED.listen(workflow_runs.on_pause),
            WORKFLOW_WAITS.listen(workflow_runs.on_pause),
        ),
    )


def _parts(tx: Transaction) -> Iterator[Feature]:
    if tx.config.webhooks or jobs.any_of(tx.db, "webhook_runs"):
        yield starting_workflows()
    if tx.config.watch or jobs.any_of(tx.db, "slow_watch_search"):  # A removed watch may leave one.
        yield watching()
    if tx.config.events:
        from bot.features.triggers import event_sender, events

        yield Feature(
            listeners=(
                hooks.TURN_ENDED.listen(events.tell_of_turn),
                hooks.FEEDBACK_GIVEN.listen(events.tell_of_feedback),
                ALERT_RAISED.listen(events.tell_of_alert),
            ),
            tasks=(event_sender.run,),
        )


def _skip_the_past(db: Db, now: float) -> None:
    from storage.tables.events import OutboundEvent

    db.exec(delete(OutboundEvent))
    db.exec(update(TriggerMark).where(col(TriggerMark.asker).startswith("history:")).values(at=now))


FEATURE = Feature(
    listeners=(hooks.AUTOMATED_TURN_ENDED.listen(api_handler.wake_callers),),
    tasks=(_release_callers,),
    routes=_mount,
    on_restore=_skip_the_past,
    parts=_parts,
)
