"""Takes phrases off the front of a text, and decides where the task begins."""

from contextlib import suppress
from dataclasses import dataclass

from bot.base.time_phrases import chinese, english, english_spans, leftovers, notation, zones
from bot.base.time_phrases.ambiguity import Setting, meanings
from bot.base.time_phrases.folding import fold
from bot.base.time_phrases.parts import Certainty, Doubt, Parts, Unreadable, compiled
from bot.base.timing import Timing

_PHRASES = [
    *notation.PHRASES,
    *zones.PHRASES,
    *english_spans.PHRASES,
    *english.PHRASES,
    *chinese.PHRASES,
]
_QUOTED = r"""\s*(?:"([^"]+)"|“([^”]+)”|'([^']+)'|‘([^’]+)’|`([^`]+)`|「([^」]+)」)"""
_GAP = r"[\s,]*"
_COLON = r":(?!\d)|(?<![\d ]):|\s+:(?=\s)"
_LEAD = rf"{_COLON}|[ ,。;]*(?:[-–—|] (?!.*\n- ))?"
"""Parts WHEN from the task. The dash of a list is the task's."""
_WORD_START = r"(?<![\w:./-])[\w(]|[一-鿿]"
MAX_LOOKED_AT = 600
"""Characters in which a WHEN is sought."""
MAX_READINGS = 4


@dataclass(frozen=True, slots=True)
class Reading:
    timing: Timing
    task: str


@dataclass(frozen=True, slots=True)
class Understanding:
    readings: tuple[Reading, ...]
    """The likeliest is first. Without a doubt, it is the only one."""
    doubt: Doubt | None
    """If there is one, a person must choose or confirm the reading."""
    is_quiet: bool = False
    is_fresh: bool | None = None
    """None if it was not said."""


@dataclass(frozen=True, slots=True)
class _Found:
    parts: Parts | Unreadable
    certainty: Certainty
    end: int


def read(text: str, *, now: float, zone: str) -> Understanding:
    """Read `WHEN TASK`. `zone` holds unless WHEN names one. Raises `Unreadable`."""
    plain = fold(text[:MAX_LOOKED_AT])
    parts, end, is_quoted = _take(plain)
    lead = compiled(_LEAD).match(plain, end)
    task, said = text[lead.end() if lead else end :].strip(), text[:end].strip()
    setting = Setting(said, now, zone)
    if not (parts.has_day or parts.has_time):
        if not (found := _with_rest(parts, task, setting)):
            raise Unreadable("unknown", task or text)
        return _understanding(parts, found, Doubt("inside", text))
    timings, doubt = meanings(parts, setting)
    if not task:
        raise Unreadable("no_task")
    readings = [Reading(timing, task) for timing in timings]
    is_set_apart = is_quoted or bool(compiled(_COLON).match(plain, end))
    is_delay = bool(parts.delay) and parts.is_elapsed
    if piece := leftovers.suspect(fold(task), is_set_apart=is_set_apart, is_delay=is_delay):
        readings = [*filter(_is_plain, _with_rest(parts, task, setting)), *readings]
        doubt = Doubt("unclear", _as_typed(piece, task))
    return _understanding(parts, readings, doubt)


def read_with_task(when: str, task: str, *, now: float, zone: str) -> Understanding:
    """Read a WHEN that comes apart from its task. Raises `Unreadable`."""
    timings, doubt = meanings(_only_when(when), Setting(when, now, zone))
    return _understanding(Parts(), [Reading(timing, task) for timing in timings], doubt)


def read_alone(text: str, *, now: float, zone: str, is_lasting: bool = False) -> Timing:
    """Read a WHEN where nobody can be asked, so that a doubt raises `Unreadable` too.

    A lasting one is declared in a file. It means the same on any day, and may be over.
    """
    parts = _only_when(text)
    (timing, *_), doubt = meanings(parts, Setting(text, now, zone, is_declared=is_lasting))
    if doubt:
        raise Unreadable(doubt.reason, doubt.text)
    if is_lasting and not (timing.repeats or getattr(parts.day, "year", None)):
        raise Unreadable("relative", text)
    return timing


def _understanding(parts: Parts, readings: list[Reading], doubt: Doubt | None) -> Understanding:
    # Of two readings with one timing, the later has lost no words of its task.
    distinct = list({reading.timing: reading for reading in readings}.values())
    return Understanding(
        tuple(distinct[:MAX_READINGS]), doubt, bool(parts.is_quiet), parts.is_fresh
    )


def _is_plain(reading: Reading) -> bool:
    return not leftovers.suspect(fold(reading.task), is_set_apart=False, is_delay=False)


def _as_typed(piece: str, task: str) -> str:
    at = fold(task).lower().find(piece)
    return piece if at < 0 else task[at : at + len(piece)]


def _only_when(text: str) -> Parts:
    parts = _whole(fold(text).strip(), Parts())
    if parts.is_quiet or parts.is_fresh is not None or not (parts.has_day or parts.has_time):
        raise Unreadable("unknown", text)
    return parts


def _whole(text: str, parts: Parts) -> Parts:
    """Read a text that is all WHEN. No task can follow, so every phrase is firm."""
    at = 0
    while at < len(text):
        if len(text) > MAX_LOOKED_AT or not (found := _phrase_at(text, at, parts)):
            raise Unreadable("unknown", text[at:])
        if not (both := _joined(parts, found)):
            raise Unreadable("unknown", text)
        parts, at = both, found.end
    return parts


def _take(text: str) -> tuple[Parts, int, bool]:
    """The parts at the front, where they end, and whether they are in quotes."""
    parts, at, is_quoted = Parts(), 0, False
    while not compiled(_COLON).match(text, at):
        quoted = compiled(_QUOTED).match(text, at)
        if quoted and not (parts.has_day or parts.has_time):
            parts, at = _whole(quoted[quoted.lastindex or 0].strip(), parts), quoted.end()
            is_quoted = True
            continue
        found = _phrase_at(text, at, parts)
        # A cron line is often quoted alone, with a zone or an option behind it.
        if not found or (is_quoted and not _is_aside(found)) or not _belongs(parts, found, text):
            break
        if not (both := _joined(parts, found)):
            break
        parts, at = both, found.end
    return parts, at, is_quoted


def _with_rest(parts: Parts, task: str, setting: Setting) -> list[Reading]:
    """The readings in which the longest run of phrases inside the task belongs to WHEN too."""
    plain = fold(task[:MAX_LOOKED_AT])
    runs: list[tuple[int, int, Parts]] = []
    for word in compiled(_WORD_START).finditer(plain):
        if runs and word.start() < runs[-1][1]:
            continue
        more, end = parts, word.start()
        with suppress(Unreadable):
            while (found := _phrase_at(plain, end, None)) and (both := _joined(more, found)):
                if found.certainty is Certainty.GUESS and end == word.start() > 0:
                    break  # In `over Christmas`, that is no island.
                more, end = both, found.end
        if more != parts and (more.has_day or more.has_time):
            runs.append((word.start(), end, more))
    if not runs:
        return []
    start, end, more = max(runs, key=lambda run: run[1] - run[0])
    before, after = task[:start].rstrip(" ,，(（"), task[end:].lstrip(" ,，:：)）")
    is_spaced = before[-1:].isascii() or after[:1].isascii()
    rest = f"{before}{' ' * is_spaced}{after}".strip()
    with suppress(Unreadable):
        return [Reading(timing, rest) for timing in meanings(more, setting)[0] if rest]
    return []


def _phrase_at(text: str, at: int, before: Parts | None) -> _Found | None:
    """Find the longest phrase here. A faulty one matters only if it belongs to WHEN."""
    gap = compiled(_GAP).match(text, at)
    options = notation.OPTIONS if before and not (before.has_day or before.has_time) else ()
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


def _joined(parts: Parts, found: _Found) -> Parts | None:
    if isinstance(found.parts, Unreadable):
        raise found.parts
    return parts.plus(found.parts)


def _is_aside(found: _Found) -> bool:
    said = found.parts
    return isinstance(said, Parts) and not (said.has_day or said.has_time or said.period)


def _belongs(parts: Parts, found: _Found, text: str) -> bool:
    is_started = parts.has_day or parts.has_time
    if found.certainty is Certainty.GUESS:
        return False
    if (
        found.certainty in (Certainty.ZONE, Certainty.BEFORE_VERB)
        and parts.is_elapsed
        and not parts.day
    ):
        return False
    if found.certainty in (Certainty.FIRM, Certainty.ZONE):
        return True
    if isinstance(found.parts, Unreadable):
        return not (parts.has_day and parts.has_time)
    if not (both := parts.plus(found.parts)):
        return False
    goes_on = bool(compiled(_COLON).match(text, found.end) or _phrase_at(text, found.end, both))
    if not is_started:
        return goes_on or found.certainty is not Certainty.BEFORE_VERB
    if found.certainty is Certainty.BEFORE_VERB or _adds_to_times(parts, found.parts):
        return goes_on or leftovers.begins_with_verb(text[found.end :])
    if (parts.has_day and parts.has_time) or (parts.has_time and not both.has_day):
        return False
    return goes_on or found.certainty is Certainty.PLAIN


def _adds_to_times(parts: Parts, more: Parts) -> bool:
    """Whether this is the end of `每天9点 18点` or of `at 8 evening`."""
    if not parts.times or more.has_day:
        return False
    if more.period:
        return all(clock.is_bare and not clock.period for clock in parts.times)
    return bool(more.times) and parts.repeats
