"""Polls the forges, at a cost that does not grow with the number of open pull requests.

Each poll lists a repository's open pull requests, and reads only a few in full: those that the
list shows to have changed, and then those that have waited longest. No list shows a check's end or
a new conflict, so one that waits for either counts as having waited longer.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from bot.base.deadlines import wait_up_to
from bot.core import alerts
from bot.core.gateway import Gateway
from bot.core.supervision import supervise
from bot.core.transaction import Transaction
from bot.features.pull_requests import access
from bot.features.pull_requests.following import readings, tracking
from bot.features.pull_requests.following.readings import Reading
from bot.features.pull_requests.following.state import Followed, repository_of
from bot.features.pull_requests.following.tracking import FOLLOWED, Hurried
from bot.features.pull_requests.forges.errors import ForgeError, Unavailable
from bot.features.pull_requests.forges.model import Repository
from storage import pull_requests

log = logging.getLogger(__name__)

MAX_CHANGED, MAX_UNCHANGED = 5, 3
"""Full readings in one poll of a forge. Changed pull requests take the places of the others."""
UNSETTLED_WEIGHT = 8
MIN_PAUSE = 1.0
"""Seconds between polls that a webhook or a push has asked for."""
OUTAGE_AFTER = 900.0
"""Seconds after which people are told that a forge does not answer."""

_Group = tuple[str, float]
"""The pull requests that are polled together have the same `api_url` and `poll_every`."""


@dataclass(slots=True)
class Watched:
    id: str
    workspace: str
    repository: Repository
    number: int
    commit: str
    version: str
    read_at: float = 0
    last: Reading | None = None


@dataclass(slots=True)
class Watchlist:
    by_id: dict[str, Watched] = field(default_factory=dict)
    failing_since: dict[str, float] = field(default_factory=dict)
    """By the id of each pull request that could not be read."""
    told: set[str] = field(default_factory=set)


def hurry(
    gateway: Gateway,
    repository: str,
    *,
    numbers: Collection[int] = (),
    commits: Collection[str] = (),
) -> None:
    """Have a repository's pull requests with these numbers or heads read at once."""
    gateway.state(Hurried).update(
        watched.id
        for watched in gateway.state(Watchlist).by_id.values()
        if watched.repository.name.lower() == repository.lower()
        and (watched.number in numbers or watched.commit in commits)
    )
    gateway.wakeups.notify(FOLLOWED)


def choose(watched: Iterable[Watched], changed: Collection[str], now: float) -> list[Watched]:
    def urgency(one: Watched) -> tuple[bool, float]:
        is_unsettled = not one.last or one.last.is_unsettled
        return one.id in changed, (now - one.read_at) * (UNSETTLED_WEIGHT if is_unsettled else 1)

    most = min(max(len(changed), MAX_UNCHANGED), MAX_CHANGED)
    return sorted(watched, key=urgency, reverse=True)[:most]


async def run(gateway: Gateway) -> None:
    """Keep one task for each forge, so that a slow one delays no other."""
    watchlist, groups = gateway.state(Watchlist), set[_Group]()
    with gateway.wakeups.listen(FOLLOWED) as woken:
        async with asyncio.TaskGroup() as tasks:
            while True:
                woken.clear()
                for watched in await gateway.transact(partial(_new_ones, {*watchlist.by_id})):
                    watchlist.by_id[watched.id] = watched
                    if (group := _group_of(gateway, watched)) not in groups:
                        groups.add(group)
                        watch = partial(_watch, gateway, group)
                        tasks.create_task(supervise(gateway, "Following pull requests", watch))
                    gateway.wakeups.notify(FOLLOWED)
                await woken.wait()


def _new_ones(known: Collection[str], tx: Transaction) -> list[Watched]:
    return [
        Watched(
            row.id,
            row.workspace,
            repository_of(row),
            row.number,
            row.commit,
            Followed.load(tx, row).seen.version,
        )
        for row in pull_requests.all_open(tx.db)
        if row.id not in known
    ]


def _group_of(gateway: Gateway, watched: Watched) -> _Group:
    return watched.repository.api_url, access.settings_of(gateway, watched.workspace).poll_every


async def _watch(gateway: Gateway, group: _Group) -> None:
    watchlist, hurried, due_at = gateway.state(Watchlist), gateway.state(Hurried), 0.0
    with gateway.wakeups.listen(FOLLOWED) as woken:
        while True:
            woken.clear()
            ours = [it for it in watchlist.by_id.values() if _group_of(gateway, it) == group]
            if time.monotonic() >= due_at:
                due_at = time.monotonic() + group[1]
                await _poll(gateway, ours)
            elif urgent := [watched for watched in ours if watched.id in hurried][:MAX_CHANGED]:
                for watched in urgent:
                    await _read(gateway, watched, watched.version)
                await asyncio.sleep(min(MIN_PAUSE, group[1]))
            else:
                await wait_up_to(due_at - time.monotonic() if ours else None, woken)


async def _poll(gateway: Gateway, ours: list[Watched]) -> None:
    repositories = defaultdict[tuple[str, Repository], list[Watched]](list)
    for watched in ours:
        repositories[watched.workspace, watched.repository].append(watched)
    versions: dict[str, str] = {}
    for (workspace, repository), those in repositories.items():
        try:
            listed = await (await access.connect(gateway, workspace, repository)).versions()
        except (Unavailable, ForgeError) as error:
            await _note_outage(gateway, those, error)
        else:  # One that is no longer listed has been merged or closed.
            versions |= {watched.id: listed.get(watched.number, "ended") for watched in those}
    reachable = [watched for watched in ours if watched.id in versions]
    changed = _changed(gateway, reachable, versions)
    for watched in choose(reachable, changed, time.monotonic()):
        await _read(gateway, watched, versions[watched.id])


def _changed(gateway: Gateway, ours: list[Watched], versions: Mapping[str, str]) -> set[str]:
    urgent = gateway.state(Hurried)
    return {it.id for it in ours if it.id in urgent or versions[it.id] != it.version}


async def _read(gateway: Gateway, watched: Watched, version: str) -> None:
    watchlist, hurried = gateway.state(Watchlist), gateway.state(Hurried)
    if watched.id in hurried:
        hurried.remove(watched.id)
        watched.last = None
    watched.read_at = time.monotonic()
    try:
        forge = await access.connect(gateway, watched.workspace, watched.repository)
        reading = await readings.read(forge, watched.number, version)
        if reading != watched.last:
            authors = await gateway.transact(
                lambda tx: readings.authors_to_check(tx, watched.id, reading)
            )
            writers = {login for login in authors if await forge.can_write(login)}
            await gateway.transact(partial(_apply, watched, reading, writers))
    except Exception as error:  # Whatever is wrong with this one must not hold up the others.
        if not isinstance(error, Unavailable | ForgeError):
            log.exception("Reading the pull request %s broke", watched.number)
        watched.version = watched.version if isinstance(error, Unavailable) else version
        await _note_outage(gateway, [watched], error)
        return
    watched.last, watched.version, watched.commit = reading, version, reading.pull.commit
    watchlist.failing_since.pop(watched.id, None)
    watchlist.told.discard(watched.id)


def _apply(watched: Watched, reading: Reading, writers: set[str], tx: Transaction) -> None:
    readings.apply(tx, watched.id, reading, writers)
    alerts.clear(tx, "forge_unreadable", watched.repository.name)
    if not tracking.load(tx, watched.id):
        tx.then(tx.services.state(Watchlist).by_id.pop, watched.id, None)


async def _note_outage(gateway: Gateway, those: list[Watched], error: Exception) -> None:
    """Tell of a refusal at once, and of a forge that does not answer once that has lasted."""
    watchlist, now, reason = gateway.state(Watchlist), time.monotonic(), str(error)
    log.info("%s was not read: %s", those[0].repository.name, reason)

    def tell(watched: Watched, tx: Transaction) -> None:
        if not (followed := tracking.load(tx, watched.id)):
            tx.then(watchlist.by_id.pop, watched.id, None)
            return
        with tracking.changing(followed):
            followed.progress.outage = reason
        alerts.raise_alert(tx, "forge_unreadable", watched.repository.name, details=reason)

    for watched in those:
        watched.last = None
        lasted = now - watchlist.failing_since.setdefault(watched.id, now)
        is_due = isinstance(error, ForgeError) or lasted >= OUTAGE_AFTER
        if is_due and watched.id not in watchlist.told:
            watchlist.told.add(watched.id)
            await gateway.transact(partial(tell, watched))
