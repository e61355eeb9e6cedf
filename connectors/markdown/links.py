"""Leaves only links that a reader can follow, since no chat can open a file of the agent's."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt, helpers
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from connectors.markdown.verbatim import BARE_URL, WORD

_WEB_OR_MAIL = "(?i:https?://|mailto:)"
_FILE_SCHEME = re.compile(r"^file:(//(localhost)?(?=/))?(/(?=[A-Za-z]:))?", re.IGNORECASE)
_WINDOWS_PATH = re.compile(r"[A-Za-z]:\\(?!\\)")
_LINE_NUMBER = re.compile(r"(:\d|#L\d).*")


def plugin(parser: MarkdownIt, own_links: str) -> None:
    targets = re.compile(rf"{_WEB_OR_MAIL}|(?:{own_links})\Z" if own_links else _WEB_OR_MAIL)
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # `_relink` decides.
    parser.helpers = SimpleNamespace(  # type: ignore[assignment]
        parseLinkLabel=helpers.parseLinkLabel,
        parseLinkTitle=helpers.parseLinkTitle,
        parseLinkDestination=_destination,
    )
    parser.core.ruler.after("inline", "relink", partial(_relink, targets))


def _destination(source: str, start: int, end: int) -> Any:
    """Read a link's target. The backslashes of a Windows path escape nothing."""
    found = helpers.parseLinkDestination(source, start, end)
    if found.ok and _WINDOWS_PATH.match(written := source[start : found.pos].strip("<>")):
        found.str = written
    return found


def _relink(targets: re.Pattern[str], state: StateCore) -> None:
    for block in state.tokens:
        if block.children:
            block.children = list(_relinked(block.children, targets))


def _relinked(tokens: Sequence[Token], targets: re.Pattern[str]) -> Iterator[Token]:
    open_links: list[Token] = []
    label: list[Token] = []
    for token in _images_as_links(tokens):
        if token.type == "link_open":
            open_links.append(token)
        elif token.type == "link_close":
            link = open_links.pop()
            if not open_links:  # A link inside another is only its words.
                yield from _link(link, label, targets)
                label = []
            elif link.markup == BARE_URL:
                label[-1] = _word(label[-1].content)
        elif open_links:
            label.append(token)
        else:
            yield token


def _images_as_links(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "image":
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"]}, meta=token.meta)
            yield from _images_as_links(token.children or ())
            yield Token("link_close", "a", -1)
        else:
            yield token


def _link(link: Token, label: list[Token], targets: re.Pattern[str]) -> list[Token]:
    url = str(link.attrs["href"])
    words = "".join(token.content for token in label).strip()
    if targets.match(url):
        if not words:
            link.markup, label = "autolink", [_text(url)]
        return [link, *label, Token("link_close", "a", -1, markup=link.markup)]
    if link.markup == "autolink" and not _FILE_SCHEME.match(url):
        return [_text(f"<{words}>")]  # It is something like `<std::string>`.
    path = " ".join(unquote(_FILE_SCHEME.sub("", url)).split("\n")).strip()
    if not path or (words and path.startswith("#") and not _LINE_NUMBER.match(path)):
        return label
    code = Token("code_inline", "code", 0, content=path, markup="`")
    if link.markup == "autolink" or _only_names(words, path):
        return [code]
    return [*label, _text(" ("), code, _text(")")]


def _only_names(label: str, path: str) -> bool:
    """Whether a label says nothing that its path does not, as `a.py` for `src/a.py:3`."""
    whole = "/" + path.replace("\\", "/")
    ending = "/" + label.replace("\\", "/").removeprefix("/")
    return not label or whole.endswith(ending) or _LINE_NUMBER.sub("", whole).endswith(ending)


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _word(content: str) -> Token:
    return Token("text_special", "", 0, content=content, markup=content, info=WORD)
