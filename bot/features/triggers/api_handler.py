"""Carries out a call of the turns API, whether it came over HTTP or the control socket."""

import asyncio
import contextlib
from functools import partial

from msgspec.structs import replace

from bot.core import api_limits
from bot.core.api_tokens import Caller, Scope
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.triggers import api_turns, turn_reports
from bot.features.triggers.api_types import MAX_KEY, MAX_WAIT, Order, Reply, TurnReport
from bot.sessions import hooks, queue
from connectors.http import Rejection
from storage import turns

_OPERATOR = Caller(Scope(role="owner"))


async def serve_operator(gateway: Gateway, order: Order) -> Reply:
    try:
        return Reply(200, await serve(gateway, _OPERATOR, order))
    except Rejection as rejection:
        return Reply(rejection.status, error=str(rejection))


async def serve(gateway: Gateway, caller: Caller, order: Order) -> TurnReport:
    if not 0 <= order.wait <= MAX_WAIT:
        raise Rejection(400, f"`wait` is a number of seconds from 0 to {MAX_WAIT}")
    if order.key is not None and not 0 < len(order.key) <= MAX_KEY:
        raise Rejection(400, f"an idempotency key has 1 to {MAX_KEY} characters")
    source, report = await api_limits.commit(gateway, partial(_carry_out, caller, order))
    if report.finished or not order.wait:
        return report
    look = partial(_carry_out, caller, Order(action="poll", turn=report.id))
    with gateway.wakeups.listen(source) as woken:
        _, report = await api_limits.commit(gateway, look)
        if report.finished:
            return report
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(woken.wait(), order.wait)
    _, report = await api_limits.commit(gateway, look)
    return report


def _carry_out(caller: Caller, order: Order, tx: Transaction) -> tuple[str, TurnReport]:
    if order.action == "start" and order.new:
        asked = api_turns.start(tx, caller, order.new, order.key)
    else:
        asked = api_turns.find(tx, caller, order.turn)
    source = asked.source or ""
    # Continue, or a fallback agent, takes the request up in a further turn.
    latest = turns.latest_from(tx.db, source) or asked
    if order.action == "cancel":
        queue.stop(tx, latest, caller.asker.id)
    return source, replace(turn_reports.report(tx, latest), id=asked.id)


def wake_callers(tx: Transaction, ended: hooks.Ended) -> None:
    tx.wake(ended.turn.source or "")
