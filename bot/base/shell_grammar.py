"""The shell's grammar, from tree-sitter."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}


def parse(script: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_language()).parse(script.encode(errors="replace")).root_node


def text_of(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


@cache
def _language() -> "Language":
    import tree_sitter_bash  # Not every turn needs it, and the host should start quickly.
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
