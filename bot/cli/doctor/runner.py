"""Runs every check at once, each within a deadline, and gives their findings in order."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import replace

from bot.cli.doctor import (
    agents,
    bots,
    forges,
    limits,
    link,
    mcp_servers,
    registries,
    sandbox,
    skills,
    storage,
    workspaces,
)
from bot.cli.doctor.findings import Finding
from bot.config.load import missing_agents, warnings
from bot.config.model import Config

DEADLINE = 30.0

_URL_LOGIN = re.compile(r"(?<=://)[^/\s]+@")


async def run_checks(config: Config, show: Callable[[str, Sequence[Finding]], None]) -> None:
    """Show each topic with its findings, which hold no secret."""
    topics = {
        "Configuration": {"configuration": _configuration(config)},
        "Bots": {name: bots.check(config, name) for name in config.bots},
        "Agents": {name: agents.check(config, name) for name in config.agents},
        "Workspaces": {name: workspaces.check(config, name) for name in config.workspaces},
        "Forges": {name: forges.check(config, name) for name in config.workspaces},
        "MCP servers": mcp_servers.checks(config),
        "Skills": {source.label: skills.check(config, source) for source in config.skill_sources},
        "Sandbox": {
            "sandbox": sandbox.check(config),
            "limits": limits.check(config),
            "registries": registries.check(config),
        },
        "Link": {"link": link.check(config)} if config.link else {},
        "Storage": {"storage": storage.check(config)},
    }
    async with asyncio.TaskGroup() as tasks:
        running = {
            topic: [tasks.create_task(collect(config, *named)) for named in checks.items()]
            for topic, checks in topics.items()
            if checks
        }
        for topic, checks in running.items():
            if findings := [found for check in checks for found in await check]:
                show(topic, findings)


async def _configuration(config: Config) -> AsyncIterator[Finding]:
    yield Finding("ok", f"{config.path} is valid.")
    secrets = config.path.with_name(".env")
    if secrets.is_file() and secrets.stat().st_mode & 0o77:
        yield Finding("warn", f"Other users can read {secrets}.", f"Run: chmod 600 {secrets}")
    installs = missing_agents(config)
    for warning in warnings(config):
        if not (installs and installs[0] in warning):
            yield Finding("warn", warning)
    if installs:
        yield Finding(
            "fail", "No coding agent is installed.", "\n  ".join(["Run any of:", *installs])
        )


async def collect(config: Config, name: str, check: AsyncIterator[Finding]) -> list[Finding]:
    """Run one check within the deadline, and mask its findings."""
    found = []
    try:
        async with asyncio.timeout(DEADLINE):
            async for finding in check:
                found.append(finding)
    except TimeoutError:
        fix = "Check the network and the proxy, and that nothing waits for a password."
        found.append(Finding("fail", f"{name}: no answer came within {DEADLINE:.0f} s.", fix))
    except OSError as error:
        found.append(Finding("fail", f"{name}: {error}", "Check that this path is yours."))
    return [_masked(finding, config) for finding in found]


def _masked(finding: Finding, config: Config) -> Finding:
    return replace(finding, text=_URL_LOGIN.sub("", config.mask.text(finding.text)))
