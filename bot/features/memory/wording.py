"""Reads what people type: a fact's text, the flags before it, and words that pick out a fact."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from bot.base.translations import code
from bot.core.refusals import Refusal
from storage.tables.facts import Fact, Scope

_FLAGS: dict[str, Scope] = {
    "chat": "chat",
    "workspace": "workspace",
    "me": "me",
    "everywhere": "everywhere",
    "聊天": "chat",
    "工作区": "workspace",
    "我": "me",
    "所有聊天": "everywhere",
}
_FLAG = re.compile(
    r"[-‐–—―−－]{1,2}([a-z]+(?![a-z\d_-])|[^\W\d_a-z]+(?!\w))[\s:：,，]*", re.IGNORECASE
)
_NUMBERS = re.compile(r"(?:[#＃]?\d{1,9}(?!\d)[\s,，、.。]*)+")
_JOINERS = "\u200c\u200d"
"""Invisible, but Persian, Indic scripts and emoji are spelt with them."""
_SELECTORS = re.compile("[\ufe00-\ufe0d\U000e0100-\U000e01ef]")
_PUNCTUATION = " .,;:!?。，；：！？\"'`“”‘’「」"


def without_flags(typed: str) -> tuple[Scope | None, str]:
    """Split off the leading flags. A later one is text, as in `run cargo test --workspace`."""
    scopes: set[Scope] = set()
    while found := _FLAG.match(typed):
        if not (scope := _FLAGS.get(name := found[1].lower())):
            # A fact may begin with another program's option, but not with one of ours misspelt.
            if close := difflib.get_close_matches(name, _FLAGS, n=1, cutoff=0.8):
                raise Refusal("fact_flag", typed=code(found[0]), close=code(f"--{close[0]}"))
            break
        scopes.add(scope)
        typed = typed[found.end() :]
    if "everywhere" in scopes:
        scopes.discard("me")
    if len(scopes) > 1:
        raise Refusal("fact_flags")
    return next(iter(scopes), None), typed


def visible(text: str) -> str:
    """Drop what people could not see on a card, but a model would read."""
    lines = ("".join(filter(_shows, line)).rstrip() for line in text.splitlines())
    return "\n".join(filter(None, lines)).strip()


def _shows(char: str) -> bool:
    is_hidden = unicodedata.category(char) in ("Cc", "Cf") or _SELECTORS.match(char)
    return not is_hidden or char in f"\t{_JOINERS}"


def gist(text: str) -> str:
    """What is left of a text without its case, its spacing and the punctuation around it."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(_PUNCTUATION)


def numbers_in(typed: str) -> list[int]:
    """The numbers of a text that holds nothing else."""
    is_numbers = _NUMBERS.fullmatch(typed := typed.strip("`"))
    return [*dict.fromkeys(map(int, re.findall(r"\d+", typed)))] if is_numbers else []


def matching(typed: str, facts: Sequence[Fact]) -> list[Fact]:
    """The facts that say just this, or else those that hold all of its words."""
    wanted = gist(typed)
    if same := [fact for fact in facts if gist(fact.text) == wanted]:
        return same
    # Chinese has no spaces, so only a Latin letter or a digit continues a word.
    words = [
        re.compile(rf"(?<![a-z\d](?=[a-z\d])){re.escape(word)}(?!(?<=[a-z\d])[a-z\d])")
        for word in filter(None, map(gist, wanted.split()))
    ]
    return [fact for fact in facts if words and all(it.search(gist(fact.text)) for it in words)]
