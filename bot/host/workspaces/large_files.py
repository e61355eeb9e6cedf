"""Fills in a sandboxed clone's Git LFS files, which the host's own git leaves as pointers."""

import contextlib
import os
from pathlib import Path

from bot.host.network.egress import online
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.system.trees import Tree
from bot.host.workspaces.workspace import Workspace

_STORE = Path(".git/lfs/objects")


def are_used(folder: Path) -> bool:
    """Whether git-lfs has been at work in a clone."""
    return os.path.lexists(folder / ".git/lfs")


def copy(original: Path, fork: Path) -> None:
    """Give a fork the files in a clone's store, since the remote may lack them. Blocks."""
    theirs, ours = Tree(original, _STORE), Tree(fork, _STORE)
    for name in theirs.files():
        with contextlib.suppress(FileNotFoundError):
            theirs.copy(name, ours)


async def pull(workspace: Workspace, site: Site) -> None:
    """Download them, if the clone has any. Raises `Failed`."""
    if site.sandbox and site.sandbox.remote and are_used(site.top):
        await Git(online(site, workspace.session, workspace.spec))("lfs", "pull")
