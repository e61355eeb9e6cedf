"""From what a WHEN says to its due times."""

import calendar
from datetime import date, datetime, time, timedelta

from msgspec.structs import replace

from bot.base.time_phrases.parts import (
    ClockTime,
    Date,
    DaysAhead,
    MonthDays,
    Parts,
    Period,
    Span,
    Unreadable,
    Weekdays,
)
from bot.base.timing import Calendar, Cron, Interval, Once, Rule, Timing, zone_named

MIN_INTERVAL = 60
MAX_YEARS = 10
JUST_PAST = timedelta(days=31)
"""A date without a year that went by this lately is a slip, and not next year's."""

_SECONDS = {"seconds": 1, "days": 86400, "weeks": 7 * 86400}
_SECONDS |= {"months": 30 * 86400, "years": 365 * 86400}
_HOURS: dict[Period, dict[int, int]] = {
    "am": {12: 0} | {hour: hour for hour in range(12)},
    "pm": {hour: hour % 12 + 12 for hour in range(1, 24)},
    "dawn": {12: 24} | {hour: hour for hour in range(8)},
    "morning": {hour: hour for hour in range(12)},
    "noon": {11: 11, 12: 12, 1: 13, 2: 14, 13: 13, 14: 14},
    "afternoon": {hour: hour % 12 + 12 for hour in (*range(1, 9), *range(12, 21))},
    "night": {12: 24, 24: 24} | {hour: hour % 12 + 12 for hour in (*range(5, 12), *range(17, 24))},
}
_USUAL_HOURS: dict[Period | None, int] = {None: 9, "morning": 9, "noon": 12}


def resolve(parts: Parts, said: str, now: float, zone: str) -> Timing:
    """Turn the parts of a WHEN into its timing. A single time may be past."""
    from cronsim import CronSimError

    zone = parts.zone or zone
    if not (parts.has_day or parts.has_time):
        raise Unreadable("unknown", said)
    for span in filter(None, (parts.delay, parts.every)):
        if span.count * _SECONDS[span.unit] > MAX_YEARS * _SECONDS["years"]:
            raise Unreadable("too_far", said)
    try:
        timing = Timing(_rule(parts, said, datetime.fromtimestamp(now, zone_named(zone))), zone)
        first = timing.next_after(now)
    except (CronSimError, ValueError, OverflowError):
        raise Unreadable("impossible", said) from None
    if first is None and timing.repeats:
        raise Unreadable("impossible", said)
    if first and first - now > (MAX_YEARS + 1) * _SECONDS["years"]:
        raise Unreadable("too_far", said)
    return timing


def _rule(parts: Parts, said: str, now: datetime) -> Rule:
    every, day = parts.every, parts.day
    if parts.cron:
        return Cron(parts.cron)
    if every and every.count * _SECONDS[every.unit] < MIN_INTERVAL:
        raise Unreadable("too_often", said)
    if every and every.unit == "seconds":
        if isinstance(day, Weekdays):
            return _all_day(every.count, day, said)
        return Interval(every.count, now.timestamp())
    if parts.delay and parts.delay.unit == "seconds":
        return Once(now.timestamp() + parts.delay.count)
    if parts.delay and not (parts.times or parts.period):
        return Once(datetime.combine(_later(now, parts.delay), now.timetz()).timestamp())
    if every or (isinstance(day, Weekdays) and day.which == "each"):
        return _calendar(parts, said, now)
    return _once(parts, said, now)


def _all_day(seconds: float, days: Weekdays, said: str) -> Cron:
    """Repeat all day on some weekdays. Cron counts only in steps that fill an hour or a day."""
    on = ",".join(map(str, days.numbers))
    if seconds < 3600 and seconds % 60 == 0 and 3600 % seconds == 0:
        return Cron(f"*/{seconds // 60:.0f} * * * {on}")
    if seconds % 3600 == 0 and 86400 % seconds == 0:
        return Cron(f"0 */{seconds // 3600:.0f} * * {on}")
    raise Unreadable("unknown", said)


def _hour(clock: ClockTime, period: Period | None) -> int:
    """The hour by the 24-hour clock. 24 is a midnight that could begin or end its day."""
    if clock.hour > 24 or clock.minute > 59 or clock.second > 59:
        raise Unreadable("impossible", clock.said)
    hour = clock.hour
    for given in filter(None, (clock.period, period)):
        if hour not in _HOURS[given]:
            raise Unreadable("ambiguous_time", clock.said)
        hour = _HOURS[given][hour]
    if clock.is_bare and 1 <= hour <= 6 and not (clock.period or period):
        raise Unreadable("ambiguous_time", clock.said)
    return hour


def _times(parts: Parts, said: str) -> list[time]:
    if not parts.times:
        if parts.period not in _USUAL_HOURS:
            raise Unreadable("no_time", said)
        return [time(_USUAL_HOURS[parts.period])]
    hours = [(_hour(clock, parts.period), clock) for clock in parts.times]
    for hour, clock in hours:
        if hour == 24 and (parts.delay or parts.day not in (None, DaysAhead(0))):
            raise Unreadable("midnight", clock.said)
    return sorted({time(hour % 24, clock.minute, clock.second) for hour, clock in hours})


def _calendar(parts: Parts, said: str, now: datetime) -> Calendar:
    every, times = parts.every or Span(1, "weeks"), _times(parts, said)
    assert every.unit != "seconds"
    match parts.day:
        case Weekdays(numbers):
            days = f"* * {','.join(map(str, numbers))}"
        case MonthDays(fields):
            days = fields
        case Date(_, month, day):
            days = f"{day} {month} *"
        case _:
            days = {"days": "* * *", "weeks": "* * 1", "months": "1 * *", "years": "1 1 *"}[
                every.unit
            ]
    if any(at.second for at in times):
        raise Unreadable("unknown", said)
    rule = Calendar(tuple((at.hour, at.minute) for at in times), days, every.unit)
    strided = replace(rule, stride=int(every.count))
    return replace(strided, phase=strided.phase_of(_first_day(rule, now, said)))


def _first_day(rule: Calendar, now: datetime, said: str) -> date:
    timing = Timing(rule, str(now.tzinfo))
    if (first := timing.next_after(now.timestamp())) is None:
        raise Unreadable("impossible", said)
    return timing.local(first).date()


def _once(parts: Parts, said: str, now: datetime) -> Once:
    at, *others = _times(parts, said)
    if others or (isinstance(parts.day, Weekdays) and len(parts.day.numbers) > 1):
        raise Unreadable("several", said)
    clock = parts.times[0] if parts.times else ClockTime(said, at.hour)
    day = _later(now, parts.delay) if parts.delay else _day(parts, at, said, now)
    if parts.day and _hour(clock, parts.period) == 24:
        day += timedelta(days=1)
    is_unsaid = clock.is_bare and not (clock.period or parts.period or parts.has_day)
    if is_unsaid and day > now.date() and now.hour < at.hour + 12 < 24:
        raise Unreadable("ambiguous_time", clock.said)  # `at 9`, in the afternoon
    moment = datetime.combine(day, at, now.tzinfo)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise Unreadable("clock_change", said)
    return Once(moment.timestamp())


def _day(parts: Parts, at: time, said: str, now: datetime) -> date:
    today = now.date()
    match day := parts.day:
        case DaysAhead():
            return today + timedelta(days=day.count)
        case Date(year=int(year)):
            return date(year, day.month, day.day)
        case Date():
            fields, since = f"{day.day} {day.month} *", now - JUST_PAST
        case MonthDays():
            if "," in day.fields:
                raise Unreadable("several", said)
            fields, since = day.fields, now
        case Weekdays(which="coming"):
            fields, since = f"* * {day.numbers[0]}", now
        case Weekdays():
            ahead = day.numbers[0] - today.isoweekday()
            if day.which == "next" and ahead > 0:
                raise Unreadable("next_weekday", said)
            return today + timedelta(days=ahead + (0 if day.which == "this week" else 7))
        case None:
            return today + timedelta(days=at <= now.time())
    return _first_day(Calendar(((at.hour, at.minute),), fields), since, said)


def _later(now: datetime, delay: Span) -> date:
    count = int(delay.count)
    if delay.unit in ("days", "weeks"):
        return now.date() + timedelta(days=count * (7 if delay.unit == "weeks" else 1))
    months = now.year * 12 + now.month - 1 + count * (12 if delay.unit == "years" else 1)
    year, month = months // 12, months % 12 + 1
    return date(year, month, min(now.day, calendar.monthrange(year, month)[1]))
