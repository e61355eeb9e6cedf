"""What the model is to reply, whichever API it is asked through."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

INPUT_TOKENS = 1000
OUTPUT_TOKENS = 200
"""What every reply claims to have cost."""


@dataclass(frozen=True, slots=True)
class Say:
    text: str
    hold: asyncio.Event | None = None
    """The stream pauses after `text` until this is set, and then sends `rest`."""
    rest: str = ""


@dataclass(frozen=True, slots=True)
class Use:
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Refuse:
    status: int
    message: str
    headers: Mapping[str, str] | None = None
    fields: Mapping[str, Any] | None = None
    """More fields of the error, such as OpenAI's `type` and `resets_at` or Google's `details`."""

    def error(self, **usual: object) -> Json:
        """The error's object, given the fields that an API always has in it."""
        return {**usual, "message": self.message, **(self.fields or {})}


Reply = Say | Use | Refuse


class Script:
    """Replies are chosen by a cue, never from a queue: the CLIs' side requests would rob one."""

    def __init__(self) -> None:
        self.requests: list[Json] = []
        self.cues: dict[str, tuple[Reply, ...]] = {}

    def reply_to(self, body: Json, prompts: Sequence[tuple[str, int]]) -> Reply:
        """`prompts` are what people said since the model's last whole answer, the latest first.

        With each comes the number of replies with tool calls that the model has made since.
        """
        self.requests.append(body)
        for text, given in prompts:
            for cue, replies in reversed(self.cues.items()):
                if cue in text:
                    return replies[given] if given < len(replies) else Say("Finished.")
        return Say("Nothing is scripted for that.")
