"""Which of a confined session's limits hold on this machine."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.host.system import quotas, sandbox_support
from bot.link.messages import Limits

_WORDS = {"memory": ("memory", "{} of memory"), "pids": ("processes", "{} processes and threads")}
_FIX = (
    "The limits need a control group that was delegated to the bot, which a terminal often lacks.\n"
    "The systemd service that `crewline service install` writes has one."
)


async def check(config: Config) -> AsyncIterator[Finding]:
    cause = await asyncio.to_thread(sandbox_support.problem)
    if cause or not config.has_local_host:
        return
    agents: dict[Limits, list[str]] = defaultdict(list)
    for name, agent in config.agents.items():
        if agent.sandbox and agent.is_installed(config.environ):
            agents[config.sandbox_for(agent).limits].append(name)
    for limits, names in agents.items():
        for finding in _findings(quotas.Quota("", limits), ", ".join(names)):
            yield finding


def _findings(quota: quotas.Quota, agents: str) -> Iterator[Finding]:
    with quotas.metered(quota) as meter:
        held = {name: value for name, value in quota.values.items() if meter.holds(name)}
    if held:
        amounts = " and ".join(_WORDS[n][1].format(quotas.shown(n, held[n])) for n in held)
        yield Finding("ok", f"A confined session of {agents} is limited to {amounts}.")
    if loose := " or ".join(_WORDS[name][0] for name in quota.values if name not in held):
        yield Finding("note", f"Nothing here limits the {loose} of a session of {agents}.\n{_FIX}")
