"""Merges two commits without a checkout, and runs nothing that either of them brings."""

import os

from bot.host.remote import views
from bot.host.system.git import Git


async def tree_of(source: Git, ours: str, theirs: str, *, base: str | None) -> str | None:
    """The merged tree, or None if they conflict. Without a `base`, git finds one."""
    bases = (
        [base] if base else (await source.ask("merge-base", "--all", ours, theirs) or "").split()
    )
    if not bases:
        return None
    for commit in (ours, theirs):  # A partial clone fetches the files that it lacks for this.
        await source.ask("diff", "--shortstat", "--no-ext-diff", "--no-textconv", bases[0], commit)
    async with views.of(source, {"core.attributesFile": os.devnull}) as view:
        await view("read-tree", ours)
        # `git merge-tree` would need git 2.38, and 2.40 to be given a base.
        if await view.ask("merge-recursive", *bases, "--", ours, theirs) is None:
            return None
        return await view("write-tree")
