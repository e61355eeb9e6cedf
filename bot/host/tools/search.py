"""Searches the files that a turn may read, for an agent whose own search cannot leave any out."""

import asyncio
import os
from dataclasses import replace

from bot.host.system.git import GIT
from bot.host.system.processes import Process
from bot.host.turns.turn import Turn

MAX_MATCHES = 200
MAX_LINE = 500
DEADLINE = 60.0

_GREP = ("--no-pager", "grep", "--no-index", "--exclude-standard", "--no-color", "--no-column")


async def search(turn: Turn, pattern: str, path: str) -> str:
    """The matching lines, as `FILE:NUMBER:LINE`. Raises `ValueError` with words for the model."""
    site = turn.site
    if (inside := site.relative(path)) is None:
        raise ValueError(f"{path} is outside the workspace.")
    # The session's home is in use.
    site = replace(site, sandbox=site.sandbox and replace(site.sandbox, home=None))
    argv = (*GIT, *_GREP, "--no-full-name", "-InzE", "-e", pattern, "--", f":(literal){inside}")
    process = await site.start(argv, {})
    try:
        async with asyncio.timeout(DEADLINE):
            matches = await _readable_matches(turn, process)
            if len(matches) == MAX_MATCHES:
                matches.append(f"Only the first {MAX_MATCHES} matches are shown.")
            elif await process.wait() > 1:
                raise ValueError(process.errors)
    except TimeoutError:
        raise ValueError(f"The search took over {DEADLINE:.0f} seconds. Narrow it.") from None
    finally:
        await process.end()
    return "\n".join(matches) or "No matches."


async def _readable_matches(turn: Turn, process: Process) -> list[str]:
    matches: list[str] = []
    latest, is_readable = "", False
    while len(matches) < MAX_MATCHES:
        try:
            name = os.fsdecode((await process.stdout.readuntil(b"\0"))[:-1])
        except asyncio.IncompleteReadError:
            break
        number, _, line = (await process.stdout.readline()).decode(errors="replace").partition("\0")
        if name != latest:
            latest, is_readable = name, await turn.may_read(name)
        if is_readable:
            matches.append(f"{name}:{number}:{line.rstrip()[:MAX_LINE]}")
    return matches
