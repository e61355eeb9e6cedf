"""Which requests Allow this turn may cover."""

import os
from dataclasses import replace
from pathlib import Path

from bot.host.permissions import decisions, shell
from bot.host.permissions.decisions import Request
from bot.host.system.site import Site
from bot.host.system.symlinks import real


def may_cover(request: Request, site: Site) -> bool:
    """Whether a request changes only what the `edits` mode could, as far as it shows. Blocks."""
    if request.kind == "edit":
        return _is_plain_edit(request.subjects, request, site)
    if request.kind != "run":
        return True
    folder = site.folder / request.folder
    try:
        writes = [path for one in request.subjects for path in shell.footprint(one, folder).writes]
    except shell.Uncheckable:
        return False
    lasting = tuple(str(path) for path in writes if not _is_scratch(path, site))
    return not lasting or _is_plain_edit(lasting, request, site)


def _is_plain_edit(paths: tuple[str, ...], request: Request, site: Site) -> bool:
    edit = replace(request, kind="edit", subjects=paths, leaves_sandbox=False)
    return decisions.is_inside(edit, site) and not decisions.is_delicate(edit, site)


def _is_scratch(path: Path, site: Site) -> bool:
    """Whether it is a temporary file or a stream, where commands often send their output."""
    if str(path) in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        return True
    # `tempfile` finds its folder by writing there, which fails on a full disk.
    folders = real(Path("/tmp")), real(Path(os.environ.get("TMPDIR", "/tmp")))
    return site.relative(str(path)) is None and real(path).parent in folders
