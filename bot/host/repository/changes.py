"""What a session has changed, as a patch."""

import os
import shlex
from pathlib import Path

from msgspec import structs

from bot.host.repository import subfolders
from bot.host.system import git_support
from bot.host.system.exposure import exposed_folders
from bot.host.system.git import GIT, MAX_OUTPUT, NOT_INSIDE_SUBMODULES, Git
from bot.host.workspaces import submodules
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.repository import Compare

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
