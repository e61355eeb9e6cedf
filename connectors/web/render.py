"""Markdown as HTML that loads nothing, runs nothing and links only to the web and to mail."""

import html

from connectors.errors import Refused
from connectors.markdown import markdown_parser
from connectors.web.records import ID


def link_to(chat: str) -> str:
    """A link to a conversation. It is relative, so it survives a new port or a tunnel."""
    return f"#chat={chat}"


def to_html(markdown: str) -> str:
    reader = markdown_parser(own_links=link_to(ID))
    reader.options["breaks"] = True
    try:
        tokens = reader.parse(markdown)
    except Refused:
        return plain_html(markdown)
    for token in tokens:
        # The page's Content-Security-Policy forbids the style attribute that aligns a cell.
        if style := token.attrs.pop("style", None):
            token.attrSet("class", str(style).removeprefix("text-align:"))
        for link in token.children or ():
            if link.type == "link_open" and not str(link.attrs["href"]).startswith("#"):
                link.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(reader.renderer.render(tokens, reader.options, {}))


def plain_html(text: str) -> str:
    return f'<p class="plain">{html.escape(text)}</p>'
