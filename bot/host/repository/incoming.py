"""Brings what others have pushed to a session's upstream into its checkout, before a turn."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import replace

from bot.host.remote import branches, targets, tracking
from bot.host.repository import commits, conflicts
from bot.host.repository.leftovers import Leftovers
from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.workspaces import large_files, push_log, submodule_update
from bot.host.workspaces.push_log import PushLog
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import MAX_NAMED, Failed
from bot.link.publishing import Incoming

log = logging.getLogger(__name__)

DEADLINE = 10 * 60
SAVED = "Save unfinished work before taking in new commits"

_NO_DOWNLOADS = {"GIT_LFS_SKIP_SMUDGE": "1"}
_MERGED = "Others have pushed to {name}. Their commits are now merged into your branch."
_REBASED = (
    "Someone has force-pushed {name}. Your branch now starts from it, with your unpushed commits "
    "on top. Do not bring back the commits that they dropped."
)
_CONFLICTS = (
    "A {operation} is in progress{files}. Resolve the conflicts so that the work of both sides is "
    "kept, stage the files, and finish with `GIT_EDITOR=true git {operation} --continue`."
)
_LACKING = "Your branch lacks commits that others have pushed to {name}. Merge them. {why}"
_IN_THE_WAY = "They would overwrite files that git does not track: {files}."


async def take_in(workspace: Workspace, site: Site, incoming: Incoming) -> str:
    """Returns what the agent is to be told. No trouble with it costs the turn."""
    upstream, name = branches.upstream_of(workspace), "the remote's branch"
    try:
        async with asyncio.timeout(DEADLINE), push_log.opened(workspace, upstream) as pushes:
            source = await workspace.trusted_source()
            name = await tracking.name_of(source, upstream)
            await _show_target(source, workspace, upstream.target, incoming.target)
            # The turn may have waited, and the host may have seen the branch move meanwhile.
            head = pushes.tip if pushes.tip and incoming.head in pushes.seen else incoming.head
            pushes.tip = head
            pushes.seen.update(await push_log.commits(source, head, incoming.target))
            await tracking.show(source, workspace, upstream, head)
            # A download that failed would leave the merge half done, so those come after it.
            git = await commits.able_to_commit(workspace.git.without_hooks())
            git = replace(git, env={**git.env, **(_NO_DOWNLOADS if site.sandbox else {})})
            news = await _unfinished(git) or await _follow(
                git, workspace, pushes, incoming.target, name
            )
            if news:
                with suppress(Failed):
                    await large_files.pull(workspace, site)
                await submodule_update.run(workspace, site)
            return news
    except (Failed, TimeoutError) as error:
        log.warning("%s did not get the commits of %s: %r", workspace.folder, name, error)
        why = error.failure.output if isinstance(error, Failed) else ""
        return _LACKING.format(name=name, why=why).strip()


async def _show_target(source: Git, workspace: Workspace, branch: str | None, commit: str) -> None:
    remote, base = await targets.base_of(source, workspace)
    await packs.carry(commit, source, git := workspace.git)
    if branch := branch or base:
        name = f"{remote}/{branch}"
        if not await git.holds(f"refs/remotes/{name}", commit):
            await tracking.move(git, name, commit)


async def _follow(git: Git, workspace: Workspace, pushes: PushLog, target: str, name: str) -> str:
    head = pushes.tip or ""
    command: tuple[str, ...]
    unpushed = await push_log.commits(git, "HEAD", head, target)
    if dropped := [commit for commit in unpushed if commit in pushes.seen]:
        done = _REBASED
        command = "rebase", "--autostash", "--rebase-merges", "--onto", head, dropped[0]
    elif {*await push_log.commits(git, head, "HEAD", target)} <= pushes.ours:
        return ""  # At most it lacks commits of its own, which it has amended since.
    else:
        done = _MERGED
        command = "merge", "--ff", "--no-squash", "--commit", "-m", f"Merge {name}", head
    leftovers = await Leftovers.of(workspace.checkout())
    if await leftovers.exist() and (dropped or not await _is_plain_update(git, head)):
        await leftovers.commit(SAVED)  # So that `--abort` can lose none of it.
    if files := await _in_the_way(git, head):
        return _LACKING.format(name=name, why=_IN_THE_WAY.format(files=", ".join(files)))
    try:
        await git(*command)
    except Failed:
        if not (left := await _unfinished(git)):
            raise
        return f"{done.partition('. ')[0].format(name=name)}. {left}"
    return done.format(name=name)


async def _is_plain_update(git: Git, head: str) -> bool:
    """Whether the checkout can move forward to a commit, and keep its uncommitted work as it is."""
    with suppress(Failed):
        await git("update-index", "-q", "--refresh")
        await git("read-tree", "--dry-run", "-m", "-u", "HEAD", head)
        return await git.holds(head, "HEAD")
    return False


async def _in_the_way(git: Git, head: str) -> list[str]:
    """The untracked files that a commit has too. Git would overwrite those that it ignores."""
    added = await git.names("diff", "--name-only", "--no-renames", "--diff-filter=A", "HEAD", head)
    there = await asyncio.to_thread(lambda: [n for n in added if os.path.lexists(git.folder / n)])
    paths = [f":(literal){name}" for name in there[: commits.NAMES_AT_ONCE]]
    return [*(await git.names("ls-files", "--others", "--", *paths) if paths else ())][:MAX_NAMED]


async def _unfinished(git: Git) -> str:
    is_rebasing = await conflicts.is_rebasing(git)
    if not (is_rebasing or await conflicts.is_merging(git)):
        return ""
    names = ", ".join((await conflicts.unmerged(git))[:MAX_NAMED])
    files = f", with conflicts in {names}" if names else ""
    return _CONFLICTS.format(operation="rebase" if is_rebasing else "merge", files=files)
