"""Delivers one endpoint's events, one at a time and in order."""

import logging
import time
from functools import partial

import aiohttp

from bot.base import retries, signatures
from bot.config.triggers import Subscriber
from bot.core import alerts
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.triggers import events
from connectors.errors import Refused, TryAgain
from connectors.network import Network
from storage import triggers
from storage.tables.triggers import OutboundEvent

log = logging.getLogger(__name__)

DEADLINE = 15.0
MIN_PAUSE, MAX_PAUSE = 0.5, 600.0
FINAL = (410, 413, 422)
"""The statuses that are not retried: the answer would be the same, and hold up later events."""


async def post_events(gateway: Gateway, name: str, endpoint: Subscriber) -> None:
    async with Network(gateway.config.environ, fence=gateway.fence).session() as http:
        with gateway.wakeups.listen(events.topic_of(name)) as woken:
            while True:
                woken.clear()
                if not (event := await gateway.transact(lambda w: triggers.next_event(w.db, name))):
                    await woken.wait()
                    continue
                problem = None
                try:
                    patiently = retries.for_ever(TryAgain, f"Sending an event to {name}")
                    await patiently(_attempt, http, endpoint, event)
                except Refused as error:
                    problem = str(error)
                    log.error("An event for %s is given up: %s", name, problem)
                await gateway.transact(partial(_settle, event, problem))


async def _attempt(http: aiohttp.ClientSession, endpoint: Subscriber, event: OutboundEvent) -> None:
    secret = endpoint.secret.get_secret_value()
    headers = signatures.standard_headers(secret, f"msg_{event.id}", event.body, time.time())
    asked = ""
    try:
        async with http.post(
            endpoint.url,
            data=event.body,
            headers={"Content-Type": "application/json", "User-Agent": "Crewline", **headers},
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=DEADLINE),
        ) as response:
            if 200 <= response.status < 300:
                return
            problem, asked = f"HTTP {response.status}", response.headers.get("Retry-After", "")
            if response.status in FINAL:
                raise Refused(problem)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        problem = type(error).__name__  # Its text may hold the URL, and the URL a secret.
    age = time.time() - event.created_at
    if age >= endpoint.give_up_after:
        raise Refused(problem)
    raise TryAgain(problem, after=pause_for(age, asked))


def pause_for(age: float, retry_after: str) -> float:
    """The pause before a retry. It grows with the event's age, which survives a restart."""
    asked = float(retry_after) if retry_after.isdecimal() else 0
    return min(max(age / 2, asked, MIN_PAUSE), MAX_PAUSE)


def _settle(event: OutboundEvent, problem: str | None, tx: Transaction) -> None:
    triggers.remove_event(tx.db, event)
    if problem:
        alerts.raise_alert(tx, events.UNDELIVERED, event.endpoint, reason=problem)
    else:
        alerts.clear(tx, events.UNDELIVERED, event.endpoint)
