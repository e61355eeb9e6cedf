"""Describes due times in the reader's language."""

from datetime import datetime

from bot.base.timing import Calendar, Cron, Interval, Once, Timing
from bot.base.translations import Markdown, Translator, code


def moment(timing: Timing, when: float, i18n: Translator) -> str:
    local = timing.local(when)
    clock = f"{local:%H:%M:%S}".removesuffix(":00")
    return f"{_weekday(local.isoweekday(), i18n)} {local:%Y-%m-%d} {clock} {timing.zone}"


def minute(local: datetime, i18n: Translator) -> str:
    """A time with no schedule to give it a zone. A naive one is in the machine's."""
    local = local.astimezone(local.tzinfo)
    return f"{_weekday(local.isoweekday(), i18n)} {local:%Y-%m-%d %H:%M} {local.tzinfo}"


def rule(timing: Timing, i18n: Translator) -> Markdown:
    match said := timing.rule:
        case Once():
            return i18n.markdown("timing.once")
        case Interval():
            return i18n.markdown("timing.interval", time=i18n.duration(said.seconds))
        case Cron():
            meaning = ""
            if i18n.language == "en":
                from cronsim import CronSim

                meaning = CronSim(said.line, timing.local(0)).explain()
            return i18n.markdown("timing.cron", line=code(said.line), meaning=meaning)
        case Calendar():
            times = i18n.plain("timing.and").join(f"{h:02}:{m:02}" for h, m in said.times)
            key = "timing.calendar" if said.stride == 1 else f"timing.every_few_{said.unit}"
            return i18n.markdown(key, days=_days(said, i18n), times=times, count=said.stride)


def _days(said: Calendar, i18n: Translator) -> str:
    days, month, weekdays = said.days.split()
    join = i18n.plain("timing.and").join
    if month != "*":
        return i18n.plain("timing.yearly", date=f"{int(month):02}-{int(days):02}")
    if days == "LW":
        return i18n.plain("timing.monthly", days=i18n.plain("timing.last_workday"))
    if days != "*":
        named = (
            i18n.plain("timing.last_day" if day == "L" else "timing.day", day=day)
            for day in days.split(",")
        )
        return i18n.plain("timing.monthly", days=join(named))
    if weekdays[-1] == "L" or "#" in weekdays:
        day = _weekday(int(weekdays[0]), i18n)
        which = i18n.plain(f"timing.place_{weekdays[-1]}", day=day)
        return i18n.plain("timing.monthly", days=which)
    if weekdays == "*":
        return i18n.plain("timing.daily")
    names = join(_weekday(int(day), i18n) for day in weekdays.split(","))
    return i18n.plain("timing.weekly", days=names)


def _weekday(number: int, i18n: Translator) -> str:
    return i18n.plain("timing.weekdays").split()[number - 1]
