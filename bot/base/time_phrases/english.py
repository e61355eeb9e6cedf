"""The English phrases of a WHEN."""

import re
from typing import cast

from bot.base.time_phrases.parts import (
    END,
    Certainty,
    ClockTime,
    Date,
    DaysAhead,
    MonthDays,
    Parts,
    Period,
    Phrase,
    Span,
    Unreadable,
    Weekdays,
    compiled,
    days_between,
    total,
)

_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: n for n, word in enumerate(_WORDS.split(), 1)}
_COUNTS |= {"a": 1, "an": 1, "fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "other": 2}
_UNITS = {
    "seconds?|secs?|s": Span(1, "seconds"),
    "minutes?|mins?|m": Span(60, "seconds"),
    "hours?|hrs?|h": Span(3600, "seconds"),
    "days?|d": Span(1, "days"),
    "weeks?|wks?|w": Span(1, "weeks"),
    "fortnights?": Span(2, "weeks"),
    "months?|mo": Span(1, "months"),
    "quarters?": Span(3, "months"),
    "years?|yrs?|y": Span(1, "years"),
}
_ADVERBS = {"hourly": "h", "daily": "d", "everyday": "d", "weekly": "w", "monthly": "mo"}
_ADVERBS |= {"fortnightly": "fortnight", "quarterly": "quarter", "yearly": "y", "annually": "y"}
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_PLACES = {"first": 1, "1st": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}

_UNIT = "|".join(_UNITS)
_LONG_UNIT = "|".join(names.partition("|")[0] for names in _UNITS)
_COUNT = rf"\d{{1,6}}(?:\.\d{{1,3}})?\s*|(?:{'|'.join(_COUNTS)})\s+(?=[a-z]{{3}})"
_SPAN = rf"({_COUNT})({_UNIT})(?![a-z])"
_EVERY = r"(?:on\s+)?(?:every|each)\s+"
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
_PERIODS: dict[str, Period] = {"morning": "morning", "afternoon": "afternoon"}
_PERIODS |= {"evening": "night", "night": "night"}
_PERIOD = f"({'|'.join(_PERIODS)})"

QUALIFIER = (
    r"(?:(?:and|or|to|till?|until|through|thru|from|between|starting|beginning|ending|except"
    r"|excluding|skipping|but|not|only|for|at|on|in|after|before|past|every|each|next|this"
    r"|during|of)\s+|[-–~&/+]\s*)"
    r"(?:(?:the|an?|on|at|in|for|from|not|next|other|last|first|public)\s+){0,3}"
    rf"(?::?\d|(?:{_DAY}s?|{_DAY_SET}s?|{_MONTH}|{_LONG_UNIT}|{_PERIOD}|{_WORDS.replace(' ', '|')}"
    rf"|half|noon|midnight|today|tomorrow|holidays?|(?:business|work\w*|office)\s+hours){END})"
    rf"|(?:twice|\d+\s+times|[ap]\.?m|quiet){END}"
)
"""Starts what goes on about the time in a way that we cannot read."""

TIME_OF_DAY = rf"^(?:\d|(?:at|around|about|by|before|after|early|late)\s)|(?<![\w:.]){_CLOCK}{END}"
LAST_WORDS = rf"\b(?:tomorrow|daily|(?:on|every|next)\s+(?:day|{_SOME_DAYS}))\W*$"


def _span(count: str, unit: str) -> Span:
    size = next(size for names, size in _UNITS.items() if compiled(names).fullmatch(unit))
    count = count.strip().lower()
    return Span(size.count * (_COUNTS.get(count) or float(count)), size.unit)


def _descending(units: list[str]) -> str:
    """A pattern for one length: all of `1h 30m`, but only the start of `20m 2 hours of logs`."""
    first, *smaller = (rf"(?:{_COUNT})(?:{unit})(?![a-z])" for unit in units)
    return first + "".join(rf"(?:\s*(?:and\s+)?{size}(?!\s+of\s))?" for size in smaller)


_SIZES = list(_UNITS)[4::-1]
_SPANS = "(?:" + "|".join([*(_descending(_SIZES[n:]) for n in range(4)), _SPAN]) + ")"


def _length(said: str) -> Span:
    return total([_span(*groups) for groups in compiled(_SPAN).findall(said)], said)


def _delay(found: re.Match[str]) -> Parts:
    return Parts(delay=_length(found[0]))


def _half_an_hour(found: re.Match[str]) -> Parts:
    half = Span(1800, "seconds")
    return Parts(delay=half) if found[1].lower() == "in" else Parts(every=half)


def _every(found: re.Match[str]) -> Parts:
    return Parts(every=_span("1", found["unit"]) if found["unit"] else _length(found[0]))


def _adverb(found: re.Match[str]) -> Parts:
    return Parts(every=_span("1", _ADVERBS[found[1].lower()]))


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


def _date(found: re.Match[str]) -> Parts:
    month = _MONTHS.index((found["before"] or found["behind"])[:3].lower()) + 1
    year = int(found["year"]) if found["year"] else None
    day = Date(year, month, int(found["second"] or found["first"]))
    return Parts(day=day, every=Span(1, "years") if compiled(_EVERY).match(found[0]) else None)


_DATE = (
    rf"(?:(?P<before>{_MONTH})\.?\s+(?P<second>\d{{1,2}}){_TH}?"
    rf"|(?:the\s+)?(?P<first>\d{{1,2}}){_TH}?\s+(?:of\s+)?(?P<behind>{_MONTH}))"
    rf"(?:,?\s+(?P<year>(?:19|20)\d\d))?{END}"
)


def _in_month(found: re.Match[str], fields: str) -> Parts:
    repeats = found["every"] or found["each"]
    return Parts(day=MonthDays(fields), every=Span(1, "months") if repeats else None)


_ON_THE = rf"(?:(?P<every>{_EVERY})|(?:on\s+)?the\s+|on\s+)"
_MONTH_DAY = rf"(?:\d{{1,2}}{_TH}|first|last(?=\s+(?:day|of)\s|\s+day{END}))(?:\s+day)?"
_MONTH_DAYS = rf"(?P<days>{_MONTH_DAY}(?:{_AND}(?:the\s+)?{_MONTH_DAY}){{0,30}})"


def _month_days(found: re.Match[str]) -> Parts:
    if found["every"] and not found["of"] and compiled(r"day$").search(found[0]):
        raise Unreadable("unknown", found[0])  # `every 2nd day`
    named = compiled(r"\d+|first|last").findall(found["days"].lower())
    days = ({"first": "1", "last": "L"}.get(day, day) for day in named)
    return _in_month(found, f"{','.join(days)} * *")


_IN_MONTH = rf"{_MONTH_DAYS}(?P<of>{_OF_MONTH})?{END}(?!\s+(?:{_DAY}|{_DAY_SET}){END})"


def _nth_weekday(found: re.Match[str]) -> Parts | None:
    place, [day] = _PLACES.get(found["place"].lower()), _weekdays(found["day"])
    if not (found["of"] or found["every"] or compiled(r"on\s").match(found[0])):
        return None
    if found["every"] and not found["of"] and place not in (None, 1):
        raise Unreadable("unknown", found[0])  # `every second Monday` may be every other one.
    return _in_month(found, f"* * {day}#{place}" if place else f"* * {day}L")


def _clock(said: str) -> ClockTime:
    if not said[-1].isdigit() and (word := compiled("noon|midday|midnight").search(said)):
        return ClockTime(said, 24 if word[0].lower() == "midnight" else 12)
    hour, minute, second, *_ = *map(int, re.findall(r"\d+", said)), 0, 0
    if half := compiled(_HALF).search(said):
        return ClockTime(said, hour, minute, second, cast(Period, f"{half[1].lower()}m"))
    return ClockTime(said, hour, minute, second, is_bare=not re.search("^0|[:.]", said))


def _times(found: re.Match[str]) -> Parts:
    clocks = compiled(rf"{_CLOCK}|\d{{1,2}}(?:\.\d\d)?").finditer(found[0])
    return Parts(times=tuple(_clock(clock[0]) for clock in clocks))


_BARE_HOUR = rf"\d{{1,2}}(?:\.\d\d)?{END}(?!\s+\d\d\b|{_HALF}\b)"


PHRASES = (
    Phrase(
        rf"(?:in|after)\s+{_SPANS}{END}|{_SPANS}\s+(?:from\s+now|later){END}",
        Certainty.FIRM,
        _delay,
    ),
    Phrase(rf"(in|every)\s+half(?:\s+an\s+|[\s-])hour{END}", Certainty.FIRM, _half_an_hour),
    Phrase(rf"{_EVERY}(?:{_SPANS}|(?P<unit>{_LONG_UNIT})){END}", Certainty.FIRM, _every),
    Phrase(rf"({'|'.join(_ADVERBS)}){END}", Certainty.LOOSE, _adverb),
    Phrase(rf"{_EVERY}{_PERIOD}{END}", Certainty.FIRM, _every_morning),
    Phrase(rf"{_EVERY}(other\s+)?({_DAY_LIST})", Certainty.FIRM, _every_weekday),
    Phrase(rf"on\s+{_DAY_LIST}", Certainty.FIRM, _days_named),
    Phrase(rf"(?={_DAY}{_RANGE}{_DAY}|\w+(?:days|ends)\b){_DAY_LIST}", Certainty.FIRM, _days_named),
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
    Phrase(rf"(?:{_EVERY}|on\s+){_DATE}", Certainty.FIRM, _date),
    Phrase(_DATE, Certainty.LOOSE, _date),
    Phrase(rf"(?=on|every|each){_ON_THE}{_IN_MONTH}", Certainty.FIRM, _month_days),
    Phrase(rf"{_ON_THE}?(?!first\s+(?!of|day)){_IN_MONTH}", Certainty.LOOSE, _month_days),
    Phrase(
        rf"{_ON_THE}?(?P<place>{'|'.join(_PLACES)}|last)\s+(?P<day>{_DAY})(?P<of>{_OF_MONTH})?{END}",
        Certainty.PLAIN,
        _nth_weekday,
    ),
    Phrase(rf"(?:at\s+|@\s*)(?:{_CLOCK}{_MORE_CLOCKS}|{_BARE_HOUR})", Certainty.FIRM, _times),
    Phrase(rf"{_CLOCK}{_MORE_CLOCKS}(?!{_HALF}\b)", Certainty.PLAIN, _times),
)
