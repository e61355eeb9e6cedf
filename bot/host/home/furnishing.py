"""Gives a sandbox the user's folders that a program needs. Everything here blocks."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bot.host.home.places import locate
from bot.host.home.screening import screened
from bot.host.system.site import Site
from bot.host.system.symlinks import real, trail
from bot.link.user_folders import UserFolder

MAX_DEPTH = 3
"""How far below a shown folder its links are still followed."""
MAX_LINKS = 500

_NOT_SEARCHED = ".git", "node_modules"


def furnish(
    site: Site,
    folders: Iterable[UserFolder],
    env: Mapping[str, str],
    files: Mapping[Path, str | None] | None = None,
) -> Site:
    """The site, with these folders and files added to what its sandbox has.

    No secret is left in what it shows by now, so call this last.
    Each file is written anew whenever a program starts there, or is removed if it has no text.
    """
    if not (sandbox := site.sandbox):
        return site
    had = sandbox.furniture
    own, shown, links = [*had.own], [*had.shown], {**had.links}
    for folder in folders:
        place = locate(folder, site, env)
        own.append(place.inside)
        patterns = *folder.shown, *folder.extensions
        for path in (path for pattern in patterns for path in place.source.glob(pattern)):
            if not trail(path, distrusted=place.distrusted):
                continue
            shown += with_links(path)
            if real(place.inside) != real(place.source):
                links[real(place.inside) / path.relative_to(place.source)] = path
    written = {real(path.parent) / path.name: text for path, text in (files or {}).items()}
    furniture = replace(had, own=own, shown=shown, links=links, files={**had.files, **written})
    return replace(site, sandbox=replace(sandbox, furniture=screened(site, furniture)))


def with_links(path: Path) -> list[Path]:
    """A file or a folder, and the links below it, whose targets must be shown too."""
    return [path, *itertools.islice(_below(path, MAX_DEPTH), MAX_LINKS)]


def shared(site: Site, *, is_first: bool) -> Site:
    """The site for one of several programs that run in its home at once.

    The first gets every mount, and can then no longer put a link in the way of the later ones'.
    """
    if not (sandbox := site.sandbox):
        return site
    furniture = replace(sandbox.furniture, is_pinned=is_first, is_in_use=not is_first)
    return replace(site, sandbox=replace(sandbox, furniture=furniture))


def _below(folder: Path, depth: int) -> Iterator[Path]:
    try:
        entries = list(os.scandir(folder)) if depth else []
    except OSError:
        return
    for entry in entries:
        if entry.is_symlink() and entry.name != ".git":
            yield Path(entry)
        if entry.name not in _NOT_SEARCHED and os.path.isdir(entry):  # noqa: PTH112 (never raises)
            yield from _below(Path(entry), depth - 1)
