"""The English phrases for days and times of day."""

import re
from typing import cast

from bot.base.time_phrases.english_spans import EVERY
from bot.base.time_phrases.parts import (
    END,
    Certainty,
    ClockTime,
    Date,
    DayOfMonth,
    DaysAhead,
    MonthDays,
    Parts,
    Period,
    Phrase,
    Span,
    Unreadable,
    Weekdays,
    all_days_but,
    compiled,
    days_between,
    either,
    weekend,
)

_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PLACES = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}

_DAY = (
    r"(?:monday|tuesday|wednesday|thursday|friday|saturday|sunday"
    r"|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
)
_DAY_SET = r"(?:week\s?day|work\s?day|working\s+day|business\s+day|weekend)"
_RANGE = r"\s*(?:-|–|to|through|thru)\s*"
_AND = r"\s*(?:,\s*and\s|,|and\s|&|/|\+)\s*"
_SOME_DAYS = rf"(?:{_DAY}s?(?:{_RANGE}{_DAY})?|{_DAY_SET}s?)(?![a-z])"
_TIME_IS_NEXT = r"(?=,?\s+(?:at\s|noon|\d{1,2}(?::\d\d|\s*[ap]\.?m)))"
_DAY_LIST = (
    rf"(?:{_SOME_DAYS}(?:\s+{_SOME_DAYS}){{1,6}}{_TIME_IS_NEXT}"
    rf"|{_SOME_DAYS}(?:{_AND}{_SOME_DAYS}){{0,6}}){END}"
)
_MONTH = (
    r"(?:january|february|march|april|june|july|august|september|october|november|december"
    rf"|sept|{'|'.join(_MONTHS)})"
)
_TH = r"(?:st|nd|rd|th)"
_OF_MONTH = r"\s+of\s+(?:the|(?P<each>every|each))\s+month"
_HALF = r"\s*([ap])(?:\.m\.?|m)"
_CLOCK = (
    rf"(?:(?:12\s*)?noon|midday|midnight|\d{{1,2}}(?:[:.]\d\d(?::\d\d)?)?{_HALF}"
    r"|\d{1,2}:\d\d(?::\d\d)?|\d{1,2}\s*o['’]?clock)"
)
_MORE_CLOCKS = rf"(?:{_AND}(?:at\s+)?{_CLOCK}){{0,23}}{END}"
_CLOSING = (
    r"(?:(?:at|by)\s+)?(?:eod|cob|(?:the\s+)?end\s+of\s+(?:the\s+)?day|close\s+of\s+business)"
)
_PERIODS: dict[str, Period] = {"morning": "morning", "afternoon": "afternoon"}
_PERIODS |= {"evening": "night", "night": "night"}
_PERIOD = f"({'|'.join(_PERIODS)})"


def _every_morning(found: re.Match[str]) -> Parts:
    return Parts(every=Span(1, "days"), period=_PERIODS[found[1].lower()])


def _weekdays(said: str) -> tuple[int, ...]:
    numbers: set[int] = set()
    for days in compiled(_SOME_DAYS).findall(said.lower()):
        named = [_DAYS.index(day[:3]) + 1 for day in compiled(_DAY).findall(days)]
        ends = named or ([6, 7] if days.startswith("weekend") else [1, 5])
        numbers.update(days_between(ends[0], ends[-1]))
    return tuple(sorted(numbers))


def _every_weekday(found: re.Match[str]) -> Parts:
    days = Weekdays(_weekdays(found[2]), "each")
    if found[1] and len(days.numbers) > 2:
        raise Unreadable("unknown", found[0])
    return Parts(day=days, every=Span(2, "weeks") if found[1] else None)


def _except(found: re.Match[str]) -> Parts | None:
    return all_days_but(_weekdays(found[1]))


def _weekend(found: re.Match[str]) -> Parts:
    return weekend("next week" if found[1] else "this week", found[0])


def _days_named(found: re.Match[str]) -> Parts:
    repeats = compiled(rf"days|weekends|{_DAY}{_RANGE}{_DAY}").search(found[0])
    return Parts(day=Weekdays(_weekdays(found[0]), "each" if repeats else "coming"))


def _this_or_next(found: re.Match[str]) -> Parts:
    days, is_next = _weekdays(found[3]), found[1].lower() == "next"
    if found[2]:
        return Parts(day=Weekdays(days, "next week" if is_next else "this week"))
    return Parts(day=Weekdays(days, "next" if is_next else "coming"))


def _near_day(found: re.Match[str]) -> Parts:
    return Parts(day=DaysAhead(-1 if found[1] else 0 if found[2] else 2 if found[3] else 1))


def _later_today(found: re.Match[str]) -> Parts:
    return Parts(day=DaysAhead(0), period=_PERIODS[(found[1] or "night").lower()])


def _period(found: re.Match[str]) -> Parts:
    return Parts(period=_PERIODS[found[1].lower()])


def _closing(found: re.Match[str]) -> Parts:
    return Parts(period="closing")


def _date(found: re.Match[str]) -> Parts:
    month = _MONTHS.index((found["before"] or found["behind"])[:3].lower()) + 1
    year = int(found["year"]) if found["year"] else None
    day = Date(year, month, int(found["second"] or found["first"]))
    return Parts(day=day, every=Span(1, "years") if compiled(EVERY).match(found[0]) else None)


_DATE = (
    rf"(?:(?P<before>{_MONTH})\.?\s+(?P<second>\d{{1,2}}){_TH}?"
    rf"|(?:the\s+)?(?P<first>\d{{1,2}}){_TH}?\s+(?:of\s+)?(?P<behind>{_MONTH}))"
    rf"(?:,?\s+(?P<year>(?:19|20)\d\d))?{END}"
)


def _in_month(found: re.Match[str], fields: str) -> Parts:
    repeats = found["every"] or found["each"]
    return Parts(day=MonthDays(fields), every=Span(1, "months") if repeats else None)


_ON_THE = rf"(?:(?P<every>{EVERY})|(?:on\s+)?the\s+|on\s+)"
_MONTH_DAY = rf"(?:\d{{1,2}}{_TH}|first|last(?=\s+(?:day|of)\s|\s+day{END}))(?:\s+day)?"
_MONTH_DAYS = rf"(?P<days>{_MONTH_DAY}(?:{_AND}(?:the\s+)?{_MONTH_DAY}){{0,30}})"


def _month_days(found: re.Match[str]) -> Parts:
    if found["every"] and not found["of"] and compiled(r"day$").search(found[0]):
        raise Unreadable("unknown", found[0])  # `every 2nd day`
    named = compiled(r"\d+|first|last").findall(found["days"].lower())
    days = ({"first": "1", "last": "L"}.get(day, day) for day in named)
    return _in_month(found, f"{','.join(days)} * *")


def _last_workday(found: re.Match[str]) -> Parts:
    return _in_month(found, "LW * *")


def _in_next_month(found: re.Match[str]) -> Parts:
    return Parts(day=DayOfMonth(1, int(found[1] or found[2])))


_IN_MONTH = rf"{_MONTH_DAYS}(?P<of>{_OF_MONTH})?{END}(?!\s+(?:{_DAY}|{_DAY_SET}){END})"


def _nth_weekday(found: re.Match[str]) -> Parts | None:
    place, [day] = _PLACES.get(found["place"].lower()), _weekdays(found["day"])
    if not (found["of"] or found["every"] or compiled(r"on\s").match(found[0])):
        return None
    monthly = _in_month(found, f"* * {day}#{place}" if place else f"* * {day}L")
    if not (found["every"] and not found["of"] and place and place > 1):
        return monthly
    weekly = Parts(day=Weekdays((day,), "each"), every=Span(place, "weeks"))
    return either("two_meanings", found[0], weekly, monthly)


def _clock(said: str) -> ClockTime:
    if not said[-1].isdigit() and (word := compiled("noon|midday|midnight").search(said)):
        return ClockTime(said, 24 if word[0].lower() == "midnight" else 12)
    hour, minute, second, *_ = *map(int, re.findall(r"\d+", said)), 0, 0
    if half := compiled(_HALF).search(said):
        return ClockTime(said, hour, minute, second, cast(Period, f"{half[1].lower()}m"))
    return ClockTime(said, hour, minute, second, is_bare=not said.startswith("0"))


def _times(found: re.Match[str]) -> Parts:
    clocks = compiled(rf"{_CLOCK}|\d{{1,2}}(?:\.\d\d)?").finditer(found[0])
    return Parts(times=tuple(_clock(clock[0]) for clock in clocks))


def _daily_times(found: re.Match[str]) -> Parts:
    return Parts(every=Span(1, "days"), times=_times(found).times)


_HOUR = rf"(?:{_CLOCK}|\d{{1,2}}(?:\.\d\d)?(?!\s+\d\d\b|{_HALF}\b))"
_HOURS = rf"{_HOUR}(?:(?:\s*,\s*{_HOUR}){{0,22}},?\s+(?:and|&)\s+(?:at\s+)?{_HOUR})?{END}"


PHRASES = (
    Phrase(rf"{EVERY}{_PERIOD}{END}", Certainty.FIRM, _every_morning),
    Phrase(rf"(night)ly{END}", Certainty.LOOSE, _every_morning),
    Phrase(rf"{EVERY}{_CLOCK}{_MORE_CLOCKS}", Certainty.FIRM, _daily_times),
    Phrase(
        rf"\(?(?:except|excluding|(?:but\s+)?not)\s+(?:on\s+|for\s+)?({_DAY_LIST})\)?",
        Certainty.FIRM,
        _except,
    ),
    Phrase(rf"(?:this|(next))\s+weekend{END}", Certainty.FIRM, _weekend),
    Phrase(rf"{_CLOSING}{END}", Certainty.PLAIN, _closing),
    Phrase(
        rf"{_ON_THE}?last\s+(?:business|work(?:ing)?|week)\s?day(?:{_OF_MONTH})?{END}",
        Certainty.PLAIN,
        _last_workday,
    ),
    Phrase(
        rf"(?:(?:on\s+)?(?:the\s+)?(\d\d?){_TH}\s+of\s+next\s+month"
        rf"|next\s+month\s+on\s+the\s+(\d\d?){_TH}){END}",
        Certainty.FIRM,
        _in_next_month,
    ),
    Phrase(rf"{EVERY}(other\s+)?({_DAY_LIST})", Certainty.FIRM, _every_weekday),
    Phrase(rf"on\s+{_DAY_LIST}", Certainty.FIRM, _days_named),
    Phrase(
        rf"(?={_DAY}{_RANGE}{_DAY}|\w+(?:days|ends)\b){_DAY_LIST}(?:\s+only{END})?",
        Certainty.FIRM,
        _days_named,
    ),
    Phrase(_DAY_LIST, Certainty.LOOSE, _days_named),
    Phrase(rf"(this|next)\s+(week,?\s+(?:on\s+)?)?({_DAY}){END}", Certainty.FIRM, _this_or_next),
    Phrase(
        rf"(?:(yesterday)|(today)|((?:the\s+)?day\s+after\s+)?(?:tomorrow|tmrw?)){END}",
        Certainty.PLAIN,
        _near_day,
    ),
    Phrase(rf"(?:tonight|this\s+{_PERIOD}){END}", Certainty.PLAIN, _later_today),
    Phrase(rf"(?:in\s+the|at)\s+{_PERIOD}{END}", Certainty.FIRM, _period),
    Phrase(rf"{_PERIOD}s?{END}", Certainty.PLAIN, _period),
    Phrase(rf"(?:{EVERY}|on\s+){_DATE}", Certainty.FIRM, _date),
    Phrase(_DATE, Certainty.LOOSE, _date),
    Phrase(rf"(?=on|every|each){_ON_THE}{_IN_MONTH}", Certainty.FIRM, _month_days),
    Phrase(rf"{_ON_THE}?(?!first\s+(?!of|day)){_IN_MONTH}", Certainty.LOOSE, _month_days),
    Phrase(
        rf"{_ON_THE}?(?P<place>{'|'.join(_PLACES)}|last)\s+(?P<day>{_DAY})(?P<of>{_OF_MONTH})?{END}",
        Certainty.PLAIN,
        _nth_weekday,
    ),
    Phrase(rf"(?:at\s+|@\s*){_HOURS}", Certainty.FIRM, _times),
    Phrase(
        rf"(?:at\s+|@\s*|around\s+){_CLOCK}{_MORE_CLOCKS}(?:\s+sharp{END})?", Certainty.FIRM, _times
    ),
    Phrase(rf"{_HOUR}(?=\s+(?:in\s+the|at)\s+{_PERIOD})", Certainty.PLAIN, _times),
    Phrase(rf"{_CLOCK}{_MORE_CLOCKS}(?!{_HALF}\b)", Certainty.PLAIN, _times),
)
