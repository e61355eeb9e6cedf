"""The due times of a schedule. These shapes are stored, so they stay as they are."""

import heapq
import itertools
import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, timezone, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

Unit = Literal["days", "weeks", "months", "years"]


class Once(Struct, frozen=True, tag="once"):
    at: float


class Interval(Struct, frozen=True, tag="interval"):
    """Elapsed time, which takes no notice of daylight saving."""

    seconds: float
    since: float


class Cron(Struct, frozen=True, tag="cron"):
    line: str


class Calendar(Struct, frozen=True, tag="calendar"):
    """Times on the wall clock, in every `stride`th day, week, month or year."""

    times: tuple[tuple[int, int], ...]
    days: str
    """The last three fields of a cron line."""
    unit: Unit = "days"
    stride: int = 1
    phase: int = 0

    def phase_of(self, day: date) -> int:
        number = {
            "days": day.toordinal(),
            "weeks": (day.toordinal() - 1) // 7,
            "months": day.year * 12 + day.month,
            "years": day.year,
        }
        return number[self.unit] % self.stride


Rule = Once | Interval | Cron | Calendar


class Timing(Struct, frozen=True):
    rule: Rule
    zone: str

    @property
    def repeats(self) -> bool:
        return not isinstance(self.rule, Once)

    def local(self, when: float) -> datetime:
        return datetime.fromtimestamp(when, zone_named(self.zone))

    def next_after(self, when: float) -> float | None:
        return next(self.after(when), None)

    def after(self, when: float) -> Iterator[float]:
        """Each due time later than `when`, once and in order."""
        # In the hour that autumn repeats, cronsim offers a time of the first pass again.
        for due in self._candidates(when):
            if due > when:
                yield (when := due)

    def _candidates(self, when: float) -> Iterator[float]:
        match rule := self.rule:
            case Once():
                return iter([rule.at])
            case Interval():
                passed = max(int((when - rule.since) // rule.seconds), 1)
                return (rule.since + n * rule.seconds for n in itertools.count(passed))
            case Cron():
                return (moment.timestamp() for moment in _matches(rule.line, self.local(when)))
            case Calendar():
                lines = (f"{minute} {hour} {rule.days}" for hour, minute in rule.times)
                every = heapq.merge(*(_matches(line, self.local(when)) for line in lines))
                horizon = self.local(when).year + 50
                near = itertools.takewhile(lambda moment: moment.year < horizon, every)
                return (
                    moment.timestamp() for moment in near if rule.phase_of(moment) == rule.phase
                )


def _matches(line: str, start: datetime) -> Iterator[datetime]:
    from cronsim import CronSim  # A bot with no schedule never loads it.

    return CronSim(line, start)


def zone_named(name: str) -> tzinfo:
    """Look up a zone of the tz database, or a fixed offset such as `UTC+05:30`."""
    if offset := re.fullmatch(r"UTC([+-])(\d\d):(\d\d)", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3]))
        return timezone(-size if offset[1] == "-" else size)
    return ZoneInfo(name)
