"""Reads a reset time from the words of an agent's or a provider's error."""

import contextlib
import re
from datetime import UTC, datetime, timedelta, tzinfo

from bot.base.timing import zone_named

JUST_PAST = timedelta(minutes=10)
"""A time of day that is no further back than this means today, and not tomorrow."""

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_AMOUNT = (
    r"(\d{1,9}(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)
_LEAD = r"(?:resets?|try\sagain|retry|regain\saccess|available\sagain|refresh(?:es|ed)?)"
_DELAY = re.compile(
    rf"{_LEAD} (?:in|after) (?:about )?((?:{_AMOUNT}(?![a-z]),? ?(?:and )?)+)", re.I
)
_MOMENT = re.compile(
    rf"""{_LEAD} \s (?:at\s|on\s)?
    (?: (?: (?P<date>\d{{4}}-\d\d-\d\d)
          | (?P<month>{"|".join(_MONTHS)})[a-z]* \s (?P<day>\d\d?)(?:st|nd|rd|th)?
            (?:,?\s(?P<year>\d{{4}}))? )
        (?:T|,?\s(?:at\s)?) )?
    (?P<hour>\d\d?) (?=:\d\d|\s?[ap]m) (?::(?P<minute>\d\d))? (?::(?P<second>\d\d)(?:\.\d+)?)?
    (?:\s?(?P<half>[ap])m)?
    (?: \s?\((?P<zone>[\w/+-]+)\)
      | \s?(?:UTC|GMT)?(?P<offset>[+-]\d\d:\d\d)
      | \s?(?P<utc>UTC|GMT|Z)\b )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_EPOCH = re.compile(r'(?:limit reached\||"resets_at": ?)(\d{10})\b')


def reset_in(text: str, now: float, zone: tzinfo | None = None) -> float | None:
    """The Unix time that a text names. A time with no zone is in `zone`, or else the machine's."""
    if found := _EPOCH.search(text):
        return float(found[1])
    if found := _DELAY.search(text):
        return now + seconds_in(found[1])
    if found := _MOMENT.search(text):
        with contextlib.suppress(ValueError, LookupError, OSError, OverflowError):
            return _moment(found, datetime.fromtimestamp(now, _zone(found) or zone))
    return None


def seconds_in(duration: str) -> float:
    """The length of a duration such as `2h3m4s` or `4 days 2 hours`."""
    amounts = re.findall(_AMOUNT, duration.lower())
    return sum(float(count) * (_SECONDS.get(unit) or _SECONDS[unit[0]]) for count, unit in amounts)


def _zone(found: re.Match[str]) -> tzinfo | None:
    if found["offset"]:
        return zone_named(f"UTC{found['offset']}")
    if found["zone"]:
        return zone_named(found["zone"])
    return UTC if found["utc"] else None


def _moment(found: re.Match[str], now: datetime) -> float:
    hour = int(found["hour"])
    if half := found["half"]:
        hour = hour % 12 + (12 if half.lower() == "p" else 0)
    # The agents cut the seconds off, so the limit may last until the end of that minute.
    minute, second = int(found["minute"] or 0), int(found["second"] or 59)
    moment = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    if found["date"]:
        moment = datetime.combine(datetime.fromisoformat(found["date"]), moment.timetz())
    elif found["month"]:
        month, day = _MONTHS.index(found["month"].lower()) + 1, int(found["day"])
        year = int(found["year"] or now.year + (month < now.month))
        moment = moment.replace(year=year, month=month, day=day)
    elif moment < now - JUST_PAST:
        moment += timedelta(days=1)
    return moment.timestamp()
