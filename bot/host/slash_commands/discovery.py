"""Finds a repository's commands, in a folder or in the commit that a checkout would start from."""

import asyncio
import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from bot.host.slash_commands.templates import MAX_BYTES, Template, parse
from bot.host.system.git import GIT, Git
from bot.host.system.site import Site
from bot.host.workspaces import bases
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link.command_folders import CommandFolder

MAX_FILES = 200
"""In each of an agent's folders of commands."""


def sites_of(workspace: Workspace) -> list[Site]:
    """The session's checkout, and then the workspace's folder, which may have uncommitted ones."""
    folders = [workspace.site_in_checkout().folder] if workspace.is_ready else []
    folders.append(workspace.shared_folder())
    return [scratch(workspace.paths, folder, workspace.spec.sandbox) for folder in folders]


def in_folder(site: Site, folders: Iterable[CommandFolder]) -> list[Template]:
    """Read the commands under a folder. No link leads out of it. Blocks."""
    found = (template for folder in folders for template in _read(site, folder))
    return [template for template in found if template]


async def in_base(
    git: Git, base: str | None, folders: Iterable[CommandFolder], subfolder: Path
) -> list[Template]:
    commit, found = await bases.find(git, base), []
    for folder in folders:
        place = f"{commit}:{subfolder / folder.path}"
        [(tree, kind, _)] = await _objects(git, [place])
        listed = await git.names("ls-tree", "-r", "--name-only", tree) if kind == "tree" else ()
        names = [*islice(filter(None, (_file_for(folder, name) for name in listed)), MAX_FILES)]
        objects = await _objects(git, [f"{place}/{name}" for name in names])
        for name, (_, kind, content) in zip(names, objects, strict=False):
            if kind == "blob" and len(content) <= MAX_BYTES:
                found.append(parse(folder, name, content))
    return [template for template in found if template]


def _read(site: Site, folder: CommandFolder) -> Iterator[Template | None]:
    if (inside := site.relative(str(folder.path))) is None:
        return
    top = site.folder / inside
    patterns = ["*/" * depth + "SKILL.md" for depth in range(1, folder.depth + 1)]
    patterns = patterns if folder.holds_skills else [f"**/*{folder.suffix}"]
    files = chain.from_iterable(map(top.glob, patterns))
    for file in sorted(islice(files, MAX_FILES)):
        # A link must not make a command out of a file such as `.env`.
        if (target := site.relative(str(file))) and target.suffix == folder.suffix:
            with contextlib.suppress(OSError):
                content = site.read(str(target), limit=MAX_BYTES)
                yield parse(folder, str(file.relative_to(top)), content)


def _file_for(folder: CommandFolder, name: str) -> str | None:
    """The command's file that an entry of git's listing stands for. A link may be a skill's."""
    if not name.isprintable():
        return None
    if not folder.holds_skills:
        return name if name.endswith(folder.suffix) else None
    if "/" not in name:
        return f"{name}/SKILL.md"
    return name if name.endswith("/SKILL.md") and name.count("/") <= folder.depth else None


async def _objects(git: Git, names: Sequence[str]) -> list[tuple[str, str, bytes]]:
    """The id, kind and content of each object, as it is stored: no filter of git's runs."""
    if not names:
        return []
    feed = asyncio.StreamReader()
    feed.feed_data(os.fsencode("".join(f"{name}\n" for name in names)))
    feed.feed_eof()
    arguments = "cat-file", "--batch", "--follow-symlinks"
    output = os.fsencode(
        await git.run(*GIT, *arguments, kind="git", what="git cat-file", feed=feed)
    )
    found, at = [], 0
    while at < len(output):
        end = output.find(b"\n", at) % (len(output) + 1)
        *words, size = os.fsdecode(output[at:end]).split(" ")
        length = int(size) if size.isdigit() else -1  # Nothing follows "NAME missing".
        found.append(
            (words[0], words[-1] if length >= 0 else "", output[end + 1 : end + 1 + length])
        )
        at = end + length + 2
    return found
