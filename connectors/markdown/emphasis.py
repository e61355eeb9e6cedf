"""Emphasis in Chinese, Japanese and Korean, which put no space beside it.

CommonMark closes no emphasis between punctuation and a letter, as in `**命令：**make`, and opens
none between a letter and punctuation.
"""

import re
from functools import partial
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.common.utils import isMdAsciiPunct, isPunctChar
from markdown_it.parser_inline import RuleFuncInlineType
from markdown_it.rules_inline import StateInline, emphasis, strikethrough

_MARK = re.compile("[*_~]")
_AFTER_A_LABEL = re.compile(r":\*\*\S")
_REACH = 3
"""How far into the emphasis a wide character counts, as it must in `**(可选):**step`."""


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.at("emphasis", partial(_relaxed, emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", partial(_relaxed, strikethrough.tokenize))


def needs_space(inside: str, outside: str) -> bool:
    """Whether CommonMark overlooks a mark of emphasis that stands between these characters."""
    return _is_punctuation(inside) and bool(outside.strip()) and not _is_punctuation(outside)


def may_be_overlooked(text: str) -> bool:
    """Whether a text may have emphasis that only this plugin sees."""
    return bool((_AFTER_A_LABEL if text.isascii() else _MARK).search(text))


def _relaxed(rule: RuleFuncInlineType, state: StateInline, silent: bool) -> bool:
    start, known = state.pos, len(state.delimiters)
    if not rule(state, silent):
        return False
    before = state.src[max(start - _REACH, 0) : start][::-1]
    after = state.src[state.pos : state.pos + _REACH]
    ends_a_label = before[:1] == ":" and state.src[start : state.pos] == "**"
    opens = _is_meant(after, before[:1])
    closes = _is_meant(before, after[:1]) or ends_a_label
    for delimiter in state.delimiters[known:]:
        delimiter.open |= opens
        delimiter.close |= closes
    return True


def _is_meant(inside: str, outside: str) -> bool:
    is_wide = (east_asian_width(character) in "WFH" for character in inside + outside)
    return needs_space(inside[:1], outside) and any(is_wide)


def _is_punctuation(character: str) -> bool:
    return bool(character) and (isMdAsciiPunct(ord(character)) or isPunctChar(character))
