"""Whether bubblewrap really works here, and who runs agents without it."""

import asyncio
from collections.abc import AsyncIterator

from bot.cli.doctor import programs, storage
from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.link.messages import Failed, Sandbox

FIX = (
    "It needs Linux, bubblewrap (apt-get install bubblewrap) and the right to make user namespaces."
)
RISK = "A member can run code as your user, and so read the bot's secrets."


async def problem(config: Config) -> str | None:
    """Return why a program cannot be run in the sandbox, or None if it can."""
    try:
        outcome = await programs.run(config, ["true"], sandbox=Sandbox(mounts=(), hidden=()))
    except Failed as error:
        return error.failure.output.strip() or str(error)
    return f"exit status {outcome.status} {outcome.errors}" if outcome.status else None


async def check(config: Config) -> AsyncIterator[Finding]:
    confined = [name for name, agent in config.agents.items() if agent.sandbox is True]
    exposed = ", ".join(
        name
        for name, agent in config.agents.items()
        if not agent.sandbox and not agent.owners_only and agent.is_installed(config.environ)
    )
    cause = await problem(config)
    if not cause:
        users = f"is on for {', '.join(confined)}" if confined else "no agent uses it"
        yield Finding("ok", f"It works, and {users}.")
    elif confined:
        fix = f"{FIX} Or remove `sandbox: true`."
        yield Finding("fail", f"{', '.join(confined)} cannot start: {cause}", fix)
    else:
        yield Finding("note", f"It would not work here, and no agent uses it: {cause}")

    fix = f"Give each `sandbox: true` or `owners_only: true`. {FIX if cause else ''}".strip()
    if not exposed:
        return
    if any(bot.members for bot in config.bots.values()):
        yield Finding("warn", f"Members can use {exposed} without the sandbox. {RISK}", fix)
    elif await asyncio.to_thread(storage.has_guests, config):
        yield Finding("warn", f"Guests can use {exposed} without the sandbox.", fix)
