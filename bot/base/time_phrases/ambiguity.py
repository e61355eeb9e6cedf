"""Finds every meaning that the parts of a WHEN can have, and why there is a doubt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from bot.base.time_phrases.parts import (
    Choice,
    ClockTime,
    DaysAhead,
    Doubt,
    Parts,
    Period,
    Unreadable,
    Weekdays,
)
from bot.base.time_phrases.resolve import resolve
from bot.base.timing import Timing, zone_named


def _later(*hours: int) -> dict[int, int]:
    """Hours after noon, as either clock has them."""
    return {hour % 12: hour for hour in hours} | {hour: hour for hour in hours}


_MIDNIGHT = {0: 24, 12: 24, 24: 24}
_HOURS: dict[Period, dict[int, int]] = {
    "am": {12: 0} | {hour: hour for hour in range(12)},
    "pm": {hour: hour % 12 + 12 for hour in range(1, 24)},
    "dawn": {12: 24} | {hour: hour for hour in range(8)},
    "morning": {hour: hour for hour in range(12)},
    "noon": {11: 11, 12: 12} | _later(13, 14),
    "afternoon": {12: 12} | _later(*range(13, 21)),
    "closing": _later(*range(16, 21)),
    "night": _later(*range(17, 24)) | _MIDNIGHT | {hour: hour + 24 for hour in (1, 2, 3)},
    "late": _later(*range(18, 24)) | _MIDNIGHT | {hour: hour + 24 for hour in range(1, 6)},
}
"""The hour that a number means in each part of the day. From 24 on, it is in the night after."""
_USUAL_HOURS: dict[Period | None, tuple[int, ...]] = {
    None: (9,),
    "dawn": (2, 6),
    "morning": (9,),
    "noon": (12,),
    "afternoon": (14, 16),
    "closing": (17, 18),
    "night": (20, 22),
    "late": (22, 23),
}
DAWN = 6


@dataclass(frozen=True, slots=True)
class Setting:
    said: str
    now: float
    zone: str
    is_declared: bool = False
    """The WHEN is in a file, where `4:30` and a missing hour mean what the manual says."""

    def local(self, parts: Parts) -> datetime:
        return datetime.fromtimestamp(self.now, zone_named(parts.zone or self.zone))


def meanings(parts: Parts, setting: Setting) -> tuple[list[Timing], Doubt | None]:
    """The timings that a WHEN may mean, likeliest first. Raises `Unreadable` if there is none."""
    variants, doubts = [parts], []
    for step in _STEPS:
        choices = [step(variant, setting) or Choice(None, (variant,)) for variant in variants]
        variants = [variant for choice in choices for variant in choice.variants]
        doubts += [choice.doubt for choice in choices if choice.doubt]
    timings, faults = [], []
    for variant in variants:
        try:
            timings += (found := _to_come(variant, setting))
            doubts += [Doubt("clock_change", setting.said)] * (len(found) - 1)
        except Unreadable as fault:
            faults.append(fault)
    if not timings:
        raise faults[0]
    return list(dict.fromkeys(timings)), next(iter(doubts), None)


def _to_come(parts: Parts, setting: Setting) -> list[Timing]:
    timings = resolve(parts, setting.said, setting.now, setting.zone)
    if not setting.is_declared:
        timings = [timing for timing in timings if timing.next_after(setting.now)]
    if not timings:
        raise Unreadable("past", setting.said)
    return timings


def _wording(parts: Parts, setting: Setting) -> Choice | None:
    """The meanings of a phrase that has several by itself, such as `03/04` or `CST`."""
    if not parts.choice:
        return None
    variants = (replace(parts, **variant.given) for variant in parts.choice.variants)
    return Choice(parts.choice.doubt, tuple(variants))


def _missing_hour(parts: Parts, setting: Setting) -> Choice | None:
    if parts.has_time or (parts.delay and not parts.period):
        return None
    clocks = (ClockTime(setting.said, hour) for hour in _USUAL_HOURS[parts.period])
    variants = tuple(replace(parts, times=(clock,), period=None) for clock in clocks)
    is_sure = parts.period == "noon" or (setting.is_declared and len(variants) == 1)
    return Choice(None if is_sure else Doubt("no_time", setting.said), variants)


def _missing_day(parts: Parts, setting: Setting) -> Choice | None:
    every = parts.every
    if setting.is_declared or not every or every.unit in ("seconds", "days"):
        return None
    is_said = parts.day and not (every.unit == "months" and every.count > 1)
    return None if is_said else Choice(Doubt("no_day", setting.said), (parts,))


def _whose_day(parts: Parts, setting: Setting) -> Choice | None:
    """`tomorrow 9am New York` has two tomorrows while the asker's date is not New York's."""
    gap = (setting.local(Parts()).date() - setting.local(parts).date()).days
    if not (gap and isinstance(parts.day, DaysAhead)):
        return None
    askers = replace(parts, day=DaysAhead(parts.day.count + gap))
    return Choice(Doubt("other_date", setting.said), (askers, parts))


def _half_of_day(parts: Parts, setting: Setting) -> Choice | None:
    """Put each time on the 24-hour clock, before noon and after it where both may be meant."""
    clocks = parts.times or ()
    early: list[ClockTime] = []
    late: list[ClockTime] = []
    unsure: list[ClockTime] = []
    for at, clock in enumerate(clocks):
        period = parts.period or (_carried_over(clocks[at - 1], clock, setting) if at else None)
        early.append(
            fixed := ClockTime(clock.said, _hour(clock, period), clock.minute, clock.second)
        )
        is_open = clock.is_bare and not (clock.period or period) and 1 <= clock.hour < 12
        if is_open and _may_be_later(parts, early, setting):
            unsure.append(clock)
            fixed = replace(fixed, hour=clock.hour + 12)
        late.append(fixed)
    if not clocks:
        return None
    first, second = (replace(parts, times=tuple(times), period=None) for times in (late, early))
    if not unsure:
        return Choice(None, (first,))
    return Choice(Doubt("ambiguous_time", unsure[0].said), (first, second))


def _carried_over(before: ClockTime, clock: ClockTime, setting: Setting) -> Period | None:
    """In 下午2点和4点 the afternoon holds for both."""
    goes_on = clock.hour % 12 > before.hour % 12 or setting.is_declared
    is_open = clock.is_bare and not clock.period and clock.hour <= 12
    if is_open and goes_on and before.period not in (None, "am", "pm"):
        return before.period if clock.hour in _HOURS[before.period] else None
    return None


def _hour(clock: ClockTime, period: Period | None) -> int:
    if clock.hour > 24 or clock.minute > 59 or clock.second > 59:
        raise Unreadable("impossible", clock.said)
    hour: int | None = _HOURS[clock.period].get(clock.hour) if clock.period else clock.hour
    if hour is not None and period:
        if clock.period in ("am", "dawn") and period in ("night", "late") and hour < DAWN:
            return hour + 24
        within = _HOURS[period].get(hour)
        hour = None if clock.period and within != hour else within
    if hour is None:
        raise Unreadable("ambiguous_time", clock.said)
    return hour


def _may_be_later(parts: Parts, so_far: list[ClockTime], setting: Setting) -> bool:
    """Whether the last of these times, said without am or pm, may well be after noon."""
    *before, clock = so_far
    has_colon = ":" in clock.said or "." in clock.said
    if setting.is_declared:
        return clock.hour <= DAWN and not has_colon
    after = (parts.times or ())[len(so_far) :]
    return (
        clock.hour <= (DAWN if has_colon else DAWN + 1)
        or any((other.hour, other.minute) >= (clock.hour, clock.minute) for other in before)
        or any(other.period == "pm" and clock.hour < other.hour < 12 for other in after)
        or (not parts.repeats and _is_sooner_after_noon(parts, clock, setting))
    )


def _is_sooner_after_noon(parts: Parts, clock: ClockTime, setting: Setting) -> bool:
    """Whether it is `at 9`, said in the afternoon."""

    def due(hour: int) -> float:
        try:
            timing, *_ = _to_come(replace(parts, times=(replace(clock, hour=hour),)), setting)
        except Unreadable:
            return float("inf")
        return next(timing.after(setting.now))

    return due(clock.hour + 12) < due(clock.hour)


def _side_of_midnight(parts: Parts, setting: Setting) -> Choice | None:
    """`Friday midnight` may begin that day or end it, and so may `Friday night at 1`."""
    clocks = parts.times or ()
    if not (past := [clock for clock in clocks if clock.hour >= 24]):
        return None
    same_day = replace(parts, times=tuple(replace(c, hour=c.hour % 24) for c in clocks))
    if not (parts.day or parts.delay):
        return Choice(None, (same_day,))
    if parts.day == DaysAhead(0) and not setting.local(parts).hour <= past[0].hour - 24 > 0:
        return None
    return Choice(Doubt("midnight", past[0].said), (parts, same_day))


def _which_week(parts: Parts, setting: Setting) -> Choice | None:
    day = parts.day
    if not (isinstance(day, Weekdays) and day.which == "next"):
        return None
    this = replace(parts, day=replace(day, which="this week"))
    following = replace(parts, day=replace(day, which="next week"))
    if day.numbers[0] <= setting.local(parts).isoweekday():
        return Choice(None, (following,))
    return Choice(Doubt("next_weekday", setting.said), (this, following))


_STEPS: tuple[Callable[[Parts, Setting], Choice | None], ...] = (
    _wording,
    _missing_hour,
    _missing_day,
    _which_week,
    _whose_day,
    _half_of_day,
    _side_of_midnight,
)
