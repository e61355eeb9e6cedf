"""Has an agent's git name the running turn in each commit, and its asker as the author.

An agent outlives its turns, so its environment only points at a folder of the session's, which
each turn rewrites. The settings there replace the hooks of the session's repositories with
`hook.sh`. Nothing is written to a repository, so no other git on the machine is affected.
"""

import asyncio
import logging
import os
import re
import shlex
import shutil
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from bot.base.tasks import both
from bot.host.receipts import ledger
from bot.host.system.git import Git
from bot.host.system.git_config import quoted, section
from bot.host.system.git_overlay import GitOverlay
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.environment import pick
from bot.link.paths import HostPaths
from bot.link.receipts import trailers_for

log = logging.getLogger(__name__)

STAND_IN = {"name": "Crewline", "email": "crewline@localhost"}
"""Who commits where git knows nobody."""

_HOOKS = (
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-push", "pre-auto-gc"),
)
_FREQUENT_HOOKS = "reference-transaction", "post-index-change"
"""Git runs these for every ref and every look at the index, so they are passed on only if used."""
_PLACES = "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-path", "hooks"
_ABOUT_IDENTITY = "GIT_COMMITTER_*", "GIT_CONFIG_*", "EMAIL", "HOME", "XDG_CONFIG_HOME"
_SCRIPTS = {name: (files(__package__) / f"{name}.sh").read_text() for name in ("hook", "git")}


class Stamping:
    def __init__(self) -> None:
        self._installed: dict[str, tuple[Path, bool, link.AgentSpec]] = {}
        """What each session's folder was written for."""

    async def apply(self, start: link.Start, workspace: Workspace, site: Site) -> Site:
        """Return the site at which this turn's commits are stamped. It never fails the turn."""
        if start.permissions == "read":
            return site
        overlay = GitOverlay(workspace.paths.overlays / start.session)
        wanted = site.top, bool(site.sandbox), start.agent
        try:
            if self._installed.get(start.session) != wanted or not overlay.folder.exists():
                await _install(overlay, workspace, site, start.agent)
                self._installed[start.session] = wanted
            _name_turn(overlay, start)
            if start.turn and not workspace.is_used_in_place():
                ledger.add(site.top, start)
        except (OSError, link.Failed) as error:
            log.warning("The commits of turn %s will not name it: %r", start.turn, error)
            self.forget(workspace.paths, start.session)  # They must not name the turn before.
            return site
        return replace(site, git_overlay=overlay)

    def forget(self, paths: HostPaths, session: str) -> None:
        self._installed.pop(session, None)
        shutil.rmtree(paths.overlays / session, ignore_errors=True)


async def _install(
    overlay: GitOverlay, workspace: Workspace, site: Site, agent: link.AgentSpec
) -> None:
    # A checkout has its source's identity, and asking the source takes no sandbox.
    git = (
        workspace.checkout().git if site.sandbox and not workspace.is_cloned else workspace.source()
    )
    git = Git(git.site, pick(agent.env, _ABOUT_IDENTITY))
    places, identity = await both(git.ask(*_PLACES), git.ask("var", "GIT_COMMITTER_IDENT"))
    repository, _, hooks = (places or "").partition("\n")
    # The repositories that a project's tests make elsewhere are left alone.
    patterns = [f"{_literal(real(site.top))}/"]
    if repository and not workspace.is_cloned:
        patterns += _literal(repository), f"{_literal(repository)}/"
    conditions = (quoted(f"gitdir:{pattern}") for pattern in patterns)
    settings = "" if identity else section("user", **STAND_IN)
    author = {key: agent.env.get(f"GIT_AUTHOR_{key.upper()}") for key in STAND_IN}
    settings += section("author", **{key: value for key, value in author.items() if value})
    settings += "".join(section(f"includeIf {it}", path="turn") for it in conditions)
    await asyncio.to_thread(_write, overlay, settings, Path(hooks) if hooks else None, agent)


def _write(overlay: GitOverlay, settings: str, theirs: Path | None, agent: link.AgentSpec) -> None:
    """The folder itself stays, since a running sandbox shows it."""
    overlay.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _put(overlay.settings, settings)
    _put(script := overlay.folder / "hook", _script("hook", overlay), mode=0o700)
    (hooks := overlay.folder / "hooks").mkdir(exist_ok=True)
    used = (name for name in _FREQUENT_HOOKS if theirs and os.path.exists(theirs / name))  # noqa: PTH110
    for name in {*_HOOKS, *used} - {hook.name for hook in hooks.iterdir()}:
        (hooks / name).symlink_to(script)
    if shutil.which("git", path=agent.env.get("PATH")):
        overlay.programs.mkdir(exist_ok=True)
        _put(overlay.programs / "git", _script("git", overlay), mode=0o700)


def _name_turn(overlay: GitOverlay, start: link.Start) -> None:
    settings = section("core", hooksPath=str(overlay.folder / "hooks"))
    if author := start.author:
        settings += section("author", name=author.name, email=author.email)
    trailers = trailers_for(start.turn, start.agent.name) if start.turn else []
    _put(overlay.folder / "turn", settings)
    _put(overlay.folder / "trailers", "\n".join(trailers))


def _script(name: str, overlay: GitOverlay) -> str:
    definitions = (
        f"folder={shlex.quote(str(overlay.folder))}",
        f"step_in() {{ {overlay.addition}; }}",
        f"step_aside() {{ {overlay.removal}; }}",
    )
    return "\n".join(("#!/bin/sh", *definitions, _SCRIPTS[name]))


def _put(file: Path, text: str, *, mode: int = 0o600) -> None:
    """Replace a file in one step, as a command in the background may be reading it."""
    (draft := file.with_suffix(".new")).write_bytes(os.fsencode(text))
    draft.chmod(mode)
    draft.replace(file)


def _literal(path: Path | str) -> str:
    return re.sub(r"[\\*?\[]", r"\\\g<0>", str(path))
