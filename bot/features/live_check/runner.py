"""Runs a check's steps in order, and cleans up however they end."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from bot.base.deadlines import within
from bot.core import access
from bot.core.gateway import Gateway
from bot.features.live_check.calls import DEADLINE
from bot.features.live_check.messages import (
    CheckLive,
    Invalid,
    Outcome,
    Progress,
    Result,
    Step,
    Waiting,
)
from bot.features.live_check.steps import NoEvent, Skipped, Steps, Unsupported
from connectors.errors import ConnectorError
from connectors.model import Address

log = logging.getLogger(__name__)


async def run_check(
    gateway: Gateway,
    request: CheckLive,
    tell: Callable[[Progress], None],
    interruption: asyncio.Future[Any],
) -> None:
    """At the interruption, the call in flight ends first, so that what it posts is deleted too."""
    owners = await gateway.transact(lambda tx: access.owners(tx, request.bot))
    if reason := _objection(gateway, request, owners):
        tell(Invalid(reason))
        return
    bot = gateway.bots[request.bot]
    to = Address(chat=request.chat or request.owner or owners[0], to_person=not request.chat)
    steps = Steps(
        gateway,
        bot,
        to,
        owners=owners,
        wait=request.wait,
        on_asked=lambda code: tell(Waiting(code)),
        is_interrupted=interruption.done,
    )
    in_order: dict[Step, Callable[[], Awaitable[None]]] = {
        "connect": steps.connect,
        "post": steps.post,
        "thread": steps.thread,
        "reaction": steps.reaction,
        "upload": steps.upload,
        "edit": steps.edit,
        "history": steps.history,
        "catch-up": steps.catch_up,
        "click": steps.click,
        "reply": steps.reply,
        "download": steps.download,
    }
    attempt = partial(_attempt, gateway.config.mask.text)
    bot.observers.add(steps.observe)
    try:
        for step, work in in_order.items():
            if not interruption.done():
                tell(await attempt(step, work()))
    finally:
        bot.observers.remove(steps.observe)
        tell(await attempt("clean-up", within(DEADLINE, steps.clean_up())))


def _objection(gateway: Gateway, request: CheckLive, owners: list[str]) -> str | None:
    if request.bot not in gateway.bots:
        return "The running gateway does not know this bot yet. Run: crewline restart"
    if not owners:
        return (
            "This bot has no owner yet. Name one under `owners` in bot.yaml, or start the bot "
            "and send it the pairing code that it prints."
        )
    if request.owner and request.owner not in owners:
        return f"--owner takes one of this bot's owners: {', '.join(owners)}"
    return None


async def _attempt(mask: Callable[[str], str], step: Step, work: Awaitable[None]) -> Result:
    began = time.monotonic()

    def result(outcome: Outcome, detail: object = "", error: Exception | None = None) -> Result:
        kind = type(error).__name__ if error else ""
        return Result(step, outcome, mask(str(detail)), kind, time.monotonic() - began)

    try:
        await work
    except Unsupported as reason:
        return result("n/a", reason)
    except Skipped as reason:
        return result("skip", reason)
    except (ConnectorError, NoEvent) as error:
        return result("fail", error, error)
    except TimeoutError as error:
        return result("fail", f"No answer came within {DEADLINE:g} s.", error)
    except Exception as error:
        log.exception("The live check broke at its step %s", step)
        return result("fail", f"It broke: {error!r}", error)
    return result("ok")
