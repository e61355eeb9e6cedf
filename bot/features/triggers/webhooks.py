"""The named webhooks of bot.yaml, under /hooks."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from aiohttp import web

from bot.base import signatures
from bot.config.triggers import Webhook
from bot.config.workflows.definition import MAX_INPUT, Workflow
from bot.core import api_limits
from bot.core.api_tokens import digest
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.triggers import incidents, launch, payloads, workflow_runs
from connectors.http import Rejection, body_of
from connectors.worker import Worker
from storage.tables.askers import Asker, AskerKind
from storage.tables.triggers import TriggerReceipt, WorkflowReceipt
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
    inputs: dict[str, str]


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
        workflow = self._gateway.config.workflows.get(hook.workflow or "")
        is_large = len(body) > SMALL_BODY
        with _logged(name):
            try:
                delivery = await _WORKER.run_if(is_large, _read, request, hook, workflow, body)
            except RecursionError:
                raise Rejection(400, "the payload is nested too deeply") from None
        if isinstance(delivery, str):
            return web.json_response({"status": delivery})
        self._starts.count(name, hook.per_minute)
        with _logged(name):
            started, is_new = await api_limits.commit(
                self._gateway, partial(_take, name, hook, delivery)
            )
        answer = {"status": "accepted" if is_new else "duplicate"}
        answer["run" if workflow else "turn"] = started
        return web.json_response(answer, status=202 if is_new else 200)


@contextmanager
def _logged(name: str) -> Iterator[None]:
    """Log a rejection, since few senders show anyone our answer."""
    try:
        yield
    except Rejection as rejection:
        log.warning("A delivery to the webhook %s started no turn: %s", name, rejection)
        raise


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


def _read(
    request: web.Request, hook: Webhook, workflow: Workflow | None, body: bytes
) -> Delivery | str:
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
        data="" if workflow else payloads.as_untrusted("the payload of a webhook", payload),
        inputs=_inputs(payload, hook, workflow) if workflow else {},
    )


def _inputs(payload: Any, hook: Webhook, workflow: Workflow) -> dict[str, str]:
    given = {}
    for name, path in hook.given_for(workflow).items():
        if len(value := payloads.text_at(payload, path)) > MAX_INPUT:
            raise Rejection(413, f"{path} is longer than the {MAX_INPUT} characters of an input")
        if value.strip():
            given[name] = value
        elif workflow.inputs[name] is None:
            needs = f"the workflow {hook.workflow} needs the input {name}"
            raise Rejection(400, f"{needs}, and the body has nothing at {path}")
    return given


def _take(name: str, hook: Webhook, delivery: Delivery, tx: Transaction) -> tuple[str, bool]:
    """The id of the delivery's turn or run, and whether that is new."""
    asker = Asker.named(AskerKind.WEBHOOK, name)
    key, body = delivery.key and digest(delivery.key), delivery.body_digest
    if body and (replayed := tx.db.get(SignedBody, (asker.id, body))):
        return replayed.turn_id, False
    earlier = _started_by(tx, asker, key) if key else None
    started = earlier or _start(tx, name, hook, delivery, asker=asker)
    if key and not earlier:
        tx.db.add(
            WorkflowReceipt(asker=asker.id, key=key, flow_id=started, at=tx.now)
            if hook.workflow
            else TriggerReceipt(asker=asker.id, key=key, digest="", turn_id=started)
        )
    if body:
        tx.db.add(SignedBody(asker=asker.id, digest=body, turn_id=started))
    return started, not earlier


def _started_by(tx: Transaction, asker: Asker, key: str) -> str | None:
    """A webhook may have had an `instruction` when this key came, and have a `workflow` now."""
    if of_turn := tx.db.get(TriggerReceipt, (asker.id, key)):
        return of_turn.turn_id
    of_run = tx.db.get(WorkflowReceipt, (asker.id, key))
    return of_run.flow_id if of_run else None


def _start(tx: Transaction, name: str, hook: Webhook, delivery: Delivery, *, asker: Asker) -> str:
    incident, title = delivery.incident, delivery.title
    if hook.workflow:
        return workflow_runs.take(tx, name, hook, delivery.inputs, incident=incident, title=title)
    chat = launch.place_of(tx.config, hook)
    mark = incidents.mark_of(tx, asker, chat, incident)
    place, opening = incidents.place_for(tx, chat, mark, name, title)
    turn = launch.start_declared(tx, place, hook, asker=asker, data=delivery.data, opening=opening)
    incidents.remember(tx, asker, chat, incident, turn.session_id)
    return turn.id
