"""What the agent and the turn's card are told about a checkout that is new, or has moved on."""

import asyncio
from contextlib import suppress

from msgspec import structs

from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.host.workspaces import bases, setup_step
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

NOTE_DEADLINE = 30.0

_FORKED = (
    "\n\nThis conversation was forked. You now work in {folder}, a copy of the earlier folder with "
    "its changes. Leave the earlier folder alone: another session works there."
)
_REFRESHED = {
    "moved": "\n\nThe checkout has moved to the latest {base}. Files may have changed since.",
    "behind": "\n\nThe checkout has work of its own, and lacks the latest commits of {base}.",
    "failed": "\n\nThe checkout may lack the latest commits of {base}.",
}
_NOT_COPIED = (
    "\n\nThis checkout is of someone else's branch, so it was not given these files of the "
    "workspace's, which may be secret: {patterns}"
)
_UNFILLED = "\n\nThese submodules could not be fetched, so their folders are empty: {paths}"


def tell_agent(turn: Turn, site: Site, news: str) -> None:
    """Add to the prompt. `news` is about commits that others have pushed."""
    if turn.start.is_command:
        return
    if (made := turn.checkout) and turn.prompt:
        if made.refresh:
            turn.prompt += _REFRESHED[made.refresh].format(base=made.base)
        if made.unfilled:
            turn.prompt += _UNFILLED.format(paths=", ".join(made.unfilled))
        if (spec := turn.start.workspace).copy and spec.is_foreign:
            turn.prompt += _NOT_COPIED.format(patterns=", ".join(spec.copy))
    if news and turn.prompt:
        turn.prompt += f"\n\n{news}"
    if turn.is_fork:
        turn.prompt += _FORKED.format(folder=site.folder)


async def note_local_work(workspace: Workspace, turn: Turn) -> None:
    """Tell on the card if the workspace's folder has work that the turn's new checkout lacks.

    In a large repository that takes a while to find out, so the agent need not wait for it.
    """
    spec = workspace.spec
    if not (made := turn.checkout) or made.is_fork or spec.start or spec.is_foreign:
        return
    with suppress(link.Failed, TimeoutError):
        async with asyncio.timeout(NOTE_DEADLINE):
            copied = await asyncio.to_thread(setup_step.files_to_copy, workspace, turn.site)
            copied = [str(workspace.subfolder / name) for name in copied]
            lacks = await bases.lacks_local_work(workspace.source(), made.base, copied=copied)
        turn.checkout, turn.has_news = structs.replace(made, lacks_unpushed=lacks), True
