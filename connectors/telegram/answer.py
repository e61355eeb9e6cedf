"""An agent's Markdown as runs. Telegram has no headings, lists or tables, so those are drawn."""

import re
from collections.abc import Iterator, Sequence

from markdown_it.tree import SyntaxTreeNode as Node

from connectors.markdown import markdown_parser
from connectors.telegram.rich import BOLD, CODE, ITALIC, QUOTE, Mark, Run, pre

Marks = tuple[Mark, ...]

_PARSER = markdown_parser()
_STYLES = {"strong": BOLD, "em": ITALIC, "s": Mark("strikethrough")}
_WEB_ADDRESS = re.compile(r"https?://([a-z\d-]+\.)+[a-z\d-]+(:\d{1,5})?([/?#]\S*)?", re.IGNORECASE)
"""Telegram refuses a link to a host with no dot, and takes one to `tg://user` for a mention."""


def runs(markdown: str) -> list[Run]:
    tokens = _PARSER.parse(markdown)
    if any(token.level >= _PARSER.options["maxNesting"] - 1 for token in tokens):
        return [pre(markdown)]  # The parser drops whatever lies deeper.
    lines = re.split(r"\r\n?|\n", markdown)
    return list(_blocks(Node(tokens).children, lines, (), "", "\n\n"))


def _blocks(
    nodes: Sequence[Node], lines: Sequence[str], marks: Marks, indent: str, gap: str
) -> Iterator[Run]:
    for index, node in enumerate(nodes):
        if index:
            yield Run(gap + ("" if node.type in ("fence", "table") else indent), marks)
        yield from _block(node, lines, marks, indent)


def _block(node: Node, lines: Sequence[str], marks: Marks, indent: str) -> Iterator[Run]:
    match node.type:
        case "paragraph":
            yield from _inline(node, marks)
        case "heading":
            yield from _inline(node, _with(marks, BOLD))
        case "blockquote":
            yield from _blocks(node.children, lines, _with(marks, QUOTE), indent, "\n\n")
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                start = "" if item is node.children[0] else f"\n{indent}"
                yield Run(start + ("• " if node.type == "bullet_list" else f"{number}. "), marks)
                yield from _blocks(item.children, lines, marks, f"{indent}  ", "\n")
        case "hr":
            yield Run("———", marks)
        case "table":
            code = pre("\n".join(line.strip() for line in lines[slice(*node.map or (0,))]))
            yield Run(code.text, marks + code.marks)
        case _:
            code = pre(node.content.removesuffix("\n"), next(iter(node.info.split()), ""))
            yield Run(code.text, marks + code.marks)


def _inline(parent: Node, marks: Marks) -> Iterator[Run]:
    is_in_link = any(mark.type == "text_link" for mark in marks)
    for node in parent.children:
        match node.type:
            case "inline":
                yield from _inline(node, marks)
            case "strong" | "em" | "s":
                yield from _inline(node, _with(marks, _STYLES[node.type]))
            case "link":
                yield from _link(node, marks)
            case "softbreak" | "hardbreak":
                yield Run("\n", marks)
            case "code_inline" if not is_in_link:  # Only a quotation can hold code.
                yield Run(node.content, (QUOTE, CODE) if QUOTE in marks else (CODE,))
            case _:
                yield Run(node.content, marks)


def _link(node: Node, marks: Marks) -> Iterator[Run]:
    url = str(node.attrs["href"])
    is_web = bool(_WEB_ADDRESS.fullmatch(url))
    inside = (*marks, Mark("text_link", url)) if is_web else marks
    yield from _inline(node, inside)
    if not is_web and not node.markup:  # Otherwise the label is the address.
        yield Run(f" ({_PARSER.normalizeLinkText(url)})", marks)


def _with(marks: Marks, mark: Mark) -> Marks:
    return marks if mark in marks else (*marks, mark)
