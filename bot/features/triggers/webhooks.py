"""The named webhooks of bot.yaml, under /hooks."""

import hashlib
import logging
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiohttp import web

from bot.base import signatures
from bot.base.translations import one_line
from bot.config.triggers import Webhook
from bot.core import api_limits
from bot.core.api_tokens import digest
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.features.triggers import launch, payloads
from connectors.card import Card
from connectors.http import Rejection, body_of
from connectors.worker import Worker
from storage import names
from storage.tables import Session
from storage.tables.askers import Asker, AskerKind
from storage.tables.triggers import TriggerMark, TriggerReceipt
from storage.tables.webhooks import SignedBody

log = logging.getLogger(__name__)

MAX_BODY = 2**20
SMALL_BODY = 2**14
"""Bytes that are read on the event loop."""
DELIVERY_HEADERS = ("webhook-id", "X-GitHub-Delivery", "Idempotency-Key")

_WORKER = Worker("webhooks")


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    key: str | None
    body_digest: str | None
    """Set if this body may run only once, whatever its key."""
    incident: str | None
    title: str
    data: str


class Webhooks:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._calls = api_limits.Throttle("calls")
        self._starts = api_limits.Throttle("deliveries")

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/hooks/{name}", self._receive)]

    async def _receive(self, request: web.Request) -> web.Response:
        name = request.match_info["name"]
        if not (hook := self._gateway.config.webhooks.get(name)):
            raise Rejection(404, "bot.yaml has no webhook of this name")
        body = await _verified_body(request, hook)
        self._calls.count(name, max(api_limits.CALLS_PER_MINUTE, hook.per_minute))
        try:
            delivery = await _WORKER.run_if(len(body) > SMALL_BODY, _read, request, hook, body)
        except RecursionError:
            raise Rejection(400, "the payload is nested too deeply") from None
        if isinstance(delivery, str):
            return web.json_response({"status": delivery})
        self._starts.count(name, hook.per_minute)
        try:
            turn, is_new = await api_limits.commit(
                self._gateway, partial(_take, name, hook, delivery)
            )
        except Rejection as rejection:
            # Few senders show anyone our answer.
            log.warning("A delivery to the webhook %s started no turn: %s", name, rejection)
            raise
        answer = {"status": "accepted" if is_new else "duplicate", "turn": turn}
        return web.json_response(answer, status=202 if is_new else 200)


async def _verified_body(request: web.Request, hook: Webhook) -> bytes:
    is_standard = hook.signature == "standard"
    signed_in = "webhook-signature" if is_standard else hook.header or "X-Hub-Signature-256"
    header = (hook.header or "Authorization") if hook.token else signed_in
    given = request.headers.get(header, "")
    wrong = Rejection(401, f"the header {header} is missing or wrong")
    if not given:
        raise wrong
    token = given[7:].strip() if given[:7].lower() == "bearer " else given
    if hook.token and not signatures.is_same(token, hook.token.get_secret_value()):
        raise wrong
    body = await body_of(request, limit=MAX_BODY, complaint="a payload may be 1 MB at most")
    if secret := hook.secret and hook.secret.get_secret_value():
        if is_standard:
            is_signed = signatures.is_standard_signed(secret, body, request.headers, time.time())
        else:
            is_signed = signatures.is_github_signed(secret, body, given)
        if not is_signed:
            raise wrong
    return body


def _read(request: web.Request, hook: Webhook, body: bytes) -> Delivery | str:
    """Parse a delivery, or return the status that says why it starts no turn."""
    headers = request.headers
    body_digest = hashlib.sha256(body).hexdigest() if hook.runs_each_body_once else None
    payload: Any = api_limits.parse_delivery(body)
    if headers.get("X-GitHub-Event") == "ping":
        return "pong"
    has_headers = all(headers.get(name) in values for name, values in hook.when_header.items())
    if not (has_headers and payloads.passes(payload, hook.when)):
        return "filtered"
    in_headers = next(filter(None, map(headers.get, DELIVERY_HEADERS)), None)
    titles = (payloads.values_at(payload, path) for path in hook.title or hook.thread_key)
    return Delivery(
        key=payloads.key_at(payload, hook.delivery_key) or in_headers,
        body_digest=body_digest,
        incident=payloads.key_at(payload, hook.thread_key),
        title=" · ".join(values[0] for values in titles if values),
        data=payloads.as_untrusted("the payload of a webhook", payload),
    )


def _take(name: str, hook: Webhook, delivery: Delivery, tx: Transaction) -> tuple[str, bool]:
    """The delivery's turn, and whether it is new."""
    asker = Asker.named(AskerKind.WEBHOOK, name)
    key, body = delivery.key and digest(delivery.key), delivery.body_digest
    if body and (replayed := tx.db.get(SignedBody, (asker.id, body))):
        return replayed.turn_id, False
    earlier = tx.db.get(TriggerReceipt, (asker.id, key)) if key else None
    turn = earlier.turn_id if earlier else _start(tx, name, hook, delivery, asker=asker)
    if key and not earlier:
        tx.db.add(TriggerReceipt(asker=asker.id, key=key, digest="", turn_id=turn))
    if body:
        tx.db.add(SignedBody(asker=asker.id, digest=body, turn_id=turn))
    return turn, not earlier


def _start(tx: Transaction, name: str, hook: Webhook, delivery: Delivery, *, asker: Asker) -> str:
    place = launch.place_of(tx.config, hook)
    bot = names.first_name_of_bot(tx.db, place.bot)
    incident = delivery.incident and digest(f"{bot} {place.chat} {delivery.incident}")
    mark = tx.db.get(TriggerMark, (asker.id, incident)) if incident else None
    opening = None
    if mark:
        place = Place(place.bot, place.chat, tx.db.get_one(Session, mark.session_id).thread)
    else:
        opening = _opening(tx, place, name, delivery.title)
    turn = launch.start_declared(tx, place, hook, asker=asker, data=delivery.data, opening=opening)
    if incident:
        mark = TriggerMark(asker=asker.id, key=incident, session_id=turn.session_id, at=tx.now)
        tx.db.merge(mark)
    return turn.id


def _opening(tx: Transaction, place: Place, name: str, title: str) -> Card:
    origin = tx.i18n(place).note("trigger.hook", name=name)
    title = one_line(tx.config.mask.text(title))
    return Card(notes=((title,), origin) if title else (origin,))
