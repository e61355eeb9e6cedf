"""Carries out a workspace's `copy` and `setup` in a new checkout, and records what they made."""

import asyncio
import os
import shutil
from pathlib import Path

from bot.host.system.git import Git
from bot.host.system.quotas import Quota, metered
from bot.host.system.site import Site
from bot.host.workspaces import large_files, untracked
from bot.host.workspaces.networking import online
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

MAX_GIVEN = 50_000


def is_needed(workspace: Workspace) -> bool:
    spec = workspace.spec
    return bool(spec.copy or spec.setup) or large_files.are_used(workspace.folder)


async def run(workspace: Workspace, site: Site) -> None:
    """Copy files and run the set-up command."""
    workspace.site_in_checkout()
    await large_files.pull(workspace, site)
    if workspace.spec.copy:
        await asyncio.to_thread(_copy, workspace, site)
    if setup := workspace.spec.setup:
        site = online(site, workspace).under(Quota.of(workspace.session, workspace.spec))
        with metered(site.quota) as meter:
            try:
                await Git(site).run("sh", "-c", setup, kind="setup", what=setup)
            except link.Failed as error:
                failure = meter.explain(error.failure)
                raise link.Failed(failure.kind, failure.subject, failure.output) from error


async def record(workspace: Workspace, *, besides: set[str]) -> None:
    """Record which files `copy` and `setup` have made, so that they count as nobody's work."""
    git, spec = workspace.git, workspace.spec
    kinds = "--others", "--exclude-standard", "--modified", "--cached"
    listed = await git.names("ls-files", "-v", *kinds)
    new = untracked.tagged(listed, "?") - besides
    if spec.start:
        if len(new) > MAX_GIVEN:
            why = f"It left over {MAX_GIVEN:,} new files. Have git ignore them."
            raise link.Failed("setup", spec.setup or "copy", why)
        workspace.mark("given").write_bytes(os.fsencode("".join(f"{name}\0" for name in new)))
    ours = new | untracked.tagged(listed, "Cc") | await untracked.besides(listed, git.folder)
    untracked.forget(git.folder)
    await asyncio.to_thread(untracked.stamp, git.folder, ours - besides)


def files_to_copy(workspace: Workspace, site: Site) -> list[str]:
    """The files of the workspace's folder that `copy` names. Blocks."""
    source, chosen = workspace.shared_folder(), []
    for found in (path for pattern in workspace.spec.copy for path in source.glob(pattern)):
        tree = (
            Path(top, name) for top, _, names in os.walk(found, followlinks=True) for name in names
        )
        for file in filter(Path.is_file, (found, *tree)):
            if not (site.sandbox and site.sandbox.hides(file.resolve(), inside=source)):
                chosen.append(str(file.relative_to(source)))
    return chosen


def _copy(workspace: Workspace, site: Site) -> None:
    source = workspace.shared_folder()
    for name in files_to_copy(workspace, site):
        if (inside := site.relative(name)) is None:
            raise link.Failed("outside_roots", str(site.folder / name))
        target = site.folder / inside
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy2(source / name, target)
