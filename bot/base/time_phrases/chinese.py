"""The Chinese phrases of a WHEN. No space need part them, from each other or from the task."""

import re

from bot.base.time_phrases.parts import (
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
    Weekdays,
    all_days_but,
    compiled,
    days_between,
    either,
    total,
    weekend,
)

_DIGITS = {digit: n for n, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_UNITS = {
    "秒钟?": Span(1, "seconds"),
    "分钟?": Span(60, "seconds"),
    "刻钟": Span(900, "seconds"),
    "小时|钟头": Span(3600, "seconds"),
    "天|日": Span(1, "days"),
    "周|星期|礼拜": Span(1, "weeks"),
    "月": Span(1, "months"),
    "年": Span(1, "years"),
}
_PERIODS: dict[str, Period] = {"凌晨": "dawn", "中午": "noon", "下午": "afternoon"}
_PERIODS |= {"早上": "morning", "早晨": "morning", "清晨": "morning", "上午": "morning"}
_PERIODS |= {"傍晚": "night", "晚上": "night", "晚间": "night"}
_PERIODS |= dict.fromkeys(("夜里", "夜间", "半夜", "深夜"), "late")
_PERIODS |= {"早": "morning", "晚": "night"}
_NEAR_DAYS = {"昨": -1, "今": 0, "明": 1, "后": 2, "大后": 3}

_N = r"(?:\d{1,6}|[一二三四五六七八九]?十[一二三四五六七八九]?|零?[零一二两三四五六七八九])"
_UNIT = "|".join(_UNITS)
_SPAN = rf"(\d{{1,6}}\.\d{{1,3}}|{_N}|半)\s*(个半|个)?\s*({_UNIT})"
_SPANS = rf"(?:{_SPAN}){{1,4}}"
_WEEK = "(?:周|星期|礼拜)"
_DAY = r"(?:[一二三四五六]|日(?![报志程])|天(?!气)|[1-7](?![\d:点时]))"
_PERIOD = "|".join(_PERIODS)
_AND = r"\s*[、,和及与/]\s*"
_TIME_IS_NEXT = rf"(?=[^一-鿿]|$|的|{_PERIOD}|{_N}[点时])"
_MORE_DAYS = (
    rf"(?:(?:{_AND}|[到至~-]|\s*(?={_WEEK}))(?:每?{_WEEK})?{_DAY}(?![点个])"
    rf"|[一二三四五六日]{{1,6}}{_TIME_IS_NEXT}){{0,6}}"
)
_SOME_DAYS = rf"周末|{_WEEK}{_DAY}{_MORE_DAYS}"
_MINUTES = (
    rf"半(?![年导个天月小])|[一三]刻|整(?![理合体个改])|钟|\s*{_N}\s*分(?![钟析支类享])"
    r"|\d\d|(?:[二三四五]?十五?|零五)(?![一二三四五六七八九])"
)
_CLOCK = (
    rf"(?:({_PERIOD})\s*)?(?:(\d{{1,2}}):(\d\d)(?![\d:]|\s*[ap]\.?m\b)"
    rf"|({_N})\s*(?:点|时(?![间区]))(?:({_MINUTES})(?![\d个条次份项件分秒])|(?![\d半十零]|[二三四五]十)))(?:左右)?"
)


def _number(said: str) -> float:
    if said[0].isascii():
        return float(said)
    if "十" not in said:
        return 0.5 if said == "半" else _DIGITS[said[-1]]
    tens, _, ones = said.partition("十")
    return 10 * _DIGITS.get(tens, 1) + _DIGITS.get(ones, 0)


def _span(count: str, half: str, unit: str) -> Span:
    size = next(size for names, size in _UNITS.items() if re.fullmatch(names, unit))
    return Span(size.count * (_number(count) + (0.5 if half == "个半" else 0)), size.unit)


def _length(said: str) -> Span:
    return total([_span(*groups) for groups in compiled(_SPAN).findall(said)], said)


def _delay(found: re.Match[str]) -> Parts:
    return Parts(delay=_length(found[0]))


def _every(found: re.Match[str]) -> Parts:
    length = _length(found[0])
    if found[1] and length.count == 1 and length.unit != "seconds":
        # 每隔一天 is daily to some, and not to others.
        return either(
            "two_meanings", found[0], Parts(every=Span(2, length.unit)), Parts(every=length)
        )
    return Parts(every=length)


def _every_unit(found: re.Match[str]) -> Parts:
    return Parts(every=_span("1", "", found[1]))


def _every_morning(found: re.Match[str]) -> Parts:
    return Parts(every=Span(1, "days"), period=_PERIODS[found[1]])


def _weekdays(said: str) -> tuple[int, ...]:
    numbers: list[int] = []
    for is_range, day in re.findall(rf"([到至~-])?(?:每?{_WEEK})?([一二三四五六日天1-7])", said):
        number = 7 if day in "日天" else int(_number(day))
        numbers += days_between(numbers[-1], number) if is_range and numbers else [number]
    return tuple(sorted(set(numbers)))


def _every_weekday(found: re.Match[str]) -> Parts:
    every = Span(2, "weeks") if found[1] else None
    return Parts(day=Weekdays(_weekdays(found[2]), "each"), every=every)


def _day_set(found: re.Match[str]) -> Parts:
    return Parts(day=Weekdays((1, 2, 3, 4, 5) if "工作" in found[0] else (6, 7), "each"))


def _except(found: re.Match[str]) -> Parts | None:
    days = found[1] or found[2]
    return all_days_but((6, 7) if days == "周末" else _weekdays(days))


def _weekend(found: re.Match[str]) -> Parts:
    return weekend("next week" if found[1] else "this week", found[0])


def _each_hour(found: re.Match[str]) -> Parts:
    return Parts(cron=f"{_number(found[1] or '0'):.0f} * * * *")


def _days_named(found: re.Match[str]) -> Parts:
    days = _weekdays(found[3])
    if found[1] == "下下":
        return Parts(day=Weekdays(days, "week after next"))
    if found[1] or found[2]:
        return Parts(day=Weekdays(days, "next week" if found[1] else "this week"))
    return Parts(day=Weekdays(days, "each" if re.search("[到至~每-]", found[0]) else "coming"))


def _near_day(found: re.Match[str]) -> Parts:
    return Parts(day=DaysAhead(_NEAR_DAYS[found[1]]), period=_PERIODS.get(found[2]))


def _date(found: re.Match[str]) -> Parts:
    day = Date(int(found[2]) if found[2] else None, int(_number(found[3])), int(_number(found[4])))
    return Parts(day=day, every=Span(1, "years") if found[1] else None)


_MONTH_DAYS = rf"(?P<days>(?:{_N}[日号]?{_AND}){{0,30}}{_N}\s*[日号])"


def _month_days(found: re.Match[str]) -> Parts:
    days = [str(int(_number(day))) for day in re.findall(_N, found["days"] or "")]
    fields = f"{','.join(days) or ('1' if '初' in found[0] else 'L')} * *"
    return Parts(day=MonthDays(fields), every=Span(1, "months") if "每" in found[0] else None)


def _last_workday(found: re.Match[str]) -> Parts:
    return Parts(day=MonthDays("LW * *"), every=Span(1, "months"))


def _mid_month(found: re.Match[str]) -> Parts:
    return either("no_day", found[0], Parts(day=MonthDays("15 * *"), every=Span(1, "months")))


def _day_of_month(found: re.Match[str]) -> Parts:
    return Parts(day=DayOfMonth(len(found[1] or ""), int(_number(found[2]))))


def _nth_weekday(found: re.Match[str]) -> Parts:
    [day], place = _weekdays(found[2]), f"#{_number(found[1]):.0f}" if found[1] else "L"
    return Parts(day=MonthDays(f"* * {day}{place}"), every=Span(1, "months"))


def _minutes(said: str) -> int:
    named = {"": 0, "整": 0, "钟": 0, "半": 30, "一刻": 15, "三刻": 45}
    return named[said] if said in named else int(_number(said.strip(" 分")))


def _times(found: re.Match[str]) -> Parts:
    times: list[ClockTime] = []
    for clock in compiled(_CLOCK).finditer(found[0]):
        hour = int(_number(said := clock[2] or clock[4]))
        period = _PERIODS.get(clock[1])
        minute = int(clock[3]) if clock[3] else _minutes(clock[5] or "")
        is_bare = not said.startswith("0")
        times.append(ClockTime(clock[0], hour, minute, 0, period, is_bare))
    return Parts(times=tuple(times))


def _period(found: re.Match[str]) -> Parts:
    return Parts(period=_PERIODS[found[1]])


def _end_of_day(found: re.Match[str]) -> Parts:
    return Parts(period="closing" if found[1] else "late")


PHRASES = (
    Phrase(rf"(?:再?过\s*)?{_SPANS}\s*[之以]?后|再?过\s*{_SPANS}", Certainty.FIRM, _delay),
    Phrase(rf"每(隔)?\s*{_SPANS}(?:一次)?", Certainty.FIRM, _every),
    Phrase(rf"每个?(?!日)({_UNIT})(?:一次)?", Certainty.FIRM, _every_unit),
    Phrase("每(日)", Certainty.LOOSE, _every_unit),
    Phrase("每(早|晚)上?", Certainty.FIRM, _every_morning),
    Phrase(
        rf"每(?:个|逢)?(两周的?(?={_WEEK}))?(?:周的?)?({_WEEK}{_DAY}{_MORE_DAYS})",
        Certainty.FIRM,
        _every_weekday,
    ),
    Phrase(
        "(?:每(?:个|逢|周)?)?工作[日天](?![报志程历])(?:每天)?|每(?:个|逢)?周末",
        Certainty.FIRM,
        _day_set,
    ),
    Phrase("周末", Certainty.LOOSE, _day_set),
    Phrase("(?:(下)|本|这)个?周末", Certainty.LOOSE, _weekend),
    Phrase(
        rf"\(?(?:({_SOME_DAYS})除外|除了?({_SOME_DAYS})(?:[以之]?外)?)\)?", Certainty.FIRM, _except
    ),
    Phrase(
        rf"每个?(?:小时的?)?整点|每个?小时的?第?({_N})分(?![析支类享])钟?",
        Certainty.FIRM,
        _each_hour,
    ),
    Phrase("每个?月的?最后一个工作[日天]", Certainty.FIRM, _last_workday),
    Phrase("每个?月的?(?:中旬|月中)", Certainty.FIRM, _mid_month),
    Phrase(rf"(?:(下下?)|本|这)个?月的?\s*({_N})\s*[日号]", Certainty.LOOSE, _day_of_month),
    Phrase("(下班)[前时]?|睡觉?前", Certainty.PLAIN, _end_of_day),
    Phrase(
        rf"(?:(下下?)|(本|这))?个?({_WEEK}{_DAY}{_MORE_DAYS})(每天)?", Certainty.LOOSE, _days_named
    ),
    Phrase(rf"({'|'.join(_NEAR_DAYS)})(?:天|日|(早|晚)上?)", Certainty.LOOSE, _near_day),
    Phrase(
        rf"(每年的?)?(?:(\d{{4}})\s*年\s*)?({_N})\s*月\s*({_N})\s*[日号]", Certainty.LOOSE, _date
    ),
    Phrase(rf"每个?月的?\s*(?:{_MONTH_DAYS}|最后一天|月?[底末初])", Certainty.FIRM, _month_days),
    Phrase(_MONTH_DAYS, Certainty.LOOSE, _month_days),
    Phrase(
        rf"每个?月的?(?:第([一二三四1-4])|最后一)个{_WEEK}({_DAY})", Certainty.FIRM, _nth_weekday
    ),
    Phrase(rf"[的在]?{_CLOCK}(?:{_AND}{_CLOCK}){{0,23}}", Certainty.PLAIN, _times),
    Phrase(rf"({'|'.join(name for name in _PERIODS if len(name) > 1)})", Certainty.PLAIN, _period),
)
