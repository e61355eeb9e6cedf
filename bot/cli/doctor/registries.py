"""Which of the user's package registries a sandbox can log in to. None of them is contacted."""

import asyncio
from collections.abc import AsyncIterator

from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.host.toolchains.settings import copy_settings
from bot.host.toolchains.survey import Survey
from bot.link.environment import for_host

_FIX = (
    "Write the token itself in ~/.npmrc or ~/.netrc, or in the URL as https://NAME:TOKEN@HOST.\n"
    "It then stays outside, and is added to the sandbox's downloads."
)


async def check(config: Config) -> AsyncIterator[Finding]:
    if not (config.has_local_host and any(agent.sandbox for agent in config.agents.values())):
        return
    await asyncio.to_thread(copy_settings, survey := Survey(for_host(config.environ), frozenset()))
    for origin, logins in sorted(survey.registries.items()):
        if logins:
            yield Finding("ok", f"The sandbox downloads from {origin} with a login kept outside.")
    for origin, cause in sorted(survey.unusable.items()):
        yield Finding("warn", f"{origin} may refuse the sandbox, because {cause}.", _FIX)
