"""Finds the URLs, paths, globs and names in prose, whose `_`, `*` and backslashes are no markup."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import unescapeAll
from markdown_it.rules_inline import StateInline

WORD = "verbatim"
"""The `info` of a token that holds such a word."""
BARE_URL = "linkify"
"""The `markup` of a link that was written as a bare URL."""

_CJK = r"\u2e80-\ud7ff\uf900-\uffef\U00020000-\U0003ffff"
_IN_URL = rf"""(?:
      [-.:/?\#@!$&+,;=%'] | [^\W{_CJK}] | ~(?!~) | \*(?!\*) | \*\*(?=/) | \\[_*~\#]
    | (?<=[-/=\#_+(]) \w++  # Elsewhere, Chinese is the rest of the sentence.
)"""
_IN_NAME = r"[-A-Za-z0-9_./@$%{}]"
_CANDIDATE = re.compile(
    rf"""
      (?P<url> (?i:https?):// (?=[\w\[]) (?: {_IN_URL} | \({_IN_URL}*+\) | \[{_IN_URL}*+\] )++ )
    | (?P<code> (?<![A-Za-z0-9_.]) [A-Za-z_][A-Za-z0-9_.]*+ \[[-\w'"]*+\] \([-\w ,]*+\)
              | \[\w*+\]\(\)
              | \*args,[ ]?\*\*kwargs\b
              | (?<![*\\]) \*\*?(?:kw)?args (?=[,)]|[{_CJK}]) )
    | (?<!{_IN_NAME}) (?<!\\) (?:
          (?P<backslashed> (?:[A-Za-z]:)? {_IN_NAME}*+ \\
                           (?: [-\w.$%{{}}\\] | (?<=\\)\*(?!\*) )*+ )
        | (?={_IN_NAME}*+(?<!_)\*|[-A-Za-z0-9./@$%{{}}]*+_)
          (?P<any_folder> \*\*/ (?={_IN_NAME}*+ (?: \*(?!\*) | (?<=/)\*\* )) )?
          (?: {_IN_NAME} | (?<!\*)\*(?!\*) | (?<=/)\*\*(?=/|\.\w) | (?<=[a-z\d])\*\*(?=\d) )++
          (?(any_folder) (?:(?<=/)\*\*)? )
    )
    """,
    re.VERBOSE,
)
_WINDOWS_PATH = re.compile(r"^[A-Za-z]:\\(?!\\)|(?<!\\)\\(?:[^\W_]|\.\w|__)")
"""What no one writes who is escaping Markdown."""
_LOST_BACKSLASH = re.compile(r"\\(?![^\W_])|_\\")
_CODE = re.compile(
    r"""
      __[^\W_]\w{0,80}__ | [/.]_+[^\W_] | ^_\w{1,80}_[/.]\w  # __init__, a/_b, _a_.py
    | ^\*[-./_][\w*{] | /\* | [-\w]\*[./]\w               # *.py, src/*/a, test_*.py
    | [^\W_]\*+[^\W_]                                     # 2*3, x**2
    """,
    re.VERBOSE,
)


class _Span(NamedTuple):
    start: int
    end: int
    is_url: bool = False


def has_any(text: str) -> bool:
    return any(_spans(text))


def plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("text", WORD, _take_span)


def _take_span(state: StateInline, silent: bool) -> bool:
    """Take the span that starts here, or else the plain text that leads up to it."""
    found: dict[str, list[_Span]] = state.env.setdefault(WORD, {})
    if (spans := found.get(state.src)) is None:
        spans = found[state.src] = list(_spans(state.src))
    index = bisect_left(spans, (state.pos,))
    if index == len(spans) or (span := spans[index]).end > state.posMax:
        return False
    if span.start == state.pos:
        if not silent:
            _push(state, span)
        state.pos = span.end
        return True
    if state.md.inline.terminator_re.search(state.src, state.pos, span.start):
        return False
    if not silent:
        state.pending += state.src[state.pos : span.start]
    state.pos = span.start
    return True


def _push(state: StateInline, span: _Span) -> None:
    written = state.src[span.start : span.end]
    if span.is_url:
        url = unescapeAll(written)
        link = state.push("link_open", "a", 1)
        link.attrs, link.markup = {"href": state.md.normalizeLink(url)}, BARE_URL
        state.push("text", "", 0).content = url
        state.push("link_close", "a", -1).markup = BARE_URL
    else:
        word = state.push("text_special", "", 0)
        word.content, word.markup, word.info = written, written, WORD


def _spans(text: str) -> Iterator[_Span]:
    if not re.search(r"[*_\\]|://|\]\(", text):
        return
    for found in _CANDIDATE.finditer(text):
        start, word = found.start(), found[0]
        if found["url"]:
            closing = "_" if text[start - 1 : start] == "_" else ""
            yield _Span(start, start + len(word.rstrip(f".,:;!?'*~\\{closing}")), is_url=True)
        elif found["code"]:
            yield _Span(*found.span())
        elif found["backslashed"]:
            if _WINDOWS_PATH.search(word) and _LOST_BACKSLASH.search(word):
                yield _Span(start, start + len(word.rstrip(".")))
        elif _CODE.search(name := _without_italics(word.rstrip("."))):
            start += word.index(name)
            yield _Span(start, start + len(name))


def _without_italics(word: str) -> str:
    """Leave out the stars of italics that begin or end with a word, but not those of a glob."""
    ends_italics = word.endswith("*") and not word.endswith(("/*", "/**", ".*"))
    if word.startswith("*") and (ends_italics or word[1:2].isalnum()):
        return word[1:].partition("*")[0]
    return word.removesuffix("*") if ends_italics else word
