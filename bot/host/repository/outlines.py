"""Describes what a pull request would hold: its commits, its changes, and the template for it."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress

from bot.host.remote import descriptions, targets
from bot.host.remote.targets import Target
from bot.host.repository import handover
from bot.host.repository.leftovers import Leftovers
from bot.host.system.git import Git
from bot.host.workspaces import bases
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.publishing import GitLogin, Outline, Outlined
from bot.link.repository import MAX_FILES, MAX_PATCH

MAX_TEMPLATE = 20_000

_DIFF = "diff", "--no-ext-diff", "--no-textconv", "--no-color"
_FOLDERS = r"\.forgejo/", r"\.gitea/", r"\.github/", "", "docs/"
_TEMPLATES = (
    *(rf"{folder}pull_request_template(\.md|\.txt)?" for folder in _FOLDERS),
    r"\.gitlab/merge_request_templates/default\.md",
    *(rf"{folder}pull_request_template/default\.md" for folder in _FOLDERS),
    *(rf"{folder}pull_request_template/[^/]+\.md" for folder in _FOLDERS),
    r"\.gitlab/merge_request_templates/[^/]+\.md",
)
"""Where the forges look, the best place first."""


async def outline(
    source: Git, workspace: Workspace, action: Outline, login: GitLogin | None
) -> Outlined:
    target = await _target(source, workspace, login)
    since = target.tip or await _base(source, workspace)
    commit = action.commit or (await handover.take(source, workspace)).commit
    git, changed, has_uncommitted = source, commit, False
    if not action.commit:
        leftovers = await Leftovers.of(workspace.checkout())
        tree = await leftovers.tree()
        if has_uncommitted := tree != await leftovers.git("rev-parse", "HEAD^{tree}"):
            git, changed = leftovers.git, tree
    if not (has_uncommitted or await source("rev-list", "-1", commit, "--not", since, "--")):
        raise Failed("no_commits")
    span = await source.ask("merge-base", since, commit) or since, changed, "--"
    return Outlined(
        target.branch,
        await descriptions.messages(source, commit, since),
        (await git.names(*_DIFF, "--name-only", *span))[:MAX_FILES],
        await git(*_DIFF, "--stat=64", f"--stat-count={MAX_FILES}", *span),
        (await git(*_DIFF, *span))[:MAX_PATCH],
        await _template(source, since),
        has_uncommitted,
    )


def template_among(names: Iterable[str]) -> str | None:
    ordered = sorted(names)
    found = (name for place in _TEMPLATES for name in ordered if re.fullmatch(place, name, re.I))
    return next(found, None)


async def _target(source: Git, workspace: Workspace, login: GitLogin | None) -> Target:
    chosen = upstream.target if (upstream := workspace.spec.upstream) else None
    with suppress(Failed, TimeoutError):  # The base will do while the remote is out of reach.
        async with asyncio.timeout(bases.FETCH_DEADLINE):
            return await targets.find(source, workspace, chosen, login)
    return Target(chosen or (await targets.base_of(source, workspace))[1], None)


async def _base(source: Git, workspace: Workspace) -> str:
    if workspace.is_ready:
        return await bases.known(source, workspace.mark("ready").read_text())
    return await bases.find(source, workspace.spec.base)


async def _template(source: Git, commit: str) -> str:
    places = re.compile(r"\.(forgejo|gitea|github|gitlab)|docs|pull_request_template.*", re.I)
    tops = [*filter(places.fullmatch, await source.names("ls-tree", "--name-only", commit))]
    rows = await source.names("ls-tree", "-r", commit, "--", *tops) if tops else ()
    # A link's content is only the name of another file.
    files = [row.partition("\t")[2] for row in rows if row.startswith("100")]
    if not (name := template_among(files)):
        return ""
    text = await source("cat-file", "blob", f"{commit}:{name}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")[:MAX_TEMPLATE]
