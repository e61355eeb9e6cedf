"""The English phrases for lengths of time: delays and intervals."""

import re

from bot.base.time_phrases.parts import END, Certainty, Parts, Phrase, Span, compiled, either, total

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

_UNIT = "|".join(_UNITS)
_LONG_UNIT = "|".join(names.partition("|")[0] for names in _UNITS)
_COUNT = rf"\d{{1,6}}(?:\.\d{{1,3}})?\s*|(?:{'|'.join(_COUNTS)})\s+(?=[a-z]{{3}})"
_SPAN = rf"({_COUNT})({_UNIT})(?![a-z])"
EVERY = r"(?:on\s+)?(?:every|each)\s+"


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


def _and_a_half(found: re.Match[str]) -> Parts:
    whole = _span(found["count"], found["unit"] or found["later"])
    half = _span("0.5", found["unit"] or found["later"])
    length = total([whole, half], found[0])
    return Parts(delay=length) if found[1].lower() == "in" else Parts(every=length)


def _half_an_hour(found: re.Match[str]) -> Parts:
    half = Span(1800, "seconds")
    return Parts(delay=half) if found[1].lower() == "in" else Parts(every=half)


def _every(found: re.Match[str]) -> Parts:
    return Parts(every=_span("1", found["unit"]) if found["unit"] else _length(found[0]))


def _adverb(found: re.Match[str]) -> Parts:
    return Parts(every=_span("1", _ADVERBS[found[1].lower()]))


def _biweekly(found: re.Match[str]) -> Parts:
    return either("two_meanings", found[0], Parts(every=Span(2, "weeks")))


def _each_hour(found: re.Match[str]) -> Parts:
    return Parts(cron=f"{int(found[1] or 0)} * * * *")


PHRASES = (
    Phrase(
        rf"(?:in|after)\s+(?:about\s+)?{_SPANS}{END}|{_SPANS}\s+(?:from\s+now|later){END}",
        Certainty.FIRM,
        _delay,
    ),
    Phrase(
        rf"(in|every)\s+(?P<count>{_COUNT})(?:(?P<unit>{_UNIT})\s+and\s+a\s+half"
        rf"|and\s+a\s+half\s+(?P<later>{_UNIT})){END}",
        Certainty.FIRM,
        _and_a_half,
    ),
    Phrase(
        rf"(?:every\s+hour|hourly)\s+(?:on\s+the\s+hour|at\s+:([0-5]\d)){END}",
        Certainty.FIRM,
        _each_hour,
    ),
    Phrase(rf"(in|every)\s+half(?:\s+an\s+|[\s-])hour{END}", Certainty.FIRM, _half_an_hour),
    Phrase(rf"{EVERY}(?:{_SPANS}|(?P<unit>{_LONG_UNIT})){END}", Certainty.FIRM, _every),
    Phrase(rf"({'|'.join(_ADVERBS)}){END}", Certainty.LOOSE, _adverb),
    Phrase(rf"bi-?weekly{END}", Certainty.LOOSE, _biweekly),
)
