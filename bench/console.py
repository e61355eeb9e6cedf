"""The console's pages over a long history, timed from a client."""

import asyncio
import statistics
import time
from collections.abc import AsyncIterator

import aiohttp

from bench.history import grow_to
from bench.subjects import subject

TURNS = 100_000


async def page_times() -> AsyncIterator[tuple[str, float, float]]:
    """For each page its median, and the slowest reply to a message sent while it was loading."""
    async with subject(web={"listen": "127.0.0.1:0"}) as it:
        await it.start()
        await it.exchange("first", "first")
        await it.exchange("/whoami", "You are")
        await it.gateway.stop()
        grow_to(it.gateway.state_dir / "crewline.db", TURNS)
        await it.start()
        url, token = (await it.gateway.printed("web: open")).split()[-1].split("/#token=")
        async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"}) as http:

            async def load(path: str) -> float:
                began = time.perf_counter()
                async with http.get(path, raise_for_status=True) as response:
                    await response.read()
                return time.perf_counter() - began

            async with http.get("/api/sessions?state=open") as response:
                longest = (await response.json())["sessions"][0]["id"]
            pages = "overview sessions sessions/ID sessions?q=nowhere usage usage.csv audit"
            pages += " audit?q=nowhere events undelivered schedules people"
            for name in (*(f"/api/{page}" for page in pages.split()), "/metrics", "/healthz"):
                path, times, waits = name.replace("ID", longest), [], []
                for _ in range(5):
                    times.append(await load(path))
                    both = await asyncio.gather(load(path), it.exchange("/whoami", "You are"))
                    waits.append(both[1])
                yield name, statistics.median(times), max(waits)
