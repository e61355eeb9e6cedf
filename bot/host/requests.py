"""Answers the gateway's requests, running each id once however often it is sent."""

import asyncio
import logging
import math
from collections import deque
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from bot.host.actions import Actions
from bot.host.checkpoints.service import Checkpoints
from bot.host.drivers.declaration import drivers
from bot.host.folder_actions import FolderActions
from bot.host.receipts import tracing
from bot.host.repository import blame, changes, pull_requests
from bot.host.sessions import asides, command_listing, launching, tickets
from bot.host.sessions.preparation import Preparation
from bot.host.sessions.runners import Runners
from bot.host.system.resource_usage import measure
from bot.host.system.sandbox_support import Support
from bot.host.workspaces import moves, retention, uploads
from bot.host.workspaces.discovery import find_repositories
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link import publishing, receipts
from bot.link import repository as repo

log = logging.getLogger(__name__)

REMEMBERED = 64
DEADLINE = 120.0
REMOVAL_DEADLINE = 3600.0
"""Seconds for removing a checkout or reverting a turn, which may move a great many files."""

_AboutSession = (
    link.ShowChanges
    | link.ListChanges
    | link.Revert
    | link.OpenPullRequest
    | link.RemoveWorktree
    | link.FindCommands
    | link.HandOver
    | link.OnRepository
    | receipts.TraceLine
    | receipts.TraceSquash
)


class Requests:
    def __init__(
        self, preparation: Preparation, checkpoints: Checkpoints, runners: Runners
    ) -> None:
        self._paths = preparation.paths
        self._checkouts = preparation.checkouts
        self._relocations = preparation.relocations
        self._custodian = preparation.custodian
        self._jobs = preparation.jobs
        self._skills = preparation.skills
        self._checkpoints = checkpoints
        self._runners = runners
        self._sandbox_support = Support()
        self._answers: dict[str, asyncio.Task[link.Response]] = {}
        self._actions = Actions(preparation, checkpoints, runners)
        self._in_folder = FolderActions(preparation)
        self._abandoned: deque[str] = deque(maxlen=REMEMBERED)
        self._uploading = asyncio.Lock()
        """Keeps uploads in order, so that no piece is written after its turn's files are gone."""

    @property
    def is_busy(self) -> bool:
        return not all(answer.done() for answer in self._answers.values())

    async def answer(self, request: link.Request) -> link.Response:
        if request.id not in self._answers:
            done = [known for known, answer in self._answers.items() if answer.done()]
            for old in done[:-REMEMBERED]:
                del self._answers[old]
            self._answers[request.id] = asyncio.create_task(self._respond(request))
        answer = self._answers[request.id]
        await asyncio.wait([answer])
        if answer.cancelled() and request.id in self._abandoned:
            return link.Response(id=request.id, failure=link.Failure(kind="internal"))
        return answer.result()

    async def cancel(self) -> None:
        """Cancel every running request. The gateway asks the next host again."""
        for answer in self._answers.values():
            answer.cancel()
        await asyncio.gather(*self._answers.values(), return_exceptions=True)

    async def _respond(self, request: link.Request) -> link.Response:
        has_own_limits = isinstance(request.call, link.OnRepository)
        is_long = isinstance(request.call, link.RemoveWorktree | link.Revert)
        deadline = REMOVAL_DEADLINE if is_long else DEADLINE
        try:
            async with asyncio.timeout(None if has_own_limits else deadline):
                return link.Response(id=request.id, value=await self._perform(request))
        except link.Failed as error:
            return link.Response(id=request.id, failure=error.failure)
        except Exception as error:
            log.exception("A request broke")
            failure = link.Failure(kind="internal", output=repr(error))
            return link.Response(id=request.id, failure=failure)

    async def _perform(self, request: link.Request) -> Any:  # noqa: C901 (a case for each call)
        match call := request.call:
            case link.PutFile():
                async with self._uploading:
                    return await asyncio.to_thread(uploads.receive, self._paths.incoming, call)
            case link.DropFiles():
                async with self._uploading:
                    return await asyncio.to_thread(uploads.drop, self._paths.incoming, call.turn)
            case link.FindRepositories():
                return await asyncio.to_thread(find_repositories, call)
            case link.InspectWorkspace():
                if call.workspace.sandbox:
                    await self._sandbox_support.require()
                workspace = Workspace(self._paths, call.session, call.workspace)
                return await (await self._relocations.follow(workspace)).offers_checkout()
            case link.ListChanges():
                return await self._checkpoints.summary(await self._workspace(call), call.turn)
            case link.Revert():
                await self._runners.end_background(call.session, call.turn)
                return await self._checkpoints.revert(await self._workspace(call), call)
            case link.ShowChanges(turn=str(turn)):
                workspace, options = await self._workspace(call), changes.STAT_AND_PATCH
                return changes.parse(await self._checkpoints.diff(workspace, turn, *options))
            case link.ShowChanges():
                return await changes.show(await self._workspace(call))
            case link.OpenPullRequest():
                return await pull_requests.open_with_gh(await self._workspace(call), call)
            case link.RemoveWorktree():
                async with self._runners.without(call.session):
                    await self._jobs.end("stopped", lambda job: job.session == call.session)
                    await tickets.revoke(self._paths, call.session)
                    workspace, discards = await self._workspace(call), call.discards
                    return await self._checkouts.remove(workspace, request.id, discards=discards)
            case link.RemoveHome():
                async with self._runners.without(call.session):
                    await tickets.revoke(self._paths, call.session)
                    return await asyncio.to_thread(retention.remove_home, self._paths, call.session)
            case link.HandOver():
                async with self._runners.without(call.session):
                    return await self._hand_over(call)
            case link.FindConversations():
                find = drivers()[call.agent.driver].conversations
                return await asyncio.to_thread(find, Path.home(), call.agent.env) if find else []
            case link.Weigh():
                return await asyncio.to_thread(measure, self._paths.processes)
            case link.Sweep():
                await self._checkouts.spares.drop_old(self._paths)
                await self._checkpoints.sweep(call.checkpoints_after or math.inf)
                await self._skills.sweep(call.homes_after)
                return await asyncio.to_thread(retention.sweep, self._paths, call)
            case link.Aside():
                return await asides.ask(self._paths, self._custodian, call)
            case link.FindCommands():
                workspace = await self._workspace(call)
                return await command_listing.find(
                    call, workspace, self._checkouts, self._paths, self._custodian
                )
            case link.DescribeAgent():
                return await asides.describe(self._paths, self._custodian, call)
            case link.OnRepository(action=action) if isinstance(action, repo.InFolder):
                async with self._runners.without(call.session):
                    workspace = await self._workspace(call)
                    return await self._in_folder.perform(workspace, action, call.env, request.id)
            case link.OnRepository(action=repo.Collect() | repo.Show() | repo.Combine()):
                # The turn that this waits for may move the session into the sandbox.
                async with self._runners.without(call.session):
                    return await self._actions.perform(
                        await self._workspace(call), call, request.id
                    )
            case link.OnRepository(action=publishing.Locate() | publishing.Fetch()):
                workspace = Workspace(self._paths, call.session, call.workspace)
                workspace = await self._relocations.follow(workspace)  # It waits for no checkout.
                return await self._actions.perform(workspace, call, request.id)
            case link.OnRepository():
                return await self._actions.perform(await self._workspace(call), call, request.id)
            case receipts.TraceLine():
                return await blame.trace(await self._workspace(call), call, self._checkouts)
            case receipts.TraceSquash():
                source = await (await self._workspace(call)).trusted_source()
                return await tracing.before_squash(source, call.squash, call.login)
            case link.ReadJob():
                return await self._jobs.output(call.job)
            case link.Abandon():
                return await self._abandon(call.request)

    async def _hand_over(self, call: link.HandOver) -> str:
        site = (workspace := await self._workspace(call)).site()
        if call.workspace.sandbox:
            return tickets.issue(self._paths, replace(call, workspace=workspace.spec))
        if call.agent:
            await launching.hand_over(call.resume, site, call.agent)
        return str(site.folder)

    async def _workspace(self, call: _AboutSession) -> Workspace:
        """The workspace of a request, which may come while its session moves into the sandbox."""
        workspace = Workspace(self._paths, call.session, call.workspace)
        workspace = await self._checkouts.current(await self._relocations.follow(workspace))
        if moves.leaves_folder(workspace):
            match call:
                case (
                    link.ShowChanges()
                    | link.ListChanges()
                    | link.Revert()
                    | link.OnRepository(action=repo.Snapshot())
                ):
                    return moves.as_it_was(workspace)  # Its work is still there, and only there.
                case (
                    link.OpenPullRequest()
                    | link.HandOver()
                    | link.OnRepository(action=repo.Collect() | repo.Check(commit=None))
                    | link.OnRepository(action=publishing.Outline(commit=None))
                    | link.OnRepository(action=publishing.Publish(commit=None))
                ):
                    await self._checkouts.make(workspace)
        return workspace

    async def _abandon(self, request: str) -> None:
        if answer := self._answers.get(request):
            if request not in self._abandoned:  # A second cancel would cut its tidying short.
                self._abandoned.append(request)
                answer.cancel()
            await asyncio.wait([answer])
