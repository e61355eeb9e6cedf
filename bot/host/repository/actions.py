"""Carries out an action, in the checkout and under the lock that it needs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from bot.host.repository import changes, checks, commits, landing, surveys
from bot.host.sessions.runners import Runners
from bot.host.system.git import Git
from bot.host.workspaces.checkouts import SETUP_DEADLINE, Workspaces
from bot.link import messages as link
from bot.link import repository as repo

DEADLINE = SETUP_DEADLINE + 5 * 60
"""For all but the wait for a session's turn, and the time of a check."""


class Actions:
    def __init__(self, workspaces: Workspaces, runners: Runners) -> None:
        self._workspaces = workspaces
        self._runners = runners

    async def perform(self, call: link.OnRepository) -> repo.Answer:
        match action := call.action:
            case repo.Survey():
                return await self._survey(call, action)
            case repo.Check():
                return await self._check(call, action)
            case repo.Land():
                async with self._source(call) as source:
                    return await landing.land(source.folder, action)
            case repo.Propose():
                async with self._source(call) as source:
                    branch = repo.branch_of(call.session)
                    return await changes.propose(source, branch, action, call.env)
            case _:
                async with self._runners.without(call.session), self._source(call) as source:
                    return await self._in_checkout(call, action, source)

    async def _survey(self, call: link.OnRepository, survey: repo.Survey) -> repo.Ground:
        workspaces, base = self._workspaces, call.workspace.base
        async with self._source(call) as source:
            is_stale = survey.fetches and not await workspaces.fetch(source, survey.into or base)
            async with workspaces.lock(source):
                ground = await surveys.survey(source, base, survey)
        return replace(ground, is_fetch_failed=is_stale)

    async def _in_checkout(
        self, call: link.OnRepository, action: repo.Collect | repo.Show | repo.Combine, source: Git
    ) -> repo.Answer:
        if not isinstance(action, repo.Collect):
            await self._workspaces.make(call.session, call.workspace)
        checkout = self._workspaces.of(call.session, call.workspace)
        match action:
            case repo.Collect():
                return await commits.collect(source, checkout, call.session, action)
            case repo.Show():
                await commits.show(source, checkout, action.commit)
                return repo.Shown(await commits.patch(source, action.since, action.commit))
            case repo.Combine():
                return await commits.combine(source, checkout, action)

    async def _check(self, call: link.OnRepository, check: repo.Check) -> repo.Checked:
        session, spec = call.session, call.workspace
        if not check.commit:
            return await checks.run(self._workspaces.of(session, spec).git.site, check)
        async with (
            self._source(call, longer=check.seconds) as source,
            self._workspaces.bench(session, spec) as bench,
        ):
            await commits.show(source, bench, check.commit)
            try:
                await self._workspaces.set_up(spec, bench.git.site)
            except link.Failed as error:
                if error.failure.kind != "setup":
                    raise
                return checks.never_began(error.failure)
            return await checks.run(bench.git.site, check)

    @asynccontextmanager
    async def _source(self, call: link.OnRepository, longer: float = 0) -> AsyncIterator[Git]:
        try:
            async with asyncio.timeout(DEADLINE + longer):
                yield await self._workspaces.source(call.workspace)
        except TimeoutError:
            raise link.Failed("git", "git", "timed out") from None
