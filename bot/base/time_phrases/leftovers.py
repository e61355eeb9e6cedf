"""Finds what in a task could belong to its time.

Known words of time are only the first test. The second fails safe: any word that is not known as
a task's is a suspect, unless it stands where no word of time can.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from bot.base.time_phrases import vocabulary as words
from bot.base.time_phrases import zones
from bot.base.time_phrases.parts import compiled

_LITERAL = "§"
"""Stands for what is plainly meant as text: code, a quotation, a link, a path or a mention."""
_VERBATIM = (
    r"""```[\s\S]*?```|`[^`]*`|"[^"]*"|“[^“”]*”|「[^「」]*」|(?<!\w)'[^']*'(?!\w)"""
    r"|\[[^\[\]]*\]\([^()]*\)|\b[a-z]{2,9}://[!-~]+"
    r"|(?<![!-~])(?:[@#](?!\d+\s*(?::|[ap]m))|\$|--|~?\.?/[a-z])[!-~]+"
    r"|(?<![\w.-])[a-z][a-z\d-]+(?:\\?[._][a-z][a-z\d-]+)+"
)
_SHELL = r"\$\(|>>|&&|\s\|\s|;\s*do\s"
_HAN = "[一-鿿]"
_FIGURES = (
    r"(?<![a-z\d.])(?:\d{1,2}:\d\d|\d+(?:st|nd|rd|th|[ap]\.?m?|[hmdwx]|hrs?|mins?)(?![a-z])"
    r"|\d{1,4}[-/]\d{1,2}(?!\d))"
)
_BACKWARDS = (
    r"\b(?:last|past|previous)\s+(?:\d+\s*|few\s+)?(?:minute|hour|h|day|night|week|month)s?\b"
    r"(?!\s+(?:of|in)\b)|(?:\b(?:this|last)\s+)?\b(?:today|tomorrow|\w*day|week|month)['’]s"
    r"|(?:过去|最近|近)\s*\w{1,3}\s*(?:分钟|小时|天|周|个月)内?"
    r"|(?<=[一-鿿])(?:今天|今日|当天|当日|本周|这周|本月)(?=[一-鿿])|(?:[今明当]天|[本这下][周月])的"
)
"""Times that a task looks at, and that cannot say when it runs."""
_TOKEN = rf"{_HAN}+|[,;()。、!?\n]|[.:](?!\S)|(?:[^\s一-鿿,;()。、!?.:]|[.:](?=\S))+"
_STOPS = frozenset(",;()。、!?\n.:-–—")
_BE = frozenset(("is", "are", "was", "were", "do", "does", "did", "has", "have"))
MAX_SHOWN = 30
MAX_HAN_OBJECT = 4


def begins_with_verb(text: str) -> bool:
    """Whether a text begins as an order does, so that the word before it describes nothing."""
    first, *rest = _tokens(text.lstrip(" ,;-–—")) or [""]
    if not first.isascii():
        is_noun = first.startswith(tuple(words.HAN_NOUNS))
        return first.startswith((_LITERAL, *words.HAN_VERBS)) and not is_noun
    if not rest:
        return not _is_in(first, words.NOUNS)
    return first in words.VERBS or first == "please"


def suspect(task: str, *, is_set_apart: bool, is_delay: bool) -> str | None:
    """The first piece of a folded task that could belong to the time, if there is one.

    A colon or quotes set a task apart. Nothing can limit a delay, which ends in a single run.
    """
    tokens = _tokens(task)
    if len(tokens) == 1 and tokens[0].isascii() and not tokens[0][0].isdigit():
        return None  # There must be a task, so this is it.
    is_shell = bool(compiled(_SHELL).search(task))
    suspects = [_time_words(tokens)]
    if not is_delay:
        suspects.append(_limits(tokens))
    clauses = _clauses(tokens)
    if is_set_apart and compiled(r"[0-5]\d\s").match(task):  # As in `at 8: 30`.
        suspects.append(_unknown_start(clauses[0]))
    elif not is_set_apart:
        is_first_enough = is_delay or is_shell
        suspects += map(_unknown_start, clauses[:1] if is_first_enough else clauses)
        suspects += () if is_first_enough else map(_unknown_words, clauses)
    return next((found[:MAX_SHOWN] for kind in suspects for found in kind), None)


def _tokens(text: str) -> list[str]:
    text = compiled(_VERBATIM).sub(f" {_LITERAL} ", text)
    text = compiled(_BACKWARDS).sub(f" {_LITERAL} ", text)
    found = (token.strip("*_\\").lower() for token in compiled(_TOKEN).findall(text))
    return [token.replace("’", "'") for token in found if token]


def _clauses(tokens: list[str]) -> list[list[str]]:
    """Split at punctuation, and at a space between two runs of Chinese."""
    clauses: list[list[str]] = [[]]
    for before, token in pairwise(["", *tokens]):
        if token in _STOPS or (_is_han(before) and _is_han(token)):
            clauses.append([])
        if token not in _STOPS:
            clauses[-1].append(token)
    return [clause for clause in clauses if clause]


def _is_han(token: str) -> bool:
    return bool(compiled(_HAN).match(token))


def _is_in(token: str, known: frozenset[str]) -> bool:
    """Whether a word is in a list, in any of its regular forms."""
    stem = re.sub("(?:'s|s|ed|ing)$", "", token)
    return bool(
        {token, stem, f"{stem}e", stem.removesuffix("e"), re.sub("ie?$", "y", stem)} & known
    )


def _is_noun(token: str) -> bool:
    is_name = compiled(r"[a-z]{4,}\d+|v\d[\d.]*").fullmatch(token)
    return token == _LITERAL or bool(is_name) or _is_in(token, words.NOUNS)


def _is_tasks(token: str) -> bool:
    return _is_noun(token) or _is_in(token, words.VERBS)


def _time_words(tokens: list[str]) -> Iterator[str]:
    harmless = _any_of(words.HAN_HARMLESS)
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if _is_han(token):
            if set(re.sub(harmless, "", token)) & set(words.HAN_TIME):
                yield f"{before}{token}" if before.isdigit() else token
        elif compiled(_FIGURES).search(token):
            yield token
        elif any({w, w.removesuffix("s")} & words.TIME_WORDS for w in re.split("[-/]", token)):
            is_adjective = before in words.DETERMINERS - {"this", "all"} and _is_noun(after)
            if not (is_adjective or (token in ("every", "each") and _is_noun(after))):
                yield token


def _limits(tokens: list[str]) -> Iterator[str]:
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_innocent = after in ("[", "test") or (token == "not" and before in _BE)
        if f"{token} {after}" in ("up to", "as of", "exception of"):
            yield f"{token} {after}"
        elif token in words.LIMITS and not is_innocent:
            yield token if after in _STOPS else f"{token} {after}".strip()


def _unknown_start(clause: list[str]) -> Iterator[str]:
    """A clause must begin as a task does. A number may, if it counts things."""
    rest = [token for token in clause if token not in words.LINKS]
    first, second, *_ = *rest, "", ""
    if _is_han(first):
        start = re.sub(f"^{_any_of(words.HAN_LINKS)}+", "", first)
        is_known = start.startswith((*words.HAN_VERBS, *words.HAN_NOUNS))
    elif first.isdigit():
        is_known = second[:1] in tuple("个件条项") or (_is_noun(second) and second.endswith("s"))
    else:
        is_known = not first or _is_tasks(first) or first in ("while", "until", "[")
    if not is_known:
        yield first


def _unknown_words(clause: list[str]) -> Iterator[str]:
    """An unknown word may describe a known noun, or be an object, but not of `on` and its like."""
    for at, token in enumerate(clause):
        if _is_han(token):
            yield from _unknown_han(token, has_verb=at != 1 or clause[0] not in words.VERBS)
    leading = ""
    for at, (before, token) in enumerate(pairwise(clause), 1):
        after = clause[at + 1] if clause[at + 1 :] else ""
        if before not in words.DETERMINERS:
            leading = before
        if token in ("this", "these", "all") and at > 1 and _is_noun(before):
            yield f"{token} {after}".strip()  # As in `run the tests this sprint`.
        if before in ("on", "at") and token in words.VERBS and not _is_noun(after):
            yield f"{before} {token}"  # As in `on release`.
        is_small = token in words.LINKS or token in words.PREPOSITIONS or token == "not"
        if is_small or _is_tasks(token) or _is_han(token) or _is_noun(after):
            continue
        if leading in words.PREPOSITIONS:
            yield f"{leading} {token}"
        elif not _is_object(token, before, after, is_second=at == 1):
            yield token


def _is_object(token: str, before: str, after: str, *, is_second: bool) -> bool:
    """Whether an unknown word stands where only the name of a thing or of a person can."""
    if token.endswith("ly") or zones.is_name(token):
        return False
    if token.isdigit() and (_is_han(after) or before in ("pr", "issue", "ticket", "top")):
        return True
    if _is_han(before):
        return before.endswith("的") or before in words.HAN_VERBS
    is_led = before in words.BEFORE_NAMES or before.endswith("'s")
    return is_second or (is_led and not token.isdigit())


def _unknown_han(run: str, *, has_verb: bool) -> Iterator[str]:
    """Between the known words of a run, only the first verb's object may be a short unknown one."""
    known = words.HAN_VERBS | words.HAN_NOUNS | words.HAN_LINKS | words.HAN_HARMLESS
    for at, stretch in enumerate(compiled(_any_of(known)).split(run)):
        unknown = stretch.strip(words.HAN_PARTICLES)
        may_be_named = at == int(has_verb) or stretch.endswith("的") or run.endswith(f"我{stretch}")
        if len(unknown) > (MAX_HAN_OBJECT if may_be_named else 0):
            yield stretch


@cache
def _any_of(known: frozenset[str]) -> str:
    return f"(?:{'|'.join(sorted(known, key=len, reverse=True))})"
