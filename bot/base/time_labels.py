"""Due times in the reader's words."""

from bot.base.timing import Calendar, Cron, Interval, Once, Timing
from bot.base.translations import Markdown, Words, code


def moment(timing: Timing, when: float, words: Words) -> str:
    local = timing.local(when)
    clock = f"{local:%H:%M:%S}".removesuffix(":00")
    return f"{_weekday(local.isoweekday(), words)} {local:%Y-%m-%d} {clock} {timing.zone}"


def rule(timing: Timing, words: Words) -> Markdown:
    match said := timing.rule:
        case Once():
            return words.markdown("timing.once")
        case Interval():
            return words.markdown("timing.interval", time=words.duration(said.seconds))
        case Cron():
            meaning = ""
            if words.language == "en":
                from cronsim import CronSim

                meaning = CronSim(said.line, timing.local(0)).explain()
            return words.markdown("timing.cron", line=code(said.line), meaning=meaning)
        case Calendar():
            times = words.plain("timing.and").join(f"{h:02}:{m:02}" for h, m in said.times)
            key = "timing.calendar" if said.stride == 1 else f"timing.every_few_{said.unit}"
            return words.markdown(key, days=_days(said, words), times=times, count=said.stride)


def _days(said: Calendar, words: Words) -> str:
    days, month, weekdays = said.days.split()
    join = words.plain("timing.and").join
    if month != "*":
        return words.plain("timing.yearly", date=f"{int(month):02}-{int(days):02}")
    if days != "*":
        named = (
            words.plain("timing.last_day" if each == "L" else "timing.day", day=each)
            for each in days.split(",")
        )
        return words.plain("timing.monthly", days=join(named))
    if weekdays[-1] == "L" or "#" in weekdays:
        day = _weekday(int(weekdays[0]), words)
        which = words.plain(f"timing.place_{weekdays[-1]}", day=day)
        return words.plain("timing.monthly", days=which)
    if weekdays == "*":
        return words.plain("timing.daily")
    names = join(_weekday(int(each), words) for each in weekdays.split(","))
    return words.plain("timing.weekly", days=names)


def _weekday(number: int, words: Words) -> str:
    return words.plain("timing.weekdays").split()[number - 1]
