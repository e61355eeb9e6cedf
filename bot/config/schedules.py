"""The `schedules` section."""

import time
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from bot.base.pace import GRACE
from bot.base.translations import Translator
from bot.config.fields import AnyCase, Duration, Names, is_person_id
from bot.config.workflows.invocations import Invoker
from bot.link.messages import Permissions

MAX_TASK = 10_000


class DeclaredSchedule(Invoker):
    when: str
    task: Annotated[str, Field(min_length=1, max_length=MAX_TASK)] | None = None
    timezone: ZoneInfo | None = None
    session: Annotated[Literal["fresh", "same"], AnyCase] = "fresh"
    quiet: bool = False
    author: str | None = None
    grace: Annotated[Duration, Field(ge=60)] = GRACE
    mode: Annotated[Permissions, AnyCase] | None = None
    """Unlike `permissions`, it may be looser than the agent's."""
    allow: Names = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.require_one_job("task")
        if self.mode and self.permissions:
            raise ValueError("write `mode` or `permissions`, not both")
        return self

    @field_validator("author")
    @classmethod
    def _is_an_id(cls, author: str | None) -> str | None:
        if author is not None and not is_person_id(author):
            raise ValueError("write one person's id")
        return author

    @field_validator("when")
    @classmethod
    def _is_readable(cls, text: str) -> str:
        from bot.base.time_phrases import (
            Unreadable,
            read_alone,  # Most files have no schedule.
        )

        try:
            read_alone(text, now=time.time(), zone="UTC", is_lasting=True)
        except Unreadable as fault:
            raise ValueError(
                Translator("en").plain(f"refusal.{fault.reason}", text=fault.text)
            ) from None
        return text
