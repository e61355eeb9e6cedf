"""Whether the host's git can read a workspace and reach its remote, with nobody there to ask."""

import os
from collections.abc import AsyncIterator

from bot.cli.doctor import programs
from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.host.system import git_support
from bot.host.system.git import GIT, without_credentials
from bot.host.system.remotes import Remotes
from bot.link.messages import Failed

_QUIET = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_REMOTE_FIX = (
    "Check the address. The host cannot ask for a password, and has no GIT_* variables: "
    "use a credential helper, or a key that needs no passphrase or is in your ssh agent."
)


async def check(config: Config, name: str) -> AsyncIterator[Finding]:
    workspace = config.workspaces[name]
    title = f"{name}: {workspace.path}"

    if workspace.create and not os.access(workspace.path, os.F_OK):
        yield Finding("ok", f"{title} will be made when it is first needed.")
        return
    if not os.access(f"{workspace.path}/.", os.R_OK | os.W_OK | os.X_OK):
        fix = f"Create it, make it yours, or correct workspaces.{name}.path."
        yield Finding("fail", f"{title} is not a folder that you can write to.", fix)
        return
    try:
        version = await _git(config, name, "version")
    except Failed:
        yield Finding("fail", f"{name}: git is not installed.", "Install git.")
        return
    found = await _git(config, name, "rev-parse", "--git-dir")
    if old := git_support.too_old(version.output):
        text = f"{title}: git {old} is too old for worktrees, clones and /diff."
        fix = f"Install git {git_support.OLDEST} or later."
        yield Finding("warn" if found.status else "fail", text, fix)
    elif remedy := git_support.remedy_for_ownership(found.errors):
        text = f"{title} belongs to another user, so git refuses it for dubious ownership."
        yield Finding("fail", text, f"Give it to the bot's user, or run as that user: {remedy}")
    elif found.status and "not a git repository" not in found.errors:
        yield Finding("fail", f"{title}: {found.errors}", "Run `git status` there, and mend that.")
    elif found.status and workspace.worktrees:
        fix = "Run `git init` there and commit, or turn worktrees off."
        yield Finding("warn", f"{title} is no repository, so it can have no worktrees.", fix)
    elif found.status:
        yield Finding("ok", f"{title} is a plain folder.")
    else:
        yield await _check_remote(config, name, title)


async def remote_url(config: Config, name: str) -> str | None:
    """The address of the remote that sessions push to."""
    try:
        remotes = Remotes.parse((await _git(config, name, *Remotes.SETTINGS)).output)
    except Failed:
        return None
    urls = await _git(config, name, "config", "--get-all", f"remote.{remotes.main}.url")
    return urls.output.partition("\n")[0] or None


async def _check_remote(config: Config, name: str, title: str) -> Finding:
    remotes = Remotes.parse((await _git(config, name, *Remotes.SETTINGS)).output)
    remote, _ = remotes.split(config.workspaces[name].base or "HEAD")
    if remote not in remotes.names:
        return Finding("ok", f"{title} is a repository with no origin.")
    if (reached := await _git(config, name, "ls-remote", remote, "HEAD")).status:
        cause = without_credentials(reached.errors.partition("\n")[0])
        return Finding("fail", f"{title}: git cannot read its {remote}: {cause}", _REMOTE_FIX)
    return Finding("ok", f"{title} is a repository, and git can read its {remote}.")


async def _git(config: Config, name: str, *arguments: str) -> programs.Outcome:
    argv = *GIT, "-C", str(config.workspaces[name].path), *arguments
    return await programs.run(config, argv, env=_QUIET)
