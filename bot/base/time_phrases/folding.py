"""Brings text to the one spelling in which the phrases are written."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache


def fold(text: str) -> str:
    """Remove width, accents and traditional forms, one character for one, so positions hold."""
    return text if text.isascii() else "".join(map(_folded, text))


@lru_cache(maxsize=4096)
def _folded(char: str) -> str:
    if "一" <= char <= "鿿":
        return _simplifier()(char)[0]
    if unicodedata.category(char) == "Cf":  # Invisible, such as a zero-width space.
        return " "
    base = [part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part)]
    return base[0] if len(base) == 1 else char


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC  # Loaded with the first Chinese phrase.

    return OpenCC("t2s").convert
