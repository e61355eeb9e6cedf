"""What the link and PostgreSQL cost, how much one gateway carries, and how soon a standby leads."""

import asyncio
import contextlib
import signal
import statistics
import sys
import time
from collections.abc import AsyncIterator

from bench.rows import Row, poll
from bench.subjects import HERE, Subject, subject
from bot.testing.cluster import Cluster, real_parts
from bot.testing.gateway import Gateway
from bot.testing.servers import Postgres

HOSTS, SESSIONS = 50, 2000


@contextlib.asynccontextmanager
async def _clustered(*hosts: str, has_postgres: bool) -> AsyncIterator[tuple[Subject, Cluster]]:
    """Its hosts are enrolled, and nothing of ours has started."""
    programs, nats = real_parts()
    with Postgres(programs) as postgres:
        async with subject(local_host=False) as it:
            folder = it.gateway.config.parent
            gateways = it.gateway, Gateway(folder / "second")
            cluster = Cluster(gateways, database=postgres.new_database(), nats_program=nats)
            it.settings |= cluster.settings | ({} if has_postgres else {"database": None})
            for gateway in gateways:
                gateway.configure(it.settings)
            try:
                await cluster.enrol(folder, *hosts)
                yield it, cluster
            finally:
                await cluster.aclose()


async def link() -> AsyncIterator[Row]:
    async with subject() as it:
        await it.start()
        local = await it.latency()
    for name, has_postgres in (("the link", False), ("the link and PostgreSQL", True)):
        async with _clustered("one", has_postgres=has_postgres) as (it, cluster):
            await it.start()
            await cluster.machines[0].join()
            await cluster.machines[0].until_known(it.gateway)
            added = (await it.latency() - local) * 1000
        found = f"{added:.1f} ms, on top of {local * 1000:.1f}"
        yield Row(f"added by {name}", found, "25 ms", added <= 25)


async def fail_over() -> AsyncIterator[Row]:
    for name, number in (("killed", signal.SIGKILL), ("frozen", signal.SIGSTOP)):
        async with _clustered("one", has_postgres=True) as (it, cluster):
            leader, standby = cluster.gateways
            await it.start()
            await standby.spawn()
            await cluster.join()
            await standby.printed("stands by")
            assert leader.process
            began = time.perf_counter()
            leader.process.send_signal(number)
            await standby.printed("team: connected")
            await cluster.machines[0].until_known(standby)
            took = time.perf_counter() - began
        yield Row(
            f"a standby serves after the leader is {name}", f"{took:.1f} s", "10 s", took <= 10
        )


async def fleet() -> AsyncIterator[Row]:
    async with _clustered(*(f"host{n}" for n in range(HOSTS)), has_postgres=True) as (it, cluster):
        people, slack = it.people(SESSIONS), it.slack
        await it.start()
        files = (machine.config for machine in cluster.machines)
        hosts = await asyncio.create_subprocess_exec(
            sys.executable, HERE / "scripted_host.py", *files, env={}
        )

        async def everybody(text: str, until: str) -> float:
            """Turns a second. Two hundred write at a time."""
            first, began, room = len(slack.shown), time.perf_counter(), asyncio.Semaphore(200)

            async def write(person: str) -> None:
                async with room:
                    await slack.send(person, slack.direct_chat(person), text)

            await asyncio.gather(*map(write, people))
            await poll(
                lambda: sum(until in shown.text for shown in slack.shown[first:]) == SESSIONS
            )
            return SESSIONS / (time.perf_counter() - began)

        try:
            for machine in cluster.machines:
                await machine.until_known(it.gateway)
            new, warm = await everybody("first", "Done"), await everybody("again", "Done")
            measure, memory = f"{HOSTS} hosts and {SESSIONS:,} sessions", it.memory()
            found = f"{warm:.0f} turns a second, {new:.0f} in new sessions; {memory:.0f} MiB"
            yield Row(f"{measure}, a turn in each", found, "all answered", True)
            await everybody("hold", "second")
            times = [await it.exchange("/whoami", "You are") * 1000 for _ in range(40)]
            waits = f"{statistics.median(times):.0f} ms, at worst {max(times):.0f} of 40"
            found = f"a command takes {waits}; {it.memory():.0f} MiB"
            yield Row(f"{measure}, all streaming", found, "all shown", True)
        finally:
            hosts.kill()
            await hosts.wait()
