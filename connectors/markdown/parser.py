"""Puts the parsers together."""

from markdown_it import MarkdownIt

from connectors.markdown import bounds, emphasis, links, verbatim


def strict() -> MarkdownIt:
    """Return a parser that reads a text by the letter, as a platform's own parser does."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.use(bounds.plugin)


def lenient(own_links: str = "") -> MarkdownIt:
    """Return a parser that reads a text as an agent means it."""
    return strict().use(verbatim.plugin).use(emphasis.plugin).use(links.plugin, own_links)
