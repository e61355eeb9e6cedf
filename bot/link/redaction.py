"""Masks a host's records, also the pieces of secrets that cutting a long text has left."""

from typing import TypeVar, cast

from msgspec.structs import replace

from bot.base.masking import ELLIPSIS, Mask
from bot.link import messages as link

T = TypeVar("T")


def redact(mask: Mask, record: T) -> T:
    if isinstance(record, link.Event):
        return cast(T, replace(record, body=redact(mask, record.body)))
    if isinstance(record, link.ToolCall):
        return cast(T, replace(mask.record(record), data=mask.data(record.data)))
    return cast(T, _without_pieces(mask, mask.record(record)))


def _without_pieces(mask: Mask, record: object) -> object:
    match record:
        case link.Progress(result=result):
            return replace(record, result=replace(result, text=mask.excerpt(result.text)))
        case link.JobEnded(output=output):
            return replace(record, output=mask.excerpt(output))
        case link.Stepped(steps=steps) | link.Finished(steps=steps):
            return replace(record, steps=tuple(_step(mask, step) for step in steps))
    return record


def _step(mask: Mask, step: link.StepRecord) -> link.StepRecord:
    if len(step.title) == link.MAX_TITLE:
        step = replace(step, title=mask.excerpt(step.title))
    if step.output_end:
        end = mask.excerpt(ELLIPSIS + step.output_end).removeprefix(ELLIPSIS)
        step = replace(step, output=mask.excerpt(step.output), output_end=end)
    return step
