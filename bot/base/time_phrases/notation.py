"""The phrases of a WHEN that are in no language: cron, dates in figures and options."""

import re

from bot.base.time_phrases.parts import (
    END,
    Certainty,
    ClockTime,
    Date,
    Parts,
    Phrase,
    Unreadable,
    compiled,
    either,
)
from bot.base.time_phrases.zones import offset

_ALIASES = {"hourly": "0 * * * *", "daily": "0 0 * * *", "midnight": "0 0 * * *"}
_ALIASES |= {"weekly": "0 0 * * 0", "monthly": "0 0 1 * *", "yearly": "0 0 1 1 *"}
_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat"
_NUMERIC = r"[\d*\\][\d*\\/,-]{0,200}"
_FIELD = rf"(?:[\d*\\/,?#LW-]|{_NAMES}){{1,200}}"


def _cron(found: re.Match[str]) -> Parts:
    fields = found[0].replace("\\", "").replace("?", "*").upper().split()
    if sixth := compiled(rf"[ \t]+({_FIELD})(?:\s|$)").match(found.string, found.end()):
        # With seconds first, `0 0 9 * * 1` is Mondays at nine, and not the 9th at midnight.
        may_be_weekday = fields[0] == "0" and fields[2] != "*" and fields[4] == "*"
        is_weekday = may_be_weekday and compiled(rf"[0-7]|{_NAMES}").fullmatch(sixth[1])
        if is_weekday or re.search(r"[*?]|\w[-,]\w", sixth[1]):
            raise Unreadable("six_fields", found[0] + sixth[0])
    return Parts(cron=" ".join(fields))


def _cron_alias(found: re.Match[str]) -> Parts:
    return Parts(cron=_ALIASES[found[1].lower()])


def _iso(found: re.Match[str]) -> Parts:
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    zone = offset(found[0], found[8], found[9], found[10]) if found[8] else None
    clock = ClockTime(found[0], hour, minute, second)
    return Parts(day=Date(year, month, day), times=(clock,), zone="UTC" if found[7] else zone)


def _year_first(found: re.Match[str]) -> Parts:
    return Parts(day=Date(int(found[1]), int(found[3]), int(found[4])))


def _year_last(found: re.Match[str]) -> Parts:
    first, second, year = int(found[1]), int(found[2]), int(found[3]) if found[3] else None
    if len(found[3] or "") == 2:
        raise Unreadable("ambiguous_date", found[0])
    if first == second or max(first, second) > 12:
        return Parts(day=Date(year, min(first, second), max(first, second)))
    dates = Date(year, first, second), Date(year, second, first)
    return either("ambiguous_date", found[0], *(Parts(day=date) for date in dates))


_DASHES = "(?:--|—|–)"


def _quiet(found: re.Match[str]) -> Parts:
    return Parts(is_quiet=True)


def _session(found: re.Match[str]) -> Parts:
    return Parts(is_fresh=bool(found[1]))


def _unknown_option(found: re.Match[str]) -> Parts:
    raise Unreadable("option", found[0])


PHRASES = (
    Phrase(
        rf"{_NUMERIC}\s+{_NUMERIC}(?:\s+{_FIELD}){{3}}(?<!,)(?![\w*/#-])", Certainty.PLAIN, _cron
    ),
    Phrase(rf"@({'|'.join(_ALIASES)}){END}", Certainty.PLAIN, _cron_alias),
    Phrase(
        r"(\d{4})-(\d\d)-(\d\d)[T ](\d\d):(\d\d)(?::(\d\d)(?:\.\d+)?)?"
        rf"(?:(Z)|\s?([+-])(\d\d):?(\d\d))?{END}(?!\s*[ap]\.?m\b)",
        Certainty.PLAIN,
        _iso,
    ),
    Phrase(rf"(?:on\s+)?(\d{{4}})([-/.])(\d\d?)\2(\d\d?){END}", Certainty.PLAIN, _year_first),
    Phrase(
        rf"(?:on\s+)?(\d\d?)(?:[/-]|\.(?=\d+\.))(\d\d?)(?:[-/.](\d{{4}}|\d\d))?{END}",
        Certainty.LOOSE,
        _year_last,
    ),
    Phrase(rf"{_DASHES}(?:quiet{END}|静默)", Certainty.FIRM, _quiet),
    Phrase(rf"{_DASHES}(?:(fresh)|same){END}", Certainty.FIRM, _session),
    Phrase(r"--[a-z]+", Certainty.FIRM, _unknown_option),
)
OPTIONS = (
    Phrase(rf"quiet(?:ly)?{END}|静默", Certainty.FIRM, _quiet),
    Phrase(r"(?:(fresh|新话题)|same|本会话)(?![a-z])", Certainty.FIRM, _session),
)
"""Without their dashes, the options count only before the time."""
