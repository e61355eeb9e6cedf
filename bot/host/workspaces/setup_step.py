"""Completes a new checkout, above all with `copy` and `setup`, and records what that has made."""

import asyncio
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from bot.host.system.git import Git
from bot.host.system.quotas import Quota, metered
from bot.host.system.site import Site
from bot.host.workspaces import (
    forks,
    large_files,
    submodule_update,
    submodules,
    untracked,
    worktrees,
)
from bot.host.workspaces.networking import online
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

MAX_GIVEN = 50_000
SETUP_DEADLINE = 20 * 60


@dataclass(frozen=True, slots=True)
class Shortfall:
    """What a checkout lacks, though an agent can work in it."""

    unfilled: tuple[str, ...] = ()
    hook_error: str | None = None

    def noted_in(self, made: link.NewCheckout) -> link.NewCheckout:
        return structs.replace(
            made, unfilled=self.unfilled[: link.MAX_NAMED], hook_error=self.hook_error
        )


def is_needed(workspace: Workspace) -> bool:
    spec, folder = workspace.spec, workspace.folder
    is_incomplete = large_files.are_used(folder) or submodules.are_used(folder)
    return bool(spec.copy or spec.setup) or is_incomplete


async def run(workspace: Workspace, site: Site) -> Shortfall:
    return Shortfall(await fill(workspace, site), await equip(workspace, site))


async def run_with_changes(
    workspace: Workspace, site: Site, names: set[str], original: Path, forked: Git | None = None
) -> Shortfall:
    """Copy changed files into a new checkout, and set that up."""
    unfilled = await fill(workspace, site, original=forked)
    # The set-up must see a changed list of packages, and may overwrite other changes.
    if workspace.spec.setup:
        await asyncio.to_thread(forks.copy, names, original, workspace.folder)
    hook_error = await equip(workspace, site)
    await asyncio.to_thread(forks.copy, names, original, workspace.folder)
    await record(workspace, besides=names)
    return Shortfall(unfilled, hook_error)


async def fill(workspace: Workspace, site: Site, *, original: Git | None = None) -> tuple[str, ...]:
    """Get the files that a commit only points to. Returns the submodules that stay empty."""
    workspace.site_in_checkout()
    await large_files.pull(workspace, site)
    return await submodule_update.run(workspace, site, original=original)


async def equip(workspace: Workspace, site: Site) -> str | None:
    """Run git's hook, copy files and run the set-up command. Returns the hook's complaint.

    The set-up may need what the hook makes, or the hook what the set-up installs. So a hook that
    fails runs once more at the end.
    """
    spec = workspace.spec
    hook = None if spec.sandbox else await worktrees.post_checkout_hook(workspace.source())
    hook_error = await worktrees.run_hook(workspace.git, hook) if hook else None
    if spec.copy:
        await asyncio.to_thread(_copy, workspace, site)
    if spec.setup:
        await _run_command(spec.setup, workspace, site)
    if hook and hook_error and (spec.copy or spec.setup):
        hook_error = await worktrees.run_hook(workspace.git, hook)
    return hook_error


async def _run_command(setup: str, workspace: Workspace, site: Site) -> None:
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
    if workspace.spec.is_foreign:  # They are often secrets, which its code could send away.
        return []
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
