"""Answers /blame: from the session's checkout, or else from the workspace's base."""

import asyncio
import posixpath
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from bot.base.codec import valid_text
from bot.host.receipts import tracing
from bot.host.remote import targets
from bot.host.repository import surveys
from bot.host.system.git import Git
from bot.host.workspaces.bases import FETCH_DEADLINE
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link.messages import Failed
from bot.link.publishing import GitLogin
from bot.link.receipts import Traced, TraceLine, Untraced
from bot.link.repository import Survey

_NO_FILE = Untraced("no_file")


async def trace(workspace: Workspace, call: TraceLine, checkouts: Checkouts) -> Traced | Untraced:
    if call.has_session and (git := await _git_of_session(workspace)):
        look = partial(tracing.in_checkout, git, line=call.line)
        if (found := await _search(git, "HEAD", workspace, call.file, look)) != _NO_FILE:
            return found
    source, base = await workspace.trusted_source(), workspace.spec.base
    is_stale = await checkouts.fetch(source, base) != "done"
    ground = await surveys.survey(source, base, Survey())
    start = ground.start
    if is_stale and call.login and (tip := await _tip_by_token(source, workspace, call.login)):
        start, is_stale = tip, False
    look = partial(tracing.at_commit, source, start, line=call.line)
    found = replace(await _search(source, start, workspace, call.file, look), is_stale=is_stale)
    name = valid_text(ground.target or base or ground.start[:7])
    return replace(found, base=name) if isinstance(found, Traced) else found


async def _tip_by_token(source: Git, workspace: Workspace, login: GitLogin) -> str | None:
    """Fetch the base of a remote that only its forge's token opens."""
    try:
        async with asyncio.timeout(FETCH_DEADLINE):
            return (await targets.find(source, workspace, None, login)).tip
    except (Failed, TimeoutError):
        return None


async def _git_of_session(workspace: Workspace) -> Git | None:
    """Git at the top of the repository that the session works in, if it has one yet."""
    is_shared = workspace.is_used_in_place()
    if not (is_shared or workspace.is_ready):
        return None
    workspace.require_trusted_repository()
    git = workspace.checkout().git.without_hooks()
    if not (top := await git.ask("rev-parse", "--show-toplevel")):
        return None
    is_below_top = is_shared and not git.site.sandbox
    return Git(scratch(workspace.paths, Path(top))).without_hooks() if is_below_top else git


async def _search(
    git: Git,
    commit: str,
    workspace: Workspace,
    name: str,
    look: Callable[[str], Awaitable[Traced | Untraced]],
) -> Traced | Untraced:
    """Take a name from the workspace's folder, from the repository's top, or as a path's end."""
    for folder in (workspace.folder, workspace.spec.path):
        name = name.removeprefix(f"{folder}/")
    spellings = (posixpath.normpath(it) for it in (workspace.subfolder / name, name))
    for file in dict.fromkeys(spellings):
        if not file.startswith(("/", "../")) and (found := await look(file)) != _NO_FILE:
            return found
    files = await tracing.files_ending_in(git, commit, posixpath.normpath(name))
    if len(files) > 1:
        return Untraced("ambiguous", valid_text("\n".join(files)))
    return await look(files[0]) if files else _NO_FILE
