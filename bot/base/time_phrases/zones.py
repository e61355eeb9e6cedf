"""The phrases that name a time zone. Cities and countries come from the tz database."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files
from zoneinfo import available_timezones

from bot.base.time_phrases.folding import fold
from bot.base.time_phrases.parts import END, Certainty, Parts, Phrase, Unreadable, compiled, either

_OTHER_NAMES = {
    "UTC": "utc,gmt,zulu,世界,协调世界",
    "America/Los_Angeles": "pt,pst,pdt,pacific,us pacific,west coast,california,san francisco,"
    "seattle,太平洋,美西,美国西部,洛杉矶,旧金山,西雅图,硅谷",
    "America/Denver": "mst,mdt,mountain",
    "America/Chicago": "cdt,central,us central,芝加哥",
    "America/New_York": "et,est,edt,eastern,us eastern,east coast,nyc,boston,美东,美国东部,纽约",
    "America/Toronto": "多伦多",
    "America/Vancouver": "温哥华",
    "Europe/London": "uk,伦敦,英国",
    "Europe/Berlin": "cet,cest,central european,german,germany,柏林,德国",
    "Europe/Paris": "巴黎,法国",
    "Europe/Athens": "eet,eest,eastern european",
    "Europe/Moscow": "msk,莫斯科",
    "Asia/Dubai": "迪拜,杜拜",
    "Asia/Kolkata": "india,delhi,mumbai,bangalore,bengaluru,印度",
    "Asia/Shanghai": "beijing,china,shenzhen,北京,上海,中国",
    "Asia/Hong_Kong": "hkt,香港",
    "Asia/Taipei": "台北,台湾",
    "Asia/Singapore": "sgt,新加坡",
    "Asia/Tokyo": "jst,japan,东京,日本",
    "Asia/Seoul": "kst,korea,首尔,韩国",
    "Australia/Sydney": "aest,aedt,悉尼,雪梨",
    "Pacific/Auckland": "nzst,nzdt",
}
"""What people call a zone, where the tz database does not."""
_SPOKEN = {name: zone for zone, names in _OTHER_NAMES.items() for name in names.split(",")}
_SHORT = "|".join(name for name in _SPOKEN if re.fullmatch("utc|msk|[a-z]{1,3}t", name))
_SHARED = {
    "cst": ("America/Chicago", "Asia/Shanghai"),
    "ist": ("Asia/Kolkata", "Asia/Jerusalem", "Europe/Dublin"),
    "bst": ("Europe/London", "Asia/Dhaka"),
    "ast": ("America/Halifax", "Asia/Riyadh"),
    "ct": ("America/Chicago", "Asia/Shanghai"),
    "mt": ("America/Denver", "America/Phoenix"),
}
_AREAS = "africa|america|antarctica|asia|atlantic|australia|europe|indian|pacific|etc|us|canada"
_IN_ZONE = r"(?:\(|in\s+|(?:cron_)?tz=)?"


@cache
def _known() -> dict[str, str]:
    """The zones by their own names and by their cities' names, in lower case."""
    zones = sorted(zone for zone in available_timezones() if compiled(f"({_AREAS})/").match(zone))
    current = [zone for _, _, zone, *_ in _table("zone.tab")]
    cities = {_city(zone): zone for zone in (*zones, *current)}
    return cities | {zone.lower(): zone for zone in zones} | _SPOKEN


@cache
def _countries() -> dict[str, str]:
    """The countries that have just one zone."""
    zones = defaultdict(list)
    for country, _, zone, *_ in _table("zone.tab"):
        zones[country].append(zone)
    named = ((fold(name).lower(), zones[country]) for country, name in _table("iso3166.tab"))
    return {name: found[0] for name, found in named if len(found) == 1}


def _city(zone: str) -> str:
    return zone.rpartition("/")[2].replace("_", " ").lower()


def _table(name: str) -> list[list[str]]:
    lines = files("tzdata.zoneinfo").joinpath(name).read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def is_name(word: str) -> bool:
    """Whether a word in lower case is a well-known name of a zone."""
    return word in _SHARED or bool(compiled(_FAMOUS).fullmatch(word))


def offset(said: str, sign: str, hours: str, minutes: str | None) -> str:
    if int(hours) > 14 or int(minutes or 0) > 59:
        raise Unreadable("zone", said)
    return f"UTC{sign}{int(hours):02}:{minutes or '00'}"


def _by_name(found: re.Match[str]) -> Parts:
    if not (zone := _known().get(found[1].replace("\\", "").lower())):
        raise Unreadable("zone", found[1])
    return Parts(zone=zone)


def _by_offset(found: re.Match[str]) -> Parts | None:
    if found[0][0] in "+-" and not found.string[: found.start()].endswith(" "):
        return None  # The end of a range, as in 08:00-09:00.
    return Parts(zone=offset(found[0], found[1], found[2], found[3]))


def _shared(found: re.Match[str]) -> Parts:
    return either("shared_zone", found[1], *(Parts(zone=z) for z in _SHARED[found[1].lower()]))


def _by_place(found: re.Match[str]) -> Parts | None:
    name = " ".join(found[1].lower().split())
    if zone := _known().get(name):
        return Parts(zone=zone)
    zone = _countries().get(name)  # Georgia is also a state, and Jordan a person.
    return either("country", found[1], Parts(zone=zone)) if zone else None


def _own(found: re.Match[str]) -> Parts:
    return Parts()


_TIME = r"(?:\s+(?:standard|daylight|summer))?\s+time(?:\s?zone)?"
_PLACES = [rf"([a-z]+(?:\s+[a-z]+){{{more}}})" for more in range(3)]
_FAMOUS = "|".join(sorted({*_SPOKEN, *map(_city, _OTHER_NAMES)}, key=len, reverse=True))

PHRASES = (
    Phrase(rf"{_IN_ZONE}((?:{_AREAS})/[\w\\/+-]+)\)?", Certainty.FIRM, _by_name),
    Phrase(rf"([+-])(\d\d):?(\d\d){END}", Certainty.FIRM, _by_offset),
    Phrase(
        rf"{_IN_ZONE}(?:utc|gmt)\s?([+-])(\d\d?)(?::?(\d\d))?{END}\)?", Certainty.FIRM, _by_offset
    ),
    Phrase(rf"{_IN_ZONE}(utc){END}\)?", Certainty.FIRM, _by_name),
    Phrase(rf"{_IN_ZONE}({_SHORT})(?:\s+time)?{END}\)?", Certainty.ZONE, _by_name),
    Phrase(rf"{_IN_ZONE}({'|'.join(_SHARED)})(?:\s+time)?{END}\)?", Certainty.ZONE, _shared),
    Phrase(rf"\(?按?({_FAMOUS})时间\)?", Certainty.FIRM, _by_name),
    Phrase(rf"{_IN_ZONE}my\s+time{END}\)?", Certainty.FIRM, _own),
    *(Phrase(rf"{_IN_ZONE}{place}{_TIME}{END}\)?", Certainty.FIRM, _by_place) for place in _PLACES),
    Phrase(rf"{_IN_ZONE}({_FAMOUS}){END}\)?", Certainty.BEFORE_VERB, _by_place),
    *(Phrase(rf"{_IN_ZONE}{place}{END}\)?", Certainty.GUESS, _by_place) for place in _PLACES),
)
