"""Markdown that is costly to split, to mask or to draw."""

from bench.instant import PAGE

UNITS = {
    "ordinary Markdown": PAGE,
    "a list": "- a\n",
    "an empty list": "-\n",
    "short lines": "a\n",
    "paragraphs": "a\n\n",
    "nested lists": "- " * 9 + "a\n",
    "nested quotations": ">" * 19 + "a\nb\n",
    "one table": "|a|b|\n|-|-|\n",
    "tables": "|a|\n|-|\n\n",
    "wide tables": "|a" * 200 + "\n" + "|-" * 200 + "\n" + "<\n" * 300 + "\n",
    "fences": "```\n",
    "fences in a list": "- ```\n",
    "stars": "*a **b ",
    "brackets": "[",
    "images": "![",
    "backticks": "".join("`" * count + "a" for count in range(1, 100)),
    "links": "[a](http://b.c) ",
    "unclosed links": "[a](<b",
    "tags": "<&",
    "one word": "a",
    "Chinese": "**注意：**这是一句话。",
    "control characters": "\x01\x02\x03",
    "near-secrets": "sk-a@://b:",
}


def filled(unit: str, size: int) -> str:
    """Repeat a unit as often as fits in so many bytes."""
    return unit * (size // len(unit.encode()))
