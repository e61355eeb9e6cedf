"""Writes an agent's Markdown again, so that a platform's own parser reads it as ours does.

Only the prose is written from its tokens. The blocks around it stay as they are.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, groupby
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from connectors.markdown import literal
from connectors.markdown.emphasis import may_be_overlooked, needs_space
from connectors.markdown.parser import lenient
from connectors.markdown.verbatim import BARE_URL, WORD, has_any

_MAY_BE_MISREAD = re.compile(r"[*_~\[\\]|://")
_PLAIN_LINK = re.compile(r"(?<![!\\])\[(?:[^\W_]|[ #.-])++\]\(https?://[^\s()]++\)")
_STARTS_A_BLOCK = re.compile(r"\n(?=>|(?:[-+*]|\d+[.)]|#+) )")
_LINK = re.compile(r"\[|<file:", re.IGNORECASE)
_MARKUP_IN_URL = re.compile(r"[*~()\[\]]|\b_|_\b|[^ -~]")
_BREAKS_A_TARGET = re.compile(r"[\s<>|\\`]")
_PAIRED_BRACKETS = re.compile(r"(?:[^()]|\([^()]*+\))*+")
_BEFORE_A_URL = re.compile(r"[\s(:=]\Z")
_AFTER_A_URL = re.compile(r"\A[.,:;!?)]*(?:\s|\Z)")
_EMPHASIS = ("em", "strong", "s")
_EDGE = Token("softbreak", "", 0)
"""Stands for the start or the end of a paragraph."""


def rewritten(markdown: str, autolinks: bool) -> str:
    markdown = re.sub("\r\n?", "\n", markdown)
    if not _MAY_BE_MISREAD.search(markdown):
        return markdown
    lines: list[str | None] = [*markdown.split("\n")]
    tokens = _parser().parse(markdown)
    column = 0
    for index, token in enumerate(tokens):
        if token.type == "tr_open":
            column = 0
        elif token.type == "inline" and token.map:
            start, end = token.map
            old, new = token.content, _prose(token.children or [], autolinks)
            if tokens[index - 1].type in ("th_open", "td_open"):
                lines[start], column = _with_cell(lines[start] or "", column, old, new)
            elif new.split() != old.split():
                lines[start:end] = _with_prose(lines[start] or "", old, new, end - start)
    return "\n".join(line for line in lines if line is not None)


@cache
def _parser() -> MarkdownIt:
    parser = lenient().disable("text_join")  # Escapes and words then keep their `markup`.
    parser.options["store_labels"] = True
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.normalizeLinkText = lambda link: link  # type: ignore[method-assign]
    parser.core.ruler.before("inline", "skip", _skip_what_is_clear)
    return parser


def _skip_what_is_clear(state: StateCore) -> None:
    """Leave unparsed the prose that every parser reads alike, which is most of it."""
    for token in state.tokens:
        if token.type == "inline":
            rest = _PLAIN_LINK.sub(" ", token.content)
            if not (_LINK.search(rest) or has_any(rest) or may_be_overlooked(token.content)):
                token.type = "clear"


def _with_cell(row: str, column: int, old: str, new: str) -> tuple[str, int]:
    """Replace a row's next cell. Return the row, and the column where that cell now ends."""
    old, new = old.replace("|", r"\|"), new.replace("|", r"\|")
    if (start := row.find(old, column)) < 0:
        return row, column
    return row[:start] + new + row[start + len(old) :], start + len(new)


def _with_prose(first_line: str, old: str, new: str, height: int) -> list[str | None]:
    """Replace a paragraph or a heading inside its margin. The lines keep their numbers."""
    margin, _, _ = first_line.rpartition(old.partition("\n")[0].replace("\ufffd", "\0").strip())
    below = "\n" + re.sub(r"[^>\s]", " ", margin)
    new = _STARTS_A_BLOCK.sub("\n    ", new)  # Only its indent had kept the line in the paragraph.
    return [margin + new.replace("\n", below), *[None] * (height - 1)]


def _prose(tokens: Sequence[Token], autolinks: bool) -> str:
    # Marks that touch, such as the two of `***`, are one run to a parser.
    runs = [
        (side, "".join(text for _, text in pieces))
        for (side, _), pieces in groupby(
            _pieces(tokens, autolinks), lambda piece: (piece[0], piece[0] and piece[1][0])
        )
    ]
    written = []
    for index, (side, text) in enumerate(runs):
        if side:
            before = runs[index - 1][1][-1:] if index else ""
            after = runs[index + 1][1][:1] if index + 1 < len(runs) else ""
            if side > 0 and needs_space(after, before):
                text = f" {text}"
            elif side < 0 and needs_space(before, after):
                text = f"{text} "
        written.append(text)
    return "".join(written)


def _pieces(tokens: Sequence[Token], autolinks: bool) -> Iterator[tuple[int, str]]:
    """Yield each token's Markdown, with 1 if it opens emphasis, -1 if it closes it, or else 0."""
    kept = [_EDGE, *(token for token in tokens if token.content or token.type != "text"), _EDGE]
    has_code = any(map(_is_code, kept))
    link, index = _EDGE, 1
    while index < len(kept) - 1:
        before, token, after = kept[index - 1 : index + 2]
        if token.type == "link_open" and token.markup in (BARE_URL, "autolink"):
            index += 2
            stands_free = _leaves_a_url_free(before, kept[index + 1])
            yield 0, _url(after.content, token, stands_free, autolinks)
        elif token.type == "link_open":
            link = token
            yield 0, "["
        elif token.type == "link_close":
            reference = link.meta.get("label")
            yield 0, f"][{reference}]" if reference else f"]({_target(link)})"
        elif token.tag in _EMPHASIS:
            yield token.nesting, token.markup
        elif _is_code(token):
            yield 0, " " * _is_code(before) + _code(token)
        else:
            yield 0, _text(token, after, has_code)
        index += 1


def _text(token: Token, after: Token, is_beside_code: bool) -> str:
    if token.type != "text":
        return {"softbreak": "\n", "hardbreak": "  \n"}.get(token.type, token.markup)
    text = token.content.replace("`", r"\`") if is_beside_code else token.content
    if after.type == "link_open" and not after.markup and text.endswith("!"):
        return f"{text[:-1]}\\!"  # It would make an image of the link.
    return text


def _is_code(token: Token) -> bool:
    # Every parser leaves code alone, whatever it makes of an escape.
    return token.type == "code_inline" or token.info == WORD


def _code(token: Token) -> str:
    content, least = token.content, len(token.markup) if token.type == "code_inline" else 1
    taken = set(map(len, re.findall("`+", content)))
    ticks = "`" * next(length for length in count(least) if length not in taken)
    is_padded = content[0] == content[-1] == " " and not content.isspace()
    gap = " " if is_padded or "`" in (content[0], content[-1]) else ""
    return f"{ticks}{gap}{content}{gap}{ticks}"


def _leaves_a_url_free(before: Token, after: Token) -> bool:
    """Whether any parser can tell where a bare URL between these tokens starts and ends."""
    return all(
        token.type.endswith("break") or (token.type == "text" and pattern.search(token.content))
        for token, pattern in ((before, _BEFORE_A_URL), (after, _AFTER_A_URL))
    )


def _url(shown: str, link: Token, stands_free: bool, autolinks: bool) -> str:
    if "|" in shown or not shown.lower().startswith("http"):
        return f"<{shown}>"
    is_safe_bare = stands_free and not _MARKUP_IN_URL.search(shown)
    if is_safe_bare and (link.markup == BARE_URL or not autolinks):
        return shown
    if autolinks:
        return f"<{_target(link)}>"
    label = re.sub(r"[\\*~\[\]`]|\b_+|_+\b", lambda marks: literal(marks[0]), shown)
    return f"[{label}]({_target(link)})"


def _target(link: Token) -> str:
    url = _BREAKS_A_TARGET.sub(lambda found: quote(found[0]), str(link.attrs["href"]))
    return url if _PAIRED_BRACKETS.fullmatch(url) else url.replace("(", "%28").replace(")", "%29")
