"""Carries out a call of the turns API, whether it came over HTTP or the control socket."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from bot.base.deadlines import wait_up_to
from bot.core import api_limits
from bot.core.api_tokens import Caller, Scope
from bot.core.delivery.pending_message import File
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.triggers import api_turns, turn_reports
from bot.features.triggers.api_types import MAX_KEY, MAX_WAIT, ApiRequest, ApiResponse, TurnReport
from bot.sessions import hooks, long_answers, queue
from connectors.http import Rejection
from storage import turns, waits

_OPERATOR = Caller(Scope(role="owner"))


class _Found(NamedTuple):
    source: str
    report: TurnReport
    whole_answer: File | None


async def serve_operator(gateway: Gateway, request: ApiRequest) -> ApiResponse:
    try:
        return ApiResponse(200, await serve(gateway, _OPERATOR, request))
    except Rejection as rejection:
        return ApiResponse(rejection.status, error=str(rejection))


async def serve(gateway: Gateway, caller: Caller, request: ApiRequest) -> TurnReport:
    if not 0 <= request.wait <= MAX_WAIT:
        raise Rejection(400, f"`wait` is a number of seconds from 0 to {MAX_WAIT}")
    if request.key is not None and not 0 < len(request.key) <= MAX_KEY:
        raise Rejection(400, f"an idempotency key has 1 to {MAX_KEY} characters")
    found = await _await_end(gateway, caller, request)
    if not found.whole_answer:
        return found.report
    return replace(found.report, answer=await long_answers.read(gateway, found.whole_answer))


async def _await_end(gateway: Gateway, caller: Caller, request: ApiRequest) -> _Found:
    found = await api_limits.commit(gateway, partial(_carry_out, caller, request))
    if found.report.finished or not request.wait:
        return found
    look = partial(_carry_out, caller, ApiRequest(action="poll", turn=found.report.id))
    with gateway.wakeups.listen(found.source) as woken:
        found = await api_limits.commit(gateway, look)
        if found.report.finished:
            return found
        await wait_up_to(request.wait, woken)
    return await api_limits.commit(gateway, look)


def _carry_out(caller: Caller, request: ApiRequest, tx: Transaction) -> _Found:
    if request.action == "start" and request.new:
        asked = api_turns.start(tx, caller, request.new, request.key)
    else:
        asked = api_turns.find(tx, caller, request.turn)
    source = asked.source or ""
    # Continue, or a fallback agent, takes the request up in a further turn.
    latest = turns.latest_from(tx.db, source) or asked
    if request.action == "cancel":
        queue.stop(tx, latest, caller.asker.id)
        latest = turns.latest_from(tx.db, source) or asked
    report = replace(turn_reports.report(tx, latest), id=asked.id)
    if report.finished and waits.goes_on(tx.db, latest):
        report = replace(report, state="running", finished=False, ended_at=None)
    return _Found(source, report, long_answers.file_of(tx.db, latest))


def wake_callers(tx: Transaction, ended: hooks.Ended) -> None:
    tx.wake(ended.turn.source or "")
