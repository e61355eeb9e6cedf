"""The repository around a workspace that lies below its top, as a package of a monorepo does."""

from collections.abc import Iterable
from pathlib import Path

from bot.host.system import mounts
from bot.host.system.exposure import Exposure
from bot.host.system.git import Git
from bot.host.system.symlinks import is_within, real
from bot.link import messages as link

_PLACEHOLDERS = {".gitignore", ".gitkeep", ".keep"}


def repository_in(folder: Path) -> Path | None:
    """The folder's `.git`, or the folder itself if it is a bare repository."""
    if (folder / ".git").exists():
        return folder / ".git"
    return folder if all((folder / name).exists() for name in ("HEAD", "objects", "refs")) else None


def top_of(spec: link.WorkspaceSpec, state_dir: Path) -> Path | None:
    """The real top of the repository, unless the workspace has its own or none is to be used.

    One that holds the home is for dotfiles, and one in reach of confined agents may be theirs.
    """
    folder = real(spec.path)
    if repository_in(folder) and not Exposure(state_dir, folder).taints_repository():
        return None
    top = next((above for above in folder.parents if (above / ".git").exists()), None)
    if not top or real(Path.home()).is_relative_to(top) or not top.is_relative_to(spec.root or "/"):
        return None
    is_exposed = any(Exposure(state_dir, above).mark.exists() for above in folder.parents)
    return None if is_exposed else top


async def offers(source: Git, folder: Path, sandboxes: Iterable[link.Sandbox]) -> bool:
    """Whether a new session in this folder, with any of these sandboxes, may have a checkout."""
    is_fit = all([await is_fit_for(sandbox, source, folder) for sandbox in sandboxes])
    return is_fit and await tracks(source, real(folder).relative_to(source.folder), ["HEAD"])


async def tracks(source: Git, subfolder: Path, commits: Iterable[str]) -> bool:
    """Whether a folder is part of a repository, and does not merely lie in it."""
    if await source.ask("check-ignore", "--no-index", "--", f"./{subfolder}"):
        return False
    for commit in commits:
        listed = await source.ask("ls-tree", "-z", "--name-only", f"{commit}:{subfolder}") or ""
        if {*listed.split("\0")[:-1]} - _PLACEHOLDERS:
            return True
    return False


async def is_fit_for(sandbox: link.Sandbox, source: Git, folder: Path) -> bool:
    """Whether the sandbox cannot write the repository, and a clone has none of the bot's files."""
    top = source.folder
    if is_within(top / ".git", mounts.writable(folder, sandbox.mounts)):
        return False
    files = (real(path) for path in map(Path, sandbox.hidden) if path.is_file())
    ours = [f":(literal){file.relative_to(top)}" for file in files if top in file.parents]
    return not (ours and await source("rev-list", "-1", "--all", "--", *ours))
