"""Runs a workspace's `check`, or a workflow's command."""

import asyncio
import codecs
import contextlib
import time
from collections.abc import Mapping

from msgspec.structs import replace

from bot.base.terminal_codes import TerminalDecoder
from bot.host.system.quotas import metered
from bot.host.system.site import Site
from bot.link.messages import Failure
from bot.link.repository import MAX_CHECK_OUTPUT, Check, Checked


async def run(site: Site, check: Check, env: Mapping[str, str] | None = None) -> Checked:
    with metered(site.quota) as meter:
        checked = await _run(site, check, env or {})
        hits = () if checked.passed else meter.hits(checked.output)
    return replace(checked, limit_hit=next(iter(hits), None))


async def _run(site: Site, check: Check, env: Mapping[str, str]) -> Checked:
    began, tail, status = time.monotonic(), "", None
    utf8, terminal = codecs.getincrementaldecoder("utf-8")("replace"), TerminalDecoder()
    process = await site.start(("sh", "-c", 'exec sh -c "$0" 2>&1', check.command), env)
    try:
        process.stdin.close()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(check.seconds):
                while data := await process.stdout.read(2**16):
                    tail = (tail + terminal.feed(utf8.decode(data)))[-MAX_CHECK_OUTPUT:]
                status = await process.wait()
    finally:
        await process.end()
    output = (tail + terminal.unfinished)[-MAX_CHECK_OUTPUT:].strip()
    return Checked(status, output, time.monotonic() - began)


def never_began(setup: Failure) -> Checked:
    """A commit that breaks the set-up has failed its check."""
    return Checked(1, f"$ {setup.subject}\n{setup.output}".strip(), 0)
