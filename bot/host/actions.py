"""Carries out an action, in the checkout and under the lock that it needs."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from msgspec import structs

from bot.host.checkpoints.service import Checkpoints
from bot.host.network.refusals import REFUSALS
from bot.host.remote import branches, fetching, lfs, wiring
from bot.host.repository import (
    changes,
    checks,
    commits,
    landing,
    outlines,
    pull_requests,
    snapshots,
    surveys,
)
from bot.host.sessions.preparation import Preparation
from bot.host.sessions.runners import Runners
from bot.host.system.git import Git
from bot.host.system.quotas import Quota
from bot.host.workspaces import setup_step, submodule_update, teammates
from bot.host.workspaces.networking import online
from bot.host.workspaces.setup_step import SETUP_DEADLINE
from bot.host.workspaces.workspace import Checkout, Workspace
from bot.link import messages as link
from bot.link import publishing
from bot.link import repository as repo

DEADLINE = SETUP_DEADLINE + 5 * 60
"""Seconds for an action, not counting the wait for a turn or the time of a check."""


class Actions:
    def __init__(
        self, preparation: Preparation, checkpoints: Checkpoints, runners: Runners
    ) -> None:
        self._preparation = preparation
        self._checkouts = preparation.checkouts
        self._checkpoints = checkpoints
        self._runners = runners

    async def perform(  # noqa: C901 (a case for each action)
        self, workspace: Workspace, call: link.OnRepository, request: str
    ) -> repo.Answer | publishing.Answer | link.Changes:
        """Call it `without` the session for an action that works in the session's checkout."""
        match action := call.action:
            case repo.Survey():
                return await self._survey(workspace, action)
            case repo.Check():
                with REFUSALS.noting(call.session) as refused:
                    checked = await self._check(workspace, action)
                return structs.replace(checked, refused=tuple(it.destination for it in refused))
            case repo.Snapshot():
                async with source_of(workspace):
                    turns = await self._checkpoints.of(workspace, action.turns)
                    return await snapshots.take(workspace, turns)
            case repo.Measure():
                async with source_of(workspace) as source:
                    return await commits.measure(source, action.since, action.commit)
            case repo.Compare():
                async with source_of(workspace) as source:
                    return await changes.between(source, action)
            case repo.Land():
                async with source_of(workspace) as source:
                    return await landing.land(source.folder, action)
            case repo.Propose():
                async with source_of(workspace) as source:
                    return await pull_requests.propose(
                        replace(source, env=call.env), workspace, action
                    )
            case repo.Collect():
                async with source_of(workspace) as source:
                    got = await commits.collect(source, workspace.checkout(), call.session, action)
                    await lfs.hand_in(source, workspace, got.commit)
                    return got
            case repo.Show() | repo.Combine():
                async with source_of(workspace) as source:
                    site = await self._preparation.site_for_setup(workspace)
                    await self._checkouts.make(workspace, site)
                    checkout = with_remote(workspace)
                    answer = await _check_out(source, checkout, action)
                    await submodule_update.run(workspace, site)
                    return answer
            case (
                publishing.Locate()
                | publishing.Outline()
                | publishing.Publish()
                | publishing.Fetch()
            ):
                return await _for_forge(workspace, action, call, request)
        raise ValueError(f"{action} is for `FolderActions`")

    async def _survey(self, workspace: Workspace, survey: repo.Survey) -> repo.Ground:
        checkouts, base = self._checkouts, workspace.spec.base
        async with source_of(workspace) as source:
            wanted = survey.into or base
            is_stale = survey.fetches and await checkouts.fetch(source, wanted) != "done"
            async with checkouts.locks[source.folder]:
                ground = await surveys.survey(source, base, survey)
            tips = []
            for clone in (replace(workspace, session=session) for session in survey.clones):
                tips.append(await teammates.last_commit(clone))
                await lfs.hand_in(source, clone, tips[-1])
        return structs.replace(ground, commits=(*ground.commits, *tips), is_fetch_failed=is_stale)

    async def _check(self, workspace: Workspace, check: repo.Check) -> repo.Checked:
        quota = Quota.of(workspace.session, workspace.spec)
        if not check.commit:
            site = online(workspace.site(), workspace)
            return await checks.run(site.under(quota), check)
        async with (
            source_of(workspace, longer=check.seconds) as source,
            self._checkouts.temporary(workspace) as fresh,
            self._runners.without(fresh.session),
        ):
            await commits.show(source, Checkout(fresh.git), check.commit)
            site = online(await self._preparation.site_for_setup(fresh), workspace)
            try:
                await setup_step.run(fresh, site)
            except link.Failed as error:
                if error.failure.kind != "setup":
                    raise
                return checks.never_began(error.failure)
            return await checks.run(site.under(quota), check)


async def _for_forge(
    workspace: Workspace, action: publishing.Action, call: link.OnRepository, request: str
) -> publishing.Answer:
    try:
        async with source_of(workspace) as trusted:
            source = replace(trusted, env=call.env)
            match action:
                case publishing.Locate():
                    return await fetching.locate(source)
                case publishing.Fetch():
                    base = workspace.spec.base
                    fetched = await fetching.fetch(source, call.session, action, call.login, base)
                    if workspace.spec.upstream and workspace.is_ready:
                        await branches.look_at(source, workspace, call.login)  # For `Incoming`.
                    return fetched
                case publishing.Outline():
                    return await outlines.outline(source, workspace, action, call.login)
                case publishing.Publish():
                    return await pull_requests.publish(
                        source, workspace, action, call.login, request
                    )
    except link.Failed as error:
        if isinstance(action, publishing.Locate) and error.failure.kind == "not_a_repository":
            return publishing.Located(None)
        raise


async def _check_out(
    source: Git, checkout: Checkout, action: repo.Show | repo.Combine
) -> repo.Answer:
    if isinstance(action, repo.Combine):
        return await commits.combine(source, checkout, action)
    await commits.show(source, checkout, action.commit)
    return repo.Shown(await commits.patch(source, action.since, action.commit))


def with_remote(workspace: Workspace) -> Checkout:
    """The session's checkout, with a git that can download the files of Git LFS in a sandbox."""
    checkout = workspace.checkout()
    site = online(wiring.with_remote(checkout.git.site, workspace), workspace)
    return replace(checkout, git=Git(site))


@asynccontextmanager
async def source_of(workspace: Workspace, longer: float = 0) -> AsyncIterator[Git]:
    try:
        async with asyncio.timeout(DEADLINE + longer):
            yield await workspace.trusted_source()
    except TimeoutError:
        raise link.Failed("git", "git", "timed out") from None
