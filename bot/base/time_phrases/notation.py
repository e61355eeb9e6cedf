"""The phrases of a WHEN that are in no language: cron, dates in figures, zones and options."""

import re
from functools import cache
from zoneinfo import available_timezones

from bot.base.time_phrases.parts import (
    END,
    Certainty,
    ClockTime,
    Date,
    Parts,
    Phrase,
    Unreadable,
    compiled,
)

_ALIASES = {"hourly": "0 * * * *", "daily": "0 0 * * *", "midnight": "0 0 * * *"}
_ALIASES |= {"weekly": "0 0 * * 0", "monthly": "0 0 1 * *", "yearly": "0 0 1 1 *"}
_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat"
_NUMERIC = r"[\d*\\][\d*\\/,-]{0,200}"
_FIELD = rf"(?:[\d*\\/,?#LW-]|{_NAMES}){{1,200}}"

_ZONES = {
    "UTC": "utc gmt",
    "America/Los_Angeles": "pt pst pdt pacific 太平洋 美西 洛杉矶 旧金山",
    "America/Denver": "mst mdt mountain",
    "America/Chicago": "cdt central 芝加哥",
    "America/New_York": "et est edt eastern 美东 纽约",
    "Europe/London": "uk 伦敦 英国",
    "Europe/Berlin": "cet cest german 柏林 德国",
    "Europe/Paris": "巴黎 法国",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk 莫斯科",
    "Asia/Kolkata": "india 印度",
    "Asia/Shanghai": "beijing china 北京 上海 中国",
    "Asia/Hong_Kong": "hkt 香港",
    "Asia/Taipei": "台北",
    "Asia/Singapore": "sgt 新加坡",
    "Asia/Tokyo": "jst japan 东京 日本",
    "Asia/Seoul": "kst korea 首尔 韩国",
    "Australia/Sydney": "aest aedt 悉尼",
    "Pacific/Auckland": "nzst nzdt",
}
_SPOKEN = {name: zone for zone, names in _ZONES.items() for name in names.split()}
_SHORT = "|".join(name for name in _SPOKEN if re.fullmatch("utc|msk|[a-z]{1,3}t", name))
_UNSURE = "cst|ist|bst|ast|gst|sst|brt|ict|pht|wib|hst|akst|acst|awst|sast|(?-i:CT|MT)"
_AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us|canada"
_IN_ZONE = r"(?:\(|in\s+|(?:cron_)?tz=)?"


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


def _offset(said: str, sign: str, hours: str, minutes: str | None) -> str:
    if int(hours) > 14 or int(minutes or 0) > 59:
        raise Unreadable("zone", said)
    return f"UTC{sign}{int(hours):02}:{minutes or '00'}"


def _iso(found: re.Match[str]) -> Parts:
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    zone = _offset(found[0], found[8], found[9], found[10]) if found[8] else None
    clock = ClockTime(found[0], hour, minute, second)
    return Parts(day=Date(year, month, day), times=(clock,), zone="UTC" if found[7] else zone)


def _year_first(found: re.Match[str]) -> Parts:
    return Parts(day=Date(int(found[1]), int(found[3]), int(found[4])))


def _year_last(found: re.Match[str]) -> Parts:
    month, day = sorted((int(found[1]), int(found[2])))
    if (month != day and day <= 12) or len(found[3] or "") == 2:
        raise Unreadable("ambiguous_date", found[0])
    return Parts(day=Date(int(found[3]) if found[3] else None, month, day))


@cache
def _known_zones() -> dict[str, str]:
    """The time zones by their own names and by their cities' names, in lower case."""
    zones = sorted(zone for zone in available_timezones() if compiled(f"({_AREAS})/").match(zone))
    cities = {zone.rpartition("/")[2].replace("_", " ").lower(): zone for zone in zones}
    return cities | {zone.lower(): zone for zone in zones} | _SPOKEN


def _zone(found: re.Match[str]) -> Parts:
    if not (zone := _known_zones().get(found[1].replace("\\", "").lower())):
        raise Unreadable("zone", found[1])
    return Parts(zone=zone)


def _fixed_zone(found: re.Match[str]) -> Parts | None:
    if found[0][0] in "+-" and not found.string[: found.start()].endswith(" "):
        return None  # The end of a range, as in 08:00-09:00.
    return Parts(zone=_offset(found[0], found[1], found[2], found[3]))


def _short_zone(found: re.Match[str]) -> Parts:
    if not found[1]:
        raise Unreadable("zone", found[0])
    return Parts(zone=_SPOKEN[found[1].lower()])


def _spoken_zone(found: re.Match[str]) -> Parts | None:
    zone = _known_zones().get(found[1].lower())
    return Parts(zone=zone) if zone else None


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
    Phrase(rf"{_IN_ZONE}((?:{_AREAS})/[\w\\/+-]+)\)?", Certainty.FIRM, _zone),
    Phrase(rf"([+-])(\d\d):?(\d\d){END}", Certainty.FIRM, _fixed_zone),
    Phrase(
        rf"{_IN_ZONE}(?:utc|gmt)\s?([+-])(\d\d?)(?::?(\d\d))?{END}\)?", Certainty.FIRM, _fixed_zone
    ),
    Phrase(rf"{_IN_ZONE}(utc){END}\)?", Certainty.FIRM, _short_zone),
    Phrase(rf"{_IN_ZONE}(?:({_SHORT})|{_UNSURE})(?:\s+time)?{END}\)?", Certainty.ZONE, _short_zone),
    Phrase(r"\(?([一-鿿]{2,3}?)时间\)?", Certainty.FIRM, _spoken_zone),
    Phrase(rf"{_IN_ZONE}([a-z]+(?: [a-z]+)??)\s+time{END}\)?", Certainty.FIRM, _spoken_zone),
    Phrase(rf"{_DASHES}(?:quiet{END}|静默)", Certainty.FIRM, _quiet),
    Phrase(rf"{_DASHES}(?:(fresh)|same){END}", Certainty.FIRM, _session),
    Phrase(r"--[a-z]+", Certainty.FIRM, _unknown_option),
)
OPTIONS = (
    Phrase(rf"quiet(?:ly)?{END}|静默", Certainty.FIRM, _quiet),
    Phrase(r"(?:(fresh|新话题)|same|本会话)(?![a-z])", Certainty.FIRM, _session),
)
"""Without their dashes, the options count only before the time."""
