"""Where a session works: in a workspace's own folder, or in a checkout of its own."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bot.host.system import git_support, nested_repositories
from bot.host.system.exposure import Exposure, exposed_folders, identity
from bot.host.system.git import Git
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.site import Site
from bot.host.system.symlinks import opened_folder, real
from bot.host.toolchains.equipment import equip
from bot.host.workspaces import enclosures
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.repository import branch_of

MAX_NAMED = 10


@dataclass(frozen=True, slots=True)
class Checkout:
    git: Git
    branch: str | None = None
    """Set in a worktree or a clone, like `base`."""
    base: str | None = None
    given: tuple[str, ...] = ()
    """In a flow's checkout: the files that `copy` and `setup` made and git does not ignore."""


@dataclass(frozen=True, slots=True)
class Workspace:
    """A workspace as one session sees it, with the marks that say how far its checkout is."""

    paths: HostPaths
    session: str
    spec: link.WorkspaceSpec

    @property
    def folder(self) -> Path:
        """The folder of the session's own checkout, which need not exist."""
        return self.paths.worktrees / self.session

    @property
    def git(self) -> Git:
        """Git in the session's own checkout, without the home that its agent may be using."""
        return Git(scratch(self.paths, self.folder, self.spec.sandbox))

    @property
    def subfolder(self) -> Path:
        """The workspace's place in its repository, and so in a checkout. Empty at the top."""
        top = enclosures.top_of(self.spec, self.paths.state_dir)
        return real(self.spec.path).relative_to(top) if top else Path()

    @property
    def home(self) -> Path:
        """The folder that a sandboxed session has for a home."""
        return self.paths.homes / self.session

    @property
    def branch(self) -> str:
        return branch_of(self.session)

    @property
    def is_ready(self) -> bool:
        return self.mark("ready").exists() and self.folder.is_dir()

    @property
    def is_cloned(self) -> bool:
        """Whether the session works in a sandbox, and there in a clone of its own."""
        return bool(self.spec.sandbox) and not self.is_used_in_place()

    def mark(self, kind: Literal["ready", "going", "given", "confined", "turns"]) -> Path:
        """A file beside the checkout that records its state.

        `ready` is written last, and holds the name of the base. `going` says that whatever a crash
        has left of the checkout and its branch is to be deleted. `given` lists `Checkout.given`.
        `confined` says that a session has moved into the sandbox, and its checkout is a clone.
        `turns` lists the turns that have worked in it.
        """
        return self.paths.worktrees / f"{self.session}.{kind}"

    def shared_folder(self) -> Path:
        """The workspace's own folder. Raises `Failed`."""
        path = Path(self.spec.path)
        if (there := self.spec.moved_to) and not path.is_dir():
            is_replaced = Path(there).is_dir()
            raise link.Failed("workspace_replaced" if is_replaced else "workspace_missing", there)
        if self.spec.create:
            path.mkdir(parents=True, exist_ok=True)
        if self.spec.root and not path.resolve().is_relative_to(self.spec.root):
            raise link.Failed("outside_roots", self.spec.path)
        if not path.is_dir():
            raise link.Failed("workspace_missing", self.spec.path)
        return path

    def source(self) -> Git:
        """Git at the top of the workspace's repository, outside any sandbox. Raises `Failed`."""
        folder = self.shared_folder()
        git = Git(scratch(self.paths, enclosures.top_of(self.spec, self.paths.state_dir) or folder))
        # Its settings may name a folder of hooks among the files that an agent could write.
        return git.without_hooks() if self._exposure().mark.exists() else git

    async def trusted_source(self) -> Git:
        """The workspace's repository, if it is one that the host's git may trust."""
        git = self.source().without_hooks()
        self._refuse_planted()
        if self._is_tainted() and enclosures.repository_in(git.folder):
            raise link.Failed("untrusted_repository", self.spec.path)
        await git_support.require_recent(git)
        if not (await git.is_repository() and await self._belongs_to(git)):
            await git_support.require_owned(git)
            raise link.Failed("not_a_repository", self.spec.path)
        return git

    async def offers_checkout(self) -> bool:
        """Whether the session can have a checkout of its own, and need not share the folder."""
        self._refuse_planted()
        git, is_below = self.source(), bool(self.subfolder.parts)
        is_trusted = bool(enclosures.repository_in(git.folder)) and not self._is_tainted()
        # Another user's repository is not ours to ask about, if the folder merely lies in it.
        if is_trusted and git.folder.stat().st_uid == self.shared_folder().stat().st_uid:
            await git_support.require(git)
        if not self.spec.sandbox:
            return is_trusted and await git.is_repository() and await self._belongs_to(git)
        converts = is_below and self.spec.moves_from == "worktree" and self._has_checkout
        if converts and not await enclosures.is_fit_for(
            self.spec.sandbox, git, self.shared_folder()
        ):
            raise link.Failed("worktree_unfit", str(git.folder))
        if is_below and not self._has_checkout:
            has_worked_there = self.home.exists() and not is_spare(self.folder)
            return not has_worked_there and await self._belongs_to(git)
        return not (self.is_used_in_place() or await self._awaits_first_commit())

    def is_used_in_place(self) -> bool:
        spec = self.spec
        if not spec.sandbox:
            return not spec.worktrees
        if self._has_checkout:
            return False
        if spec.has_clone is False and not spec.start:
            return True  # Its work is in the folder, even if that can be cloned by now.
        if self.subfolder.parts:
            return not (spec.has_clone or spec.start)
        return self._is_tainted() or not enclosures.repository_in(self.shared_folder())

    def site_in_checkout(self) -> Site:
        """The workspace's folder in the session's own checkout, made if the base lacks it."""
        site = scratch(self.paths, self.folder / self.subfolder, self.spec.sandbox)
        if not site.checkout:
            return site
        try:
            with suppress(FileNotFoundError), opened_folder(site.top, site.subfolder, create=True):
                pass
        except OSError:  # A file or a link has taken its place.
            raise link.Failed("workspace_missing", str(site.folder)) from None
        return site

    def site(self) -> Site:
        """Where the session's commands run, without the home that its agent may be using."""
        checkout = self.checkout()
        return self.site_in_checkout() if checkout.branch else checkout.git.site

    def open_for_agent(self) -> Site:
        """Return where the agent runs, and note a shared folder that a sandboxed one gets."""
        folder = self.shared_folder()
        if not self.is_used_in_place():
            site, remote = self.site_in_checkout(), self.paths.remotes / self.session
            sandbox = site.sandbox and replace(site.sandbox, home=self.home, remote=remote)
        elif sandbox := (site := scratch(self.paths, folder, self.spec.sandbox)).sandbox:
            self._exposure().begin()
            template = nested_repositories.template(self.paths.state_dir)
            sandbox = replace(self._guarded(sandbox), home=self.home, git_template=template)
        return replace(site, records=self.paths.processes / self.session, sandbox=sandbox)

    async def require_trusted_settings(self) -> None:
        """Keep an agent outside the sandbox from loading what one inside may have written."""
        if self.spec.is_private:
            return
        own = self._exposure()
        for folder in exposed_folders(self.paths.state_dir):
            exposure = replace(own, folder=folder)
            found = await asyncio.to_thread(exposure.untrusted_repositories, own.folder)
            names = own.untrusted_settings() if exposure == own else []
            if names := [*names, *(str(path.relative_to(own.folder)) for path in found)]:
                raise link.Failed(
                    "untrusted_settings", ", ".join(names[:MAX_NAMED]), exposure.remedy
                )

    def require_trusted_repository(self) -> None:
        """Keep git outside the sandbox from using a repository that an agent inside made."""
        if self.spec.is_private:
            return
        self._refuse_planted()
        names = {name.partition(" ")[0] for name in self._exposure().untrusted_settings()}
        if {".git", "HEAD"} & names:
            raise link.Failed("untrusted_repository", self.spec.path)

    def checkout(self) -> Checkout:
        spec = self.spec
        if self.is_used_in_place():
            site = scratch(self.paths, self.shared_folder(), spec.sandbox)
            sandbox = site.sandbox and self._guarded(site.sandbox)
            return Checkout(Git(replace(site, sandbox=sandbox)))
        if not self.is_ready:
            raise link.Failed("no_commits")
        base, listed = self.mark("ready").read_text(), self.mark("given")
        given = tuple(os.fsdecode(listed.read_bytes()).split("\0")[:-1]) if listed.exists() else ()
        return Checkout(self.git, self.branch, base, given)

    @property
    def _has_checkout(self) -> bool:
        return self.folder.is_dir() and not is_spare(self.folder)

    async def _belongs_to(self, source: Git) -> bool:
        """Whether the repository is the workspace's, if it lies around the folder."""
        if not (inner := self.subfolder).parts:
            return True
        if self.is_ready:
            return await enclosures.tracks(source, inner, ["HEAD", self.mark("ready").read_text()])
        sandboxes = filter(None, [self.spec.sandbox])
        return await enclosures.offers(source, self.shared_folder(), sandboxes)

    async def _awaits_first_commit(self) -> bool:
        return not self.is_ready and await self.source().ask("rev-list", "-1", "--all") == ""

    def _guarded(self, sandbox: Bubblewrap) -> Bubblewrap:
        """The sandbox for the workspace's own folder, whose trusted settings it can only read."""
        exposure = self._exposure()
        shown = [it for it in exposure.read_only() if not sandbox.hides(it, inside=exposure.folder)]
        mounts = *sandbox.mounts, *map(str, shown)
        return replace(sandbox, mounts=mounts, identities=tuple(map(identity, shown)))

    def _exposure(self) -> Exposure:
        return Exposure(self.paths.state_dir, Path(self.spec.path).resolve())

    def _exposures_around(self) -> list[Exposure]:
        """Those of the folders above the workspace in which confined agents have worked."""
        own = self._exposure()
        around = (replace(own, folder=folder) for folder in own.folder.parents)
        return [exposure for exposure in around if exposure.mark.exists()]

    def _refuse_planted(self) -> None:
        """Refuse a repository that an agent may have written, before it became a workspace."""
        for exposure in self._exposures_around():
            if exposure.distrusts(self._exposure().folder / ".git"):
                raise link.Failed("untrusted_repository", self.spec.path, exposure.remedy)

    def _is_tainted(self) -> bool:
        """Whether a confined agent may have written the workspace's repository."""
        if self.subfolder.parts:
            return False
        # A workspace inside another is hidden from it. A repository that was found may not be.
        is_inside = bool(self.spec.root and self._exposures_around())
        return is_inside or self._exposure().taints_repository()


def scratch(paths: HostPaths, folder: Path, sandbox: link.Sandbox | None = None) -> Site:
    """A site for programs that belong to no session."""
    top = paths.worktrees.parts
    is_below_top = len(folder.parts) > len(top) + 1 and folder.parts[: len(top)] == top
    checkout = Path(*folder.parts[: len(top) + 1]) if is_below_top else None
    return Site(folder, paths.processes / "aside", _sandbox(paths, sandbox), checkout)


def spare_mark(folder: Path) -> Path:
    """The file that says that a folder is a spare."""
    return folder.with_suffix(".spare")


def is_spare(folder: Path) -> bool:
    """Whether a folder is marked as a spare. One that a session has worked in never is."""
    return spare_mark(folder).exists() and not folder.with_suffix(".ready").exists()


def kept_ref(session: str) -> str:
    """The ref in the workspace's repository that keeps what was last collected from a session."""
    return f"refs/crewline/{session}"


def _sandbox(paths: HostPaths, spec: link.Sandbox | None) -> Bubblewrap | None:
    if not spec:
        return None
    hidden, ours = tuple(map(Path, spec.hidden)), (paths.state_dir, paths.socket.parent)
    return Bubblewrap(mounts=spec.mounts, hidden=hidden, ours=ours, equip=equip)
