"""What it costs to follow 100 open pull requests, at the default `poll_every`."""

import asyncio
from collections.abc import AsyncIterator

from bench.rows import Row, poll
from bench.subjects import Subject, subject
from bot.config.forges import ForgeConfig
from bot.testing.forges.github import GitHubSimulator
from bot.testing.forges.stage import READER

PULL_REQUESTS, AT_ONCE = 100, 4
HOURLY_LIMIT = 5000
POLL_EVERY = ForgeConfig().poll_every
BUSY_POLLS, IDLE_POLLS = 3, 6
WRITER = {"driver": "command", "command": ["sh"], "permissions": "auto", "sandbox": False}


async def forge() -> AsyncIterator[Row]:
    async with GitHubSimulator() as github, subject() as it:
        await _open_all(it, github)
        await asyncio.sleep(POLL_EVERY / 2)  # So that no poll lies on the edge of a window.
        cpu, requests = it.cpu_seconds(), await _requests(github, IDLE_POLLS)
        share = (it.cpu_seconds() - cpu) / (IDLE_POLLS * POLL_EVERY)
        yield _row(f"{PULL_REQUESTS} quiet pull requests", *requests)
        measure = f"idle CPU with {PULL_REQUESTS} open pull requests"
        yield Row(measure, f"{share:.2%} of a core", "0.5%", share < 0.005)
        yield await _while_all_change(github)


async def _open_all(it: Subject, github: GitHubSimulator) -> None:
    """Each from a session of its own, through `/pr`. Quick polls let the bot catch up with them."""

    async def open_some() -> None:
        for number, person in people:
            await it.exchange(f"echo {number} > file{number}", "Done", person)
            await it.exchange(f"/pr Add file {number}", "Pull request #", person)

    await github.clone(it.workspace)
    section = github.config | {"poll_every": 1}
    it.settings["workspaces"]["work"] = {"path": it.workspace, "worktrees": True, "forge": section}
    it.settings["agents"] = {"sh": WRITER}
    people = enumerate(it.people(PULL_REQUESTS))
    await it.start()
    await asyncio.gather(*(open_some() for _ in range(AT_ONCE)))
    enough = len(github.served("GET", "/reviews")) + PULL_REQUESTS
    await poll(lambda: len(github.served("GET", "/reviews")) >= enough)
    del section["poll_every"]
    await it.restart()


async def _while_all_change(github: GitHubSimulator) -> Row:
    """Before each poll, every pull request gets a comment and a check. Neither starts a turn."""

    async def churn() -> None:
        while True:
            for pull in await github.pull_requests():
                await github.comment(pull.number, "Any news?", by=READER)
                await github.check(pull.commit, "test", "passed")
            await asyncio.sleep(POLL_EVERY)

    async with asyncio.TaskGroup() as tasks:
        churning = tasks.create_task(churn())
        requests = await _requests(github, BUSY_POLLS)
        churning.cancel()
    return _row(f"{PULL_REQUESTS} pull requests that all keep changing", *requests)


async def _requests(github: GitHubSimulator, polls: int) -> tuple[float, float]:
    """The requests in an hour at the rate of the next polls: all of them, and those charged."""
    before, seconds = len(github.requests), polls * POLL_EVERY
    await asyncio.sleep(seconds)
    statuses = [request.status for request in github.requests[before:] if not request.is_git]
    assert len(statuses) >= polls, "the forge is not being polled"
    return len(statuses) * 3600 / seconds, sum(s != 304 for s in statuses) * 3600 / seconds


def _row(what: str, made: float, charged: float) -> Row:
    found = f"{made:,.0f}, of which GitHub charges {charged:,.0f}"
    return Row(f"requests an hour for {what}", found, f"{HOURLY_LIMIT:,}", made < HOURLY_LIMIT)
