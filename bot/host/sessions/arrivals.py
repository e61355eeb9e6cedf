"""Brings a conversation into the sandbox, or to the folder that its workspace has moved to."""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.host.drivers.base import Launch, Site
from bot.host.drivers.declaration import drivers
from bot.host.drivers.transfers import NotTransferred, Transfer
from bot.host.sessions.launching import equipped, transfer
from bot.host.system.trees import Tree
from bot.host.turns.turn import Turn
from bot.host.workspaces import uploads
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link import messages as link

log = logging.getLogger(__name__)

DEADLINE = 120.0

_ARRIVED = Path(".crewline-arrived")
"""In a home that has the conversation which its session began with."""
_COPIED = (
    "\n\nThis session has moved into a sandbox. You now work in {folder}, a clone of {earlier} "
    "with a copy of its uncommitted changes. The earlier folder is out of your reach, so use the "
    "new one for every path."
)
_MOVED = (
    "\n\nThe workspace has moved from {earlier} to {folder}. Use the new folder for every path."
)


async def welcome(turn: Turn, workspace: Workspace, launch: Launch) -> None:
    """Give the agent its conversation, or else a recap, and tell it of a new folder.

    The gateway names `moves_from` only until a confined agent has named a conversation. So an
    agent cannot make up the id of another of the user's conversations, and have that fetched.
    """
    spec = workspace.spec
    if not (spec.sandbox and (spec.moves_from or turn.is_fork)):
        return
    is_copy = spec.moves_from == "folder" and not workspace.is_used_in_place()
    told = _COPIED.format(folder=launch.site.folder, earlier=spec.path) if is_copy else ""
    if is_copy:
        await asyncio.to_thread(_bring_uploads, turn, workspace)
    is_recapped = bool(turn.resume) and not await _bring(turn, workspace, launch)
    _arrive(turn, launch, link.Arrival(workspace.branch if is_copy else "", is_recapped), told)


async def follow_folder(turn: Turn, workspace: Workspace, launch: Launch) -> None:
    """Have the agent find its conversation in a folder that has moved. A checkout has not."""
    if not turn.moved_from:
        return
    arrival, told = structs.replace(turn.arrival or link.Arrival(), folder=workspace.spec.path), ""
    if turn.resume and workspace.is_used_in_place():
        told = _MOVED.format(earlier=turn.moved_from, folder=workspace.spec.path)
        if not (turn.arrival or await _relocate(turn.resume, launch)):
            arrival = structs.replace(arrival, is_recapped=True)
    _arrive(turn, launch, arrival, told)


def _arrive(turn: Turn, launch: Launch, arrival: link.Arrival, told: str) -> None:
    if arrival.is_recapped and turn.resume:
        turn.resume, turn.resume_at, turn.is_fork = None, None, False
        told += turn.start.recap
    if launch.tools and not turn.start.is_command:
        turn.prompt += told
    turn.arrival, turn.has_news = arrival, True


async def _relocate(conversation: str, launch: Launch) -> bool:
    """An agent whose driver cannot copy a conversation is left to find it by its id."""
    try:
        async with asyncio.timeout(DEADLINE):
            if drivers()[launch.agent.driver].transfer:
                await transfer(
                    Transfer(conversation, launch.site, equipped(launch), is_at_home=True)
                )
    except (NotTransferred, OSError, ValueError) as error:
        log.warning("The conversation %s did not follow its folder: %r", conversation, error)
        return False
    return True


def _bring_uploads(turn: Turn, workspace: Workspace) -> None:
    """Copy the files that people have sent. Git ignores them, so the new clone lacks them."""
    for sent_with in turn.start.uploads:
        try:
            uploads.copy_to(workspace.paths, sent_with, turn.site)
        except OSError as error:
            log.warning("The files of turn %s did not go into the sandbox: %r", sent_with, error)


async def _bring(turn: Turn, workspace: Workspace, launch: Launch) -> bool:
    assert turn.resume
    if (home := Tree(workspace.home)).has(_ARRIVED):
        return True
    try:
        workspace.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        async with asyncio.timeout(DEADLINE):
            await transfer(Transfer(turn.resume, _source(turn, workspace), equipped(launch)))
        home.write(_ARRIVED, b"")
    except (NotTransferred, OSError, ValueError) as error:
        log.warning("The conversation %s did not go into the sandbox: %r", turn.resume, error)
        return False
    return True


def _source(turn: Turn, workspace: Workspace) -> Site:
    """Where the conversation has been: in the original's home, or else in the user's."""
    spec = workspace.spec
    original = replace(workspace, session=(turn.is_fork and spec.fork_of) or workspace.session)
    site = scratch(workspace.paths, turn.site.folder, spec.sandbox)
    if spec.moves_from and not Tree(original.home).has(_ARRIVED):
        return replace(site, sandbox=None)
    return replace(site, sandbox=site.sandbox and replace(site.sandbox, home=original.home))
