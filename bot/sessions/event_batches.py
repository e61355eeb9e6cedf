"""Gets a host's events ready for transactions that stay short, however much the events hold."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from bot.core import large_files
from bot.core.gateway import Gateway
from bot.core.masking_worker import masked
from bot.link import messages as link
from bot.link.redaction import redact
from bot.sessions import long_answers

MAX_ROWS = 50
"""The events, and the tool steps in them, that one transaction takes."""
ROW_SIZE = 2000
"""The characters or bytes in an event that count as a further row."""


async def prepared(gateway: Gateway, event: link.Event) -> link.Event:
    """Mask an event, and store a large file or answer of it ahead of its transaction."""
    event = await masked(partial(redact, gateway.config.mask), event, size=_size(event.body))
    match event.body:
        case link.ToolCall(data=data):
            await large_files.write_ahead(gateway, data)
        case link.Finished(result=result) as body if len(result.text) > long_answers.MAX_IN_RESULT:
            return replace(event, body=await long_answers.abridge(gateway, body))
    return event


def batches(events: Sequence[link.Event]) -> Iterator[list[link.Event]]:
    batch: list[link.Event] = []
    rows = 0
    for event in (portion for whole in events for portion in _portions(whole)):
        if rows >= MAX_ROWS:
            yield batch
            batch, rows = [], 0
        batch.append(event)
        rows += _rows(event.body)
    yield batch


def _rows(body: link.EventBody) -> int:
    steps = body.steps if isinstance(body, link.Stepped | link.Finished) else ()
    return 1 + len(steps) + _size(body) // ROW_SIZE


def _size(body: link.EventBody) -> int:
    """The length of an event's main text or file."""
    match body:
        case link.Finished():
            return len(body.result.text)
        case link.Asked():
            return len(body.body)
        case link.ToolCall():
            return len(body.data)
    return 0


def _portions(event: link.Event) -> Iterator[link.Event]:
    """Pass an event's steps on a few at a time. Storing a step twice does no harm."""
    body = event.body
    while isinstance(body, link.Stepped | link.Finished) and len(body.steps) > MAX_ROWS:
        yield replace(event, body=link.Stepped(body.steps[:MAX_ROWS]))
        body = replace(body, steps=body.steps[MAX_ROWS:])
    yield replace(event, body=body)
