"""Carries out a workflow's actions, in the folder where the session's turns work."""

import asyncio

from msgspec.structs import replace

from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.host.actions import source_of, with_remote
from bot.host.network.refusals import REFUSALS
from bot.host.permissions.decisions import Request
from bot.host.permissions.denials import find_denial
from bot.host.permissions.read_scope import ReadScope
from bot.host.repository import checks, side_work, snapshots
from bot.host.repository.runs import RunRecord
from bot.host.sessions.preparation import Preparation
from bot.host.workspaces.workspace import Workspace
from bot.link import repository as repo
from bot.link.messages import Failed


class FolderActions:
    def __init__(self, preparation: Preparation) -> None:
        self._preparation = preparation

    async def perform(
        self, workspace: Workspace, action: repo.InFolder, forge_env: dict[str, str], request: str
    ) -> repo.Answer:
        """Call it `without` the session."""
        workspace.require_trusted_repository()
        if not workspace.is_used_in_place():
            site = await self._preparation.site_for_setup(workspace)
            await self._preparation.checkouts.make(workspace, site)
        match action:
            case repo.Run():
                record = RunRecord(workspace.paths.runs / workspace.session, request)
                earlier = await asyncio.to_thread(record.recall)
                return earlier or await self._run(workspace, action, forge_env, record)
            case repo.Capture():
                return await _capture(workspace)
            case repo.Reopen():
                git = workspace.checkout().git.without_hooks()
                await git("reset", "--quiet", "--mixed", f"{workspace.spec.start}^", "--")
                return repo.Captured(workspace.spec.start)
            case repo.TakeIn():
                async with source_of(workspace) as source:
                    return await side_work.take_in(source, with_remote(workspace), action)

    async def _run(
        self, workspace: Workspace, run: repo.Run, forge_env: dict[str, str], record: RunRecord
    ) -> repo.Checked:
        site = await self._preparation.site_for_command(workspace, run.deny, forge_env)
        asked = Request(kind="run", subjects=(run.spelled_out,), title="", body="", language="bash")
        if reason := await asyncio.to_thread(find_denial, asked, ReadScope(site, run.deny)):
            raise Failed("command_denied", output=reason)
        await asyncio.to_thread(record.note, None)
        with REFUSALS.noting(workspace.session) as refused:
            ended = await checks.run(
                site, repo.Check(run.script, run.seconds), run.secrets | run.env
            )
        ended = replace(ended, refused=tuple(it.destination for it in refused))
        ended = Mask(secrets_among(run.secrets), knows_forms=False).record(ended)
        await asyncio.to_thread(record.note, ended)
        return ended


async def _capture(workspace: Workspace) -> repo.Captured:
    try:
        async with source_of(workspace) as source:
            if workspace.is_used_in_place() and not await source.ask("rev-parse", "HEAD^{commit}"):
                return repo.Captured(None)
            # A turn of which nothing is known may have changed any file.
            return repo.Captured((await snapshots.take(workspace, turns=[None])).commit)
    except Failed as error:
        if error.failure.kind != "not_a_repository":
            raise
        return repo.Captured(None)
