"""Cuts text into the terms that are indexed and looked up.

We do this and not the databases, since neither cuts Chinese, and they differ on the rest. A script
without spaces has a term for each character and for each pair, so it needs no dictionary.
"""

import hashlib
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from bot.base.time_phrases import folding

MAX_WORD = 200
"""A longer run of letters and digits is several words."""

_SCRIPTS = "Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"
_UNSPACED = "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + "ーｰ"
_MARK = r"[\p{M}ﾞﾟ]"
_TOKEN = regex.compile(
    rf"(?V1)(?P<character>[\p{{Hangul_Syllable_Type=L}}][\u1160-\u11ff]+|[{_UNSPACED}]){_MARK}*"
    rf"|[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]{{0,{MAX_WORD}}}"
)
_JOINERS = {"_", "__", "-", ".", "/", ":", "::"}
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_ACCENT = regex.compile(r"[\u0300-\u036f\p{Variation_Selector}]")
_STROKED = str.maketrans("øłđı", "oldi")
# A singular and its plural need only end up the same, so `cache` and `caches` both become `cach`.
_ENDINGS = (
    (regex.compile(r"(?<=[a-z][a-rt-z])s$"), ""),
    (regex.compile(r"(?<=..u)se$|(?<=ss|ch|sh|.x)e$"), ""),
    (regex.compile(r"(?<=..)ie$"), "y"),
)


class Term(NamedTuple):
    text: str
    start: int
    """Where it begins in the original text."""
    is_sought: bool = True
    """False for one that only lets a shorter query find a longer word."""


def in_text(text: str) -> Iterator[Term]:
    previous: Term | None = None
    previous_end, was_character = 0, False
    for token in _TOKEN.finditer(text):
        (start, end), is_character = token.span(), bool(token["character"])
        yield (term := Term(_normal(token[0]), start, not is_character))
        if previous and is_character == was_character:
            gap = text[previous_end:start]
            if not gap if is_character else gap in _JOINERS:
                yield Term(f"{previous.text} {term.text}", previous.start)
        if not (is_character or token[0].islower()) and len(parts := _HUMP.split(token[0])) > 1:
            yield from (Term(_normal(part), start, False) for part in parts)
        previous, previous_end, was_character = term, end, is_character


def in_query(query: str) -> list[str]:
    """The terms that a text must have to match. A character counts only if it is in no pair."""
    found = list(in_text(query))
    paired = {part for term in found if " " in term.text for part in term.text.split(" ")}
    words = {term.start for term in found if term.is_sought and " " not in term.text}
    sought = (t for t in found if t.is_sought or not (t.start in words or t.text in paired))
    return list(dict.fromkeys(term.text for term in sought))


def digest(chat: str, term: str) -> str:
    """What the index holds for a term.

    Both databases keep a deleted row's terms in their index for some time, so those must be no
    text. With the chat in the digest, a lookup also reads nothing of other chats.
    """
    return hashlib.blake2s(f"{chat}\n{term}".encode(), digest_size=5).hexdigest()


@lru_cache(maxsize=8192)
def _normal(token: str) -> str:
    """Without case, width, accents, traditional forms or an English plural."""
    word = unicodedata.normalize("NFKD", token).casefold().translate(_STROKED)
    word = unicodedata.normalize("NFC", _ACCENT.sub("", word))
    if "一" <= word[:1] <= "鿿":
        return folding.fold(word)
    for ending, instead in _ENDINGS:
        word = ending.sub(instead, word)
    return word
