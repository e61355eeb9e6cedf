"""The changes in a workspace that lies below the top of a repository, for a confined session in it.

Its sandbox does not show the repository, and git outside must not read what its agent wrote. So the
folder's committed files go into a sandbox as a pack, and are compared there.
"""

import re
import shlex
from pathlib import Path

from bot.host.system import packs
from bot.host.system.exposure import Exposure
from bot.host.system.git import GIT, Git
from bot.host.workspaces.workspace import Workspace, scratch

_COMPARE = f"""
set -e
export GIT_DIR="$(mktemp -d)" GIT_WORK_TREE=.
git init --quiet --object-format="$1"
git index-pack --stdin >/dev/null
git read-tree "$2"
shift 2
while [ "$1" != -- ]; do printf '%s\\n' "$1"; shift; done >"$GIT_DIR/info/exclude"
shift
git add --intent-to-add -- . >&2
{shlex.join(GIT)} "$@"
"""


async def compare(workspace: Workspace, *diff: str) -> str | None:
    """Run a diff against the last commit. None if no repository above has the folder."""
    folder, state_dir = workspace.shared_folder().resolve(), workspace.paths.state_dir
    if any(Exposure(state_dir, above).mark.exists() for above in folder.parents):
        return None
    outer = Git(scratch(workspace.paths, folder.parent)).without_hooks()
    if not (tree := await outer.ask("rev-parse", "--verify", f"HEAD:./{folder.name}")):
        return None
    facts = await outer("rev-parse", "--show-object-format"), tree, *await _ignored(outer, folder)
    async with packs.packed(outer, [tree], shared=()) as pack:
        argv = "sh", "-c", _COMPARE, "sh", *facts, "--", *diff, tree
        return await workspace.checkout().git.run(*argv, kind="git", what="git diff", feed=pack)


async def _ignored(outer: Git, folder: Path) -> list[str]:
    """What the repository ignores in the folder, as rules that hold without the repository."""
    kinds = "--others", "--ignored", "--exclude-standard", "--directory"
    names = await outer.names("ls-files", *kinds, "--", f":(literal){folder.name}")
    return [re.sub(r"[][*?\\ ]", r"\\\g<0>", name.removeprefix(folder.name)) for name in names]
