"""What a session has changed: as a patch, or as a pull request."""

import asyncio
import os
import shlex
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.host.remote import publishing
from bot.host.remote.forge import Forge
from bot.host.repository import commits, subfolders
from bot.host.system import git_support, remotes
from bot.host.system.exposure import exposed_folders
from bot.host.system.git import GIT, MAX_OUTPUT, NOT_INSIDE_SUBMODULES, Git
from bot.host.workspaces import submodules, untracked
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.repository import Compare, Propose, Proposed

STAT_AND_PATCH = "--stat", "--stat-count=30", "--patch"
_INDEX = "rev-parse", "--path-format=absolute", "--git-path", "index"
_DIFF = "diff", "--no-ext-diff", "--no-textconv", "--no-color"
_AS_ON_A_FORGE = "--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--inter-hunk-context=0", "-M"

# New files are marked in a copy of the index, so that nobody's staging is touched. It is one
# script because the copy must be made where git runs, which may be a sandbox. There the
# repository may be read-only, though marking a file stores an empty object.
_WITH_NEW_FILES = f"""
set -e
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
export GIT_INDEX_FILE="$scratch/index"
if [ -e "$1" ]; then cp -p "$1" "$GIT_INDEX_FILE"; fi
objects=$(git rev-parse --path-format=absolute --git-path objects)
if [ ! -w "$objects" ]; then
    mkdir -p "$scratch/objects/info"
    printf '%s\\n' "$objects" >"$scratch/objects/info/alternates"
    export GIT_OBJECT_DIRECTORY="$scratch/objects"
fi
shift
{shlex.join(GIT)} add --intent-to-add -- . >&2
{shlex.join(GIT)} "$@"
"""


async def show(workspace: Workspace) -> link.Changes:
    """Show all changes and new files since the base, or in a shared folder the last commit."""
    workspace.require_trusted_repository()
    checkout = workspace.checkout()
    git = checkout.git
    await git_support.require_recent(git)
    index = await git.ask(*_INDEX)
    if not index and workspace.spec.sandbox and not checkout.branch:
        output = await subfolders.compare(workspace, *_DIFF, *STAT_AND_PATCH)
        if output is not None:
            return parse(output)
    if not index or await git.ask("check-ignore", str(git.folder)):
        await git_support.require_owned(git)
        raise link.Failed("not_a_repository", str(git.folder))
    start = await git.ask("merge-base", checkout.base or "HEAD", "HEAD")
    if not workspace.spec.sandbox and _holds_exposed(workspace, git.folder):
        return await _compare(git, index, start, NOT_INSIDE_SUBMODULES)
    parts = [await _compare(git, index, start), *await _in_submodules(git, start)]
    summaries, patches = [part.summary for part in parts], [part.patch for part in parts]
    summary, patch = ("\n".join(filter(None, texts)) for texts in (summaries, patches))
    is_cut = len(patch) > MAX_OUTPUT or any(part.is_cut for part in parts)
    return link.Changes(summary, patch[:MAX_OUTPUT], is_cut)


async def between(source: Git, action: Compare) -> link.Changes:
    span = "--end-of-options", f"{action.since}...{action.commit}", "--"
    return parse(await source(*_DIFF, *_AS_ON_A_FORGE, *STAT_AND_PATCH, *span))


async def _compare(git: Git, index: str, start: str | None, *options: str) -> link.Changes:
    start = start or await git("hash-object", "-t", "tree", "/dev/null")
    diff = *_DIFF, "--relative", start, *STAT_AND_PATCH, *options
    argv = "sh", "-c", _WITH_NEW_FILES, "sh", index, *diff
    return parse(await git.run(*argv, kind="git", what="git diff"))


async def _in_submodules(git: Git, start: str | None) -> list[link.Changes]:
    """The changes inside each submodule, of which git shows only that there are some."""
    parts, began = [], {"": (git, start)}
    async for path, submodule in submodules.filled(git):
        inner, (parent, since) = submodule.git, began[path.removesuffix(submodule.path)]
        commit = since and await parent.ask("rev-parse", f"{since}:{submodule.path}")
        commit = commit and await inner.ask("rev-parse", "--verify", f"{commit}^{{commit}}")
        began[f"{path}/"] = inner, commit
        prefixes = f"--src-prefix=a/{path}/", f"--dst-prefix=b/{path}/"
        part = await _compare(inner, await inner(*_INDEX), commit or "HEAD", *prefixes)
        if part.summary:
            parts.append(structs.replace(part, summary=f"{path}/\n{part.summary}"))
    return parts


def _holds_exposed(workspace: Workspace, folder: Path) -> bool:
    exposed = exposed_folders(workspace.paths.state_dir)
    return any(path.is_relative_to(folder.resolve()) for path in exposed)


def parse(output: str) -> link.Changes:
    summary, _, patch = output.partition("\n\n")
    return link.Changes(summary, patch, is_cut=len(os.fsencode(output)) >= MAX_OUTPUT - 1)


async def open_pull_request(workspace: Workspace, call: link.OpenPullRequest) -> link.Pushed:
    """Push the branch and open a pull request. A repeat finds the one that is open."""
    checkout = workspace.checkout()
    git, branch, base = checkout.git, checkout.branch, checkout.base
    if not (branch and base):
        raise link.Failed("not_a_repository", str(git.folder))
    # What `copy` and `setup` put there is no work of the session's, and may be secret.
    ours = await asyncio.to_thread(untracked.untouched, git.folder)
    if call.commit_message:
        await commits.commit_the_rest(
            git.without_hooks(), call.commit_message, besides=checkout.given, untouched=ours
        )
    is_dirty = await git.is_dirty(besides=checkout.given, untouched=ours)
    ref = await publishing.ref_with_work(git, branch, base) if workspace.spec.sandbox else branch
    if not await git("rev-list", "-1", f"{base}..{ref}", "--"):
        raise link.Failed("uncommitted" if is_dirty else "no_commits")
    if unpushed := await submodules.unpushed(git, ref):
        raise link.Failed("submodule_unpushed", ", ".join(unpushed[: link.MAX_NAMED]))
    outside = replace(await workspace.trusted_source() if git.site.sandbox else git, env=call.env)
    if workspace.spec.sandbox:
        commit = await publishing.push(outside, workspace, ref)
        target = await publishing.target_of(outside, workspace)
        title, body = await publishing.describe(outside, commit, checkout, target)
        texts = [f"--title={call.title or title}", f"--body={body}"]
    else:
        pushing = replace(
            outside, options=remotes.not_as_mirror(remote := await remotes.main_of(git))
        )
        await pushing("push", "--quiet", "--set-upstream", remote, branch)
        target = await publishing.target_of(outside, workspace)
        texts = ["--fill", *([f"--title={call.title}"] if call.title else [])]
    url = await Forge(outside, branch).open(target, *texts)
    return link.Pushed(branch, url, has_uncommitted=is_dirty)


async def propose(source: Git, workspace: Workspace, action: Propose) -> Proposed:
    await publishing.push_commit(source, workspace, action.commit)
    texts = f"--title={action.title}", f"--body={action.body}"
    return Proposed(await Forge(source, workspace.branch).open(action.target, *texts))
