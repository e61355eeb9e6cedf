"""What the phrases of a WHEN say, in no language."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Literal

from bot.base.timing import Unit

END = r"(?![\w'’/-]|[.:]\d|\.[a-z])"
"""The end of an English word or a number. `Friday's` and `monday.com` are no days."""

Period = Literal["am", "pm", "dawn", "morning", "noon", "afternoon", "night"]


class Unreadable(Exception):
    """A WHEN cannot be read. `reason` names an entry of the catalogue's `refusal` section."""

    def __init__(self, reason: str, text: str = "") -> None:
        super().__init__(reason)
        self.reason = f"when_{reason}"
        self.text = text.strip()[:60]


@dataclass(frozen=True, slots=True)
class Span:
    count: float
    unit: Unit | Literal["seconds"]


@dataclass(frozen=True, slots=True)
class ClockTime:
    said: str
    hour: int
    minute: int = 0
    second: int = 0
    period: Period | None = None
    is_bare: bool = False
    """Written as people speak, so not surely by the 24-hour clock."""


@dataclass(frozen=True, slots=True)
class DaysAhead:
    count: int


@dataclass(frozen=True, slots=True)
class Date:
    year: int | None
    month: int
    day: int


@dataclass(frozen=True, slots=True)
class Weekdays:
    numbers: tuple[int, ...]
    """Monday is 1."""
    which: Literal["each", "coming", "next", "this week", "next week"]


@dataclass(frozen=True, slots=True)
class MonthDays:
    fields: str
    """The last three of a cron line."""


Day = DaysAhead | Date | Weekdays | MonthDays


@dataclass(frozen=True, slots=True, kw_only=True)
class Parts:
    cron: str | None = None
    delay: Span | None = None
    every: Span | None = None
    day: Day | None = None
    times: tuple[ClockTime, ...] | None = None
    period: Period | None = None
    zone: str | None = None
    is_quiet: bool | None = None
    is_fresh: bool | None = None

    @property
    def has_day(self) -> bool:
        return bool(self.cron or self.delay or self.every or self.day)

    @property
    def has_time(self) -> bool:
        return bool(self.cron or self.times or self.is_elapsed)

    @property
    def is_elapsed(self) -> bool:
        return any(span and span.unit == "seconds" for span in (self.delay, self.every))

    def plus(self, other: "Parts") -> "Parts | None":
        """Join the parts of two phrases. Returns None if they cannot be one WHEN."""
        given = {f.name: v for f in fields(other) if (v := getattr(other, f.name)) is not None}
        if any(getattr(self, name) is not None for name in given):
            return None
        both = replace(self, **given)
        return both if both._agree() else None

    def _agree(self) -> bool:
        if self.cron:
            return not (self.delay or self.every or self.day or self.times or self.period)
        if self.is_elapsed and (self.times or self.period):
            return False
        if self.delay:
            return not (self.every or self.day)
        match self.every and self.every.unit, self.day:
            case (None, _) | (_, None) | ("months", MonthDays()) | ("years", Date(year=None)):
                return True
            case ("seconds", Weekdays(which="each")) | ("weeks", Weekdays(which="each" | "coming")):
                return True
        return False


class Certainty(Enum):
    """How surely a phrase belongs to WHEN, and not to the task."""

    FIRM = auto()
    """`on Friday`: always. If it does not fit, the whole is refused."""
    ZONE = auto()
    """`EST`: the same, but it is the task's after `in 5m`, where no wall clock matters."""
    PLAIN = auto()
    """`9am`: wherever it fits."""
    LOOSE = auto()
    """`Friday`, `daily`: only at the start, or with more of WHEN behind it."""


Meaning = Callable[[re.Match[str]], Parts | None]


@dataclass(frozen=True, slots=True)
class Phrase:
    pattern: str
    certainty: Certainty
    meaning: Meaning
    """None if the words turn out to be no such phrase."""


def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern when it is first used. Later calls find it in the cache of `re`."""
    return re.compile(pattern, re.IGNORECASE | re.ASCII)


def total(spans: list[Span], said: str) -> Span:
    """Add up lengths. Whole days and longer go by the calendar; the rest is elapsed time."""
    if len(spans) == 1 and spans[0].count % 1 == 0:
        return spans[0]
    sizes = {"seconds": 1, "days": 86400, "weeks": 7 * 86400}
    if any(span.unit not in sizes for span in spans):
        raise Unreadable("unknown", said)
    return Span(sum(span.count * sizes[span.unit] for span in spans), "seconds")


def days_between(first: int, last: int) -> list[int]:
    """List a range of weekdays. Friday to Monday goes through the weekend."""
    return [(first - 1 + n) % 7 + 1 for n in range((last - first) % 7 + 1)]
