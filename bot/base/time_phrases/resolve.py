"""From one meaning of a WHEN, with its hours on the 24-hour clock, to its due times."""

import calendar
from datetime import date, datetime, time, timedelta

from msgspec.structs import replace

from bot.base.time_phrases.parts import (
    Date,
    DayOfMonth,
    DaysAhead,
    MonthDays,
    Parts,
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
_WEEKS_AHEAD = {"this week": 0, "next week": 1, "week after next": 2}


def resolve(parts: Parts, said: str, now: float, zone: str) -> list[Timing]:
    """The timing, which may be past. A moment that daylight saving skips or repeats has two."""
    from cronsim import CronSimError

    zone = parts.zone or zone
    for span in filter(None, (parts.delay, parts.every)):
        if span.count * _SECONDS[span.unit] > MAX_YEARS * _SECONDS["years"]:
            raise Unreadable("too_far", said)
    try:
        rules = _rules(parts, said, datetime.fromtimestamp(now, zone_named(zone)))
        timings = [Timing(rule, zone) for rule in rules]
        first = timings[0].next_after(now)
    except (CronSimError, ValueError, OverflowError):
        raise Unreadable("impossible", said) from None
    if first is None and timings[0].repeats:
        raise Unreadable("impossible", said)
    if first and first - now > (MAX_YEARS + 1) * _SECONDS["years"]:
        raise Unreadable("too_far", said)
    return timings


def _rules(parts: Parts, said: str, now: datetime) -> list[Rule]:
    if parts.repeats:
        return [_repetition(parts, said, now)]
    if parts.delay and parts.delay.unit == "seconds":
        return [Once(now.timestamp() + parts.delay.count)]
    if parts.delay and not parts.times:
        return [Once(datetime.combine(_later(now, parts.delay), now.timetz()).timestamp())]
    moment = _moment(parts, said, now)
    return [Once(at) for at in sorted({moment.replace(fold=fold).timestamp() for fold in (0, 1)})]


def _repetition(parts: Parts, said: str, now: datetime) -> Rule:
    every, day = parts.every, parts.day
    if parts.cron:
        return Cron(parts.cron)
    if every and every.count * _SECONDS[every.unit] < MIN_INTERVAL:
        raise Unreadable("too_often", said)
    if every and every.unit == "seconds":
        if isinstance(day, Weekdays):
            return _all_day(every.count, day, said)
        return Interval(every.count, now.timestamp())
    return _calendar(parts, said, now)


def _all_day(seconds: float, days: Weekdays, said: str) -> Cron:
    """Repeat all day on some weekdays. Cron counts only in steps that fill an hour or a day."""
    on = ",".join(map(str, days.numbers))
    if seconds < 3600 and seconds % 60 == 0 and 3600 % seconds == 0:
        return Cron(f"*/{seconds // 60:.0f} * * * {on}")
    if seconds % 3600 == 0 and 86400 % seconds == 0:
        return Cron(f"0 */{seconds // 3600:.0f} * * {on}")
    raise Unreadable("unknown", said)


def _times(parts: Parts) -> list[time]:
    return sorted({time(at.hour % 24, at.minute, at.second) for at in parts.times or ()})


def _is_in_night_after(parts: Parts, said: str) -> bool:
    """Whether the times fall on the day after the one that is named."""
    is_after, *others = {clock.hour >= 24 for clock in parts.times or ()}
    if others:
        raise Unreadable("unknown", said)
    return is_after


def _calendar(parts: Parts, said: str, now: datetime) -> Calendar:
    every, times = parts.every or Span(1, "weeks"), _times(parts)
    is_after = _is_in_night_after(parts, said)
    assert every.unit != "seconds"
    match parts.day:
        case Weekdays(numbers):
            shifted = sorted(day % 7 + 1 if is_after else day for day in numbers)
            days = f"* * {','.join(map(str, shifted))}"
        case _ if is_after:
            raise Unreadable("unknown", said)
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


def _moment(parts: Parts, said: str, now: datetime) -> datetime:
    at, *others = _times(parts)
    if others or (isinstance(parts.day, Weekdays) and len(parts.day.numbers) > 1):
        raise Unreadable("several", said)
    is_after = _is_in_night_after(parts, said)
    if parts.delay:
        day = _later(now, parts.delay)
    else:
        day = _day(parts, time.max if is_after else at, said, now)
    return datetime.combine(day + timedelta(days=is_after), at, now.tzinfo)


def _day(parts: Parts, at: time, said: str, now: datetime) -> date:
    today = now.date()
    match day := parts.day:
        case DaysAhead():
            return today + timedelta(days=day.count)
        case Date(year=int(year)):
            return date(year, day.month, day.day)
        case Date():
            fields, since = f"{day.day} {day.month} *", now - JUST_PAST
        case DayOfMonth():
            return _later(now, Span(day.months_ahead, "months")).replace(day=day.day)
        case MonthDays():
            if "," in day.fields:
                raise Unreadable("several", said)
            fields, since = day.fields, now
        case Weekdays(which="coming"):
            fields, since = f"* * {day.numbers[0]}", now
        case Weekdays():
            ahead = day.numbers[0] - today.isoweekday()
            return today + timedelta(days=ahead, weeks=_WEEKS_AHEAD[day.which])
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
