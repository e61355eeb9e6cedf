"""CardKit's card entities, whose text streams."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from connectors.card import Card
from connectors.lark import sdk
from connectors.lark.api import Api
from connectors.lark.failures import SequenceTooLow, StreamClosed
from connectors.lark.payload import Json, required, serialise
from connectors.lark.render import TEXT_ID, render_off_loop

RENEW_SECONDS = 8 * 60
"""Streaming switches itself off after ten minutes, and may then drop text without a word."""
_LEAPS = (60_000, 3_600_000, 86_400_000)
_MAX_SEQUENCE = 2**31 - 1
_MAX_STREAMS = 1000


@dataclass(frozen=True, slots=True)
class Entity:
    id: str
    born: int
    """Unix time in milliseconds. Sequence numbers count from it, so they rise across restarts."""

    def __str__(self) -> str:
        return f"{self.id}@{self.born}"

    @classmethod
    def parse(cls, text: str) -> Self:
        card_id, _, born = text.rpartition("@")
        return cls(card_id, int(born))


@dataclass(frozen=True, slots=True)
class _Stream:
    frame: list[Json]
    """Every element but the text."""
    renew_at: float


class Entities:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._streams: dict[Entity, _Stream] = {}
        """The live cards whose content we are sure of. Any other is replaced whole."""
        self._clock = 0

    async def create(self, card: Card) -> Entity:
        cardkit = await sdk.load("api.cardkit.v1")
        document = await render_off_loop(card, streaming=True)
        body = cardkit.CreateCardRequestBody.builder().type("card_json").data(serialise(document))
        request = cardkit.CreateCardRequest.builder().request_body(body.build())
        entity = Entity(required(await self._api.call(request.build()), "card_id"), self._tick())
        _, frame = _split(document)
        self._remember(entity, _Stream(frame, time.time() + RENEW_SECONDS))
        return entity

    async def update(self, entity: Entity, card: Card) -> None:
        document = await render_off_loop(card, streaming=card.is_live)
        stream = self._streams.pop(entity, None)  # If a call fails, we no longer know what shows.
        if not card.is_live:
            await self._replace(entity, document)
            await self._configure(entity, document["config"])
            return
        text, frame = _split(document)
        renew_at = stream.renew_at if stream else 0
        if text and stream and stream.frame == frame:
            if time.time() >= renew_at:
                await self._configure(entity, document["config"])
                renew_at = time.time() + RENEW_SECONDS
            try:
                await self._write_text(entity, text)
            except StreamClosed:
                await self._replace(entity, document)
                renew_at = 0
        else:
            await self._replace(entity, document)
        self._remember(entity, _Stream(frame, renew_at))

    def _remember(self, entity: Entity, stream: _Stream) -> None:
        self._streams[entity] = stream
        if len(self._streams) > _MAX_STREAMS:
            del self._streams[next(iter(self._streams))]

    async def _write_text(self, entity: Entity, text: str) -> None:
        cardkit = await sdk.load("api.cardkit.v1")
        body = cardkit.ContentCardElementRequestBody.builder().content(text)
        request = cardkit.ContentCardElementRequest.builder().element_id(TEXT_ID)
        await self._change(entity, request, body)

    async def _replace(self, entity: Entity, document: Json) -> None:
        cardkit = await sdk.load("api.cardkit.v1")
        content = cardkit.Card.builder().type("card_json").data(serialise(document)).build()
        body = cardkit.UpdateCardRequestBody.builder().card(content)
        await self._change(entity, cardkit.UpdateCardRequest.builder(), body)

    async def _configure(self, entity: Entity, config: Json) -> None:
        cardkit = await sdk.load("api.cardkit.v1")
        body = cardkit.SettingsCardRequestBody.builder().settings(serialise({"config": config}))
        await self._change(entity, cardkit.SettingsCardRequest.builder(), body)

    async def _change(self, entity: Entity, request: Any, body: Any) -> None:
        async def attempt() -> None:
            body.sequence(min(max(self._tick() - entity.born + 1, 1), _MAX_SEQUENCE))
            await self._api.call(request.card_id(entity.id).request_body(body.build()).build())

        for leap in _LEAPS:
            with suppress(SequenceTooLow):
                await attempt()
                return
            self._clock += leap  # The clock was set back, or the last gateway's was ahead.
        await attempt()

    def _tick(self) -> int:
        self._clock = max(self._clock + 1, int(time.time() * 1000))
        return self._clock


def _split(document: Json) -> tuple[str, list[Json]]:
    """A card's text, and the elements around it."""
    text, frame = "", []
    for element in document["body"]["elements"]:
        if element.get("element_id") == TEXT_ID:
            text, element = element["content"], {"element_id": TEXT_ID}
        frame.append(element)
    return text, frame
