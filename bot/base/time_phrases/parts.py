"""What the phrases of a WHEN say, in no language."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from enum import Enum, auto
from typing import Any, Literal

from bot.base.timing import Unit

END = r"(?![\w'’/-]|[.:]\d|\.[a-z])"
"""The end of an English word or a number. `Friday's` and `monday.com` are no days."""
MAX_TIMES = 24

Period = Literal["am", "pm", "dawn", "morning", "noon", "afternoon", "closing", "night", "late"]
"""`closing` is the end of work, and `late` is the part of the night in which people sleep."""


class Unreadable(Exception):
    """A WHEN cannot be read. `reason` names an entry of the catalogue's `refusal` section."""

    def __init__(self, reason: str, text: str = "") -> None:
        super().__init__(reason)
        self.reason = f"when_{reason}"
        self.text = text.strip()[:60]


@dataclass(frozen=True, slots=True)
class Doubt:
    """Why a reading may be wrong. `reason` names an entry of the catalogue's `doubt` section."""

    reason: str
    text: str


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
    which: Literal["each", "coming", "next", "this week", "next week", "week after next"]


@dataclass(frozen=True, slots=True)
class MonthDays:
    fields: str
    """The last three of a cron line."""


@dataclass(frozen=True, slots=True)
class DayOfMonth:
    """One day of this month or of a later one."""

    months_ahead: int
    day: int


Day = DaysAhead | Date | DayOfMonth | Weekdays | MonthDays


@dataclass(frozen=True, slots=True)
class Choice:
    doubt: Doubt | None
    variants: tuple["Parts", ...]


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
    choice: Choice | None = None
    """The meanings of a phrase that has several. The other fields hold the first."""

    @property
    def given(self) -> dict[str, Any]:
        return {f.name: v for f in fields(self) if (v := getattr(self, f.name)) is not None}

    @property
    def repeats(self) -> bool:
        is_weekly = isinstance(self.day, Weekdays) and self.day.which == "each"
        return bool(self.cron or self.every or is_weekly)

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
        given = other.given
        times = (*(self.times or ()), *given.pop("times", ()))
        if given.keys() & self.given.keys() or len(times) > MAX_TIMES:
            return None
        both = replace(self, **given, times=times or None)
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
            case ("days", Weekdays(which="each")):
                return self.every == Span(1, "days")
        return False


def either(reason: str, said: str, *variants: Parts) -> Parts:
    """The parts of a phrase that may mean any of these."""
    return replace(variants[0], choice=Choice(Doubt(reason, said), variants))


class Certainty(Enum):
    """How surely a phrase belongs to WHEN, and not to the task."""

    FIRM = auto()
    """`on Friday`: wherever it fits."""
    ZONE = auto()
    """`EST`: the same, but it is the task's after `in 5m`, where no wall clock matters."""
    PLAIN = auto()
    """`9am`: until WHEN has a day and a time."""
    LOOSE = auto()
    """`Friday`, `daily`: only at the start, or with more of WHEN behind it."""
    BEFORE_VERB = auto()
    """`London`: only where it cannot describe the task's first word, as in `London report`."""
    GUESS = auto()
    """`Sofia`: never by itself, since it may be a person. It is offered as another reading."""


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


def all_days_but(numbers: tuple[int, ...]) -> Parts | None:
    others = tuple(day for day in range(1, 8) if day not in numbers)
    return Parts(day=Weekdays(others, "each")) if others else None


def weekend(which: Literal["this week", "next week"], said: str) -> Parts:
    return either("two_meanings", said, *(Parts(day=Weekdays((day,), which)) for day in (6, 7)))
