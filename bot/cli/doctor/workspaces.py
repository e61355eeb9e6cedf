"""Whether the host's git can read a workspace and reach its remote, with nobody there to ask."""

import os
from collections.abc import AsyncIterator

from bot.cli.doctor import programs
from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.host.system.git import GIT, without_credentials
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
        remotes = await _git(config, name, "remote")
    except Failed:
        yield Finding("fail", f"{name}: git is not installed.", "Install git.")
        return
    if remotes.status and "not a git repository" not in remotes.errors:
        yield Finding(
            "fail", f"{title}: {remotes.errors}", "Run `git status` there, and mend that."
        )
    elif remotes.status and workspace.worktrees:
        fix = "Run `git init` there and commit, or turn worktrees off."
        yield Finding("warn", f"{title} is no repository, so it can have no worktrees.", fix)
    elif remotes.status:
        yield Finding("ok", f"{title} is a plain folder.")
    else:
        yield await _check_origin(config, name, title, remotes.output.split())


async def _check_origin(config: Config, name: str, title: str, remotes: list[str]) -> Finding:
    if "origin" not in remotes:
        return Finding("ok", f"{title} is a repository with no origin.")
    if (reached := await _git(config, name, "ls-remote", "origin", "HEAD")).status:
        cause = without_credentials(reached.errors.partition("\n")[0])
        return Finding("fail", f"{title}: git cannot read its origin: {cause}", _REMOTE_FIX)
    return Finding("ok", f"{title} is a repository, and git can read its origin.")


async def _git(config: Config, name: str, *arguments: str) -> programs.Outcome:
    argv = *GIT, "-C", str(config.workspaces[name].path), *arguments
    return await programs.run(config, argv, env=_QUIET)
