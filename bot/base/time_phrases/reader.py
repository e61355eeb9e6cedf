"""Takes phrases off the front of a text, and decides where the task begins."""

from dataclasses import dataclass

from bot.base.time_phrases import chinese, english, notation
from bot.base.time_phrases.parts import Certainty, Parts, Unreadable, Weekdays, compiled
from bot.base.time_phrases.resolve import resolve
from bot.base.timing import Timing

_PHRASES = [*notation.PHRASES, *english.PHRASES, *chinese.PHRASES]
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 32, 0xA0: 32}
"""One character for one, so that a position holds in the text as it was typed."""
_QUOTED = r"""\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'|‘([^’]+)’|`([^`]+)`|「([^」]+)」)"""
_GAP = r"[\s,]*"
_COLON = r":|\s+:(?=\s)"
_LEAD = rf"{_COLON}|[ ,。;]*(?:[-–—|] (?!.*\n- ))?"
"""Parts WHEN from the task. The dash of a list is the task's."""
MAX_LOOKED_AT = 600


@dataclass(frozen=True, slots=True)
class Reading:
    timing: Timing
    task: str
    is_quiet: bool
    is_fresh: bool | None
    """None if it was not said."""


@dataclass(frozen=True, slots=True)
class _Found:
    parts: Parts | Unreadable
    certainty: Certainty
    end: int


def read(text: str, *, now: float, zone: str) -> Reading:
    """Read `WHEN TASK`. `zone` holds unless WHEN names one. Raises `Unreadable`."""
    plain = text[:MAX_LOOKED_AT].translate(_HALF_WIDTH)
    parts, end = _take(plain)
    timing = resolve(parts, plain[:end], now, zone)
    if timing.next_after(now) is None:
        raise Unreadable("past", plain[:end])
    lead = compiled(_LEAD).match(plain, end)
    if not (task := text[lead.end() if lead else end :].strip()):
        raise Unreadable("no_task")
    return Reading(timing, task, bool(parts.is_quiet), parts.is_fresh)


def read_alone(text: str, *, now: float, zone: str, is_lasting: bool = False) -> Timing:
    """Read a WHEN with no task. A lasting one means the same on any day, and may be over."""
    parts = _whole(text.translate(_HALF_WIDTH).strip(), Parts())
    if parts.is_quiet or parts.is_fresh is not None:
        raise Unreadable("unknown", text)
    timing = resolve(parts, text, now, zone)
    if is_lasting and not (timing.repeats or getattr(parts.day, "year", None)):
        raise Unreadable("relative", text)
    if not is_lasting and timing.next_after(now) is None:
        raise Unreadable("past", text)
    return timing


def _whole(text: str, parts: Parts) -> Parts:
    """Read a text that is all WHEN. No task can follow, so every phrase is firm."""
    at = 0
    while at < len(text):
        if len(text) > MAX_LOOKED_AT or not (found := _phrase_at(text, at, parts)):
            raise Unreadable("unknown", text[at:])
        parts, at = _joined(parts, found, "unknown", text), found.end
    return parts


def _take(text: str) -> tuple[Parts, int]:
    parts, at = Parts(), 0
    while not compiled(_COLON).match(text, at):
        quoted = compiled(_QUOTED).match(text, at)
        if quoted and not (parts.has_day or parts.has_time):
            parts, at = _whole(quoted[quoted.lastindex or 0].strip(), parts), quoted.end()
            # A cron line is often quoted alone, with a zone or an option behind it.
            while (found := _phrase_at(text, at, parts)) and _is_aside(found):
                parts, at = _joined(parts, found, "unclear", text[at:]), found.end
            break
        found = _phrase_at(text, at, parts)
        if not (found and _belongs(parts, found, text, at)):
            _check_task(parts, text, at)
            break
        parts, at = _joined(parts, found, "unclear", text[at:]), found.end
    if not (parts.has_day or parts.has_time):
        raise Unreadable("unknown", text[at:] or text)
    return parts, at


def _phrase_at(text: str, at: int, before: Parts) -> _Found | None:
    """Find the longest phrase here. A faulty one matters only if it belongs to WHEN."""
    gap = compiled(_GAP).match(text, at)
    options = () if before.has_day or before.has_time else notation.OPTIONS
    found: list[_Found] = []
    for phrase in (*_PHRASES, *options):
        if match := compiled(phrase.pattern).match(text, gap.end() if gap else at):
            try:
                meant: Parts | Unreadable | None = phrase.meaning(match)
            except Unreadable as fault:
                meant = fault
            if meant:
                found.append(_Found(meant, phrase.certainty, match.end()))
    return max(found, key=lambda phrase: phrase.end, default=None)


def _joined(parts: Parts, found: _Found, reason: str, said: str) -> Parts:
    if isinstance(found.parts, Unreadable):
        raise found.parts
    if not (both := parts.plus(found.parts)):
        raise Unreadable(reason, said)
    return both


def _is_aside(found: _Found) -> bool:
    said = found.parts
    return isinstance(said, Parts) and not (said.has_day or said.has_time or said.period)


def _belongs(parts: Parts, found: _Found, text: str, at: int) -> bool:
    if found.certainty is Certainty.FIRM or not (parts.has_day or parts.has_time):
        return True
    if found.certainty is Certainty.ZONE:
        return not parts.is_elapsed or bool(parts.day)
    is_faulty = isinstance(found.parts, Unreadable)
    both = None if isinstance(found.parts, Unreadable) else parts.plus(found.parts)
    if parts.has_day and parts.has_time:
        return False
    if is_faulty:
        return True
    if not both or (parts.has_time and not both.has_day):
        return False
    goes_on = compiled(_COLON).match(text, found.end) or _phrase_at(text, found.end, both)
    return found.certainty is Certainty.PLAIN or bool(goes_on)


def _check_task(parts: Parts, text: str, at: int) -> None:
    """Refuse a task whose first words may have been meant as more of WHEN."""
    if not (parts.has_day or parts.has_time):
        return
    task = text[at:].lstrip(" \t\n,(")
    first = _phrase_at(text, at, parts)
    doubts: list[object] = [compiled(english.QUALIFIER).match(task)]
    if not text[:at].isascii():
        doubts.append(compiled(chinese.QUALIFIER).match(task))
        doubts.append(text[:at].endswith("点") and compiled(r"\d\d\s").match(task))
    if first:
        is_whole = parts.has_day and parts.has_time
        doubts.append(not is_whole or _names_a_moment(first, _phrase_at(text, first.end, parts)))
    if not (parts.has_time or parts.delay):
        # We would fill in a time of our own, where theirs may only be out of place.
        doubts.append(compiled(f"{english.TIME_OF_DAY}|{chinese.TIME_OF_DAY}").search(task))
        if isinstance(parts.day, Weekdays) or (parts.every and parts.every.unit == "weeks"):
            doubts.append(compiled(chinese.DAY_DIGIT).match(text, at))
    if not parts.has_day:
        doubts.append(compiled(english.LAST_WORDS).search(task))
    if any(doubts):
        raise Unreadable("unclear", task)


def _names_a_moment(first: _Found, second: _Found | None) -> bool:
    """Whether two phrases are a day and a time, like the end of `every Mon 9am, Thu 6pm`."""
    if not (second and isinstance(first.parts, Parts) and isinstance(second.parts, Parts)):
        return False
    return bool(first.parts.day and second.parts.times)
