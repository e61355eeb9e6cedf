"""One conversation on its way into a sandboxed session's home. Nothing goes the other way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from bot.host.drivers.base import Launch, Site
from bot.host.home.places import locate
from bot.host.system.trees import Tree
from bot.link.user_folders import UserFolder

MAX_SIZE = 2**30
"""Bytes of one conversation."""


class NotTransferred(Exception):
    """The conversation cannot go along, so the session goes on from a recap."""


@dataclass(frozen=True, slots=True)
class Transfer:
    """A driver copies the conversation from `source`, so that it goes on in `launch`'s folder."""

    conversation: str
    source: Site
    """Without a sandbox, the conversation is in the user's home."""
    launch: Launch
    is_at_home: bool = False
    """It stays in the same home, and only the folder that it works in has moved."""

    def trees(self, folder: UserFolder, below: str = "") -> tuple[Tree, Tree]:
        """One of the agent's folders in the home that is left, and in the new one. Blocks."""
        env = self.launch.agent.env
        return tree_of(folder, self.source, env, below), tree_of(
            folder, self.launch.site, env, below
        )


def tree_of(folder: UserFolder, site: Site, env: Mapping[str, str], below: str) -> Tree:
    """One of an agent's folders, in the home that it has at a site. Blocks."""
    stored = locate(folder, site, env).stored
    if not site.sandbox:
        return Tree(stored / below)  # The user's own links may be followed.
    if (home := site.sandbox.home) and stored.is_relative_to(home):
        return Tree(home, stored.relative_to(home) / below)
    return Tree(stored) / below


def choose(tree: Tree, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The files of a conversation. Blocks, and raises `NotTransferred`."""
    sizes = {name: size for name, size in tree.files().items() if is_wanted(name)}
    if not sizes:
        raise NotTransferred(f"it is not in {tree.path}")
    if sum(sizes.values()) > MAX_SIZE:
        raise NotTransferred(f"it is over the limit of {MAX_SIZE:,} bytes")
    return sorted(sizes)


def copy(names: list[Path], old: Tree, new: Tree) -> None:
    """Copy files, unless a mount has made the two folders one. Blocks."""
    for name in names if old.path != new.path else ():
        old.copy(name, new)
