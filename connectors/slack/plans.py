"""Shows a card's steps as Slack's plan block, until Slack turns out not to take one."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from connectors.card import Card
from connectors.errors import UnknownCode
from connectors.markdown import is_costly
from connectors.slack import render
from connectors.slack.api import Api
from connectors.slack.content import Json
from connectors.worker import Worker

log = logging.getLogger(__name__)

_WORKER = Worker("slack")
_MAY_BE_THE_PLAN = {
    *("block_mismatch", "invalid_arguments", "invalid_blocks", "invalid_blocks_format"),
    *("feature_disabled", "feature_not_enabled", "missing_scope", "not_agent_app"),
}


class Plans:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._are_taken = True

    async def send(self, card: Card, method: Callable[..., Awaitable[AsyncSlackResponse]]) -> Json:
        """Call a method that posts or edits with the card's content, and return its answer."""
        if not (card.steps and self._are_taken and not card.is_plain):
            return await self._api.call(method(**await render_aside(card, with_plan=False)))
        try:
            request = method(**await render_aside(card, with_plan=True))
            answer = await self._api.call(request, expect=_MAY_BE_THE_PLAN)
        except UnknownCode as error:
            # The message may be there, so it is for the caller to try again.
            self._give_up(str(error))
            raise
        if refusal := answer.get("error"):
            # If this is refused too, then the plan was not the cause.
            answer = await self._api.call(method(**await render_aside(card, with_plan=False)))
            self._give_up(refusal)
        elif _lacks_plan(answer):
            self._give_up("it was left out of the message")
        return answer

    def _give_up(self, cause: str) -> None:
        if self._are_taken:
            log.info("Steps are shown as text, since Slack did not take a plan block: %s", cause)
        self._are_taken = False


async def render_aside(card: Card, *, with_plan: bool) -> Json:
    """Render a card, off the event loop if that is costly."""
    draw = partial(render.message, with_plan=with_plan)
    return await _WORKER.run_if(is_costly(card.text), draw, card)


def _lacks_plan(answer: Json) -> bool:
    stored = (answer.get("message") or {}).get("blocks")
    return stored is not None and all(block.get("type") != "plan" for block in stored)
