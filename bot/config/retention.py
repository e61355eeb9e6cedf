"""The `catch_up` and `retention` sections of bot.yaml."""

from typing import Annotated

from pydantic import AfterValidator, Field

from bot.config.fields import Duration, Section

DAY = 86400


class CatchUp(Section):
    max_age: Duration = DAY
    commands_within: Annotated[Duration, Field(ge=1)] = 300


def _at_least_two_days(seconds: float) -> float:
    """Require two days: platforms retry for one, and a day's budget is summed from its turns."""
    if seconds < 2 * DAY:
        raise ValueError("write at least 2d; a number without a unit is seconds")
    return seconds


Days = Annotated[Duration, AfterValidator(_at_least_two_days)]


class Retention(Section):
    events: Days = 30 * DAY
    replies: Days = 30 * DAY
    uploads: Days = 30 * DAY
    homes: Days = 30 * DAY
    kept_files: Days = 30 * DAY
    checkpoints: Days = 30 * DAY
    history: Days = 365 * DAY
