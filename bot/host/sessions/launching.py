"""Asks an agent's driver for its traits, and for a runner."""

import asyncio
from dataclasses import replace
from typing import Any

import msgspec

from bot.host.credentials.keyring import Keyring
from bot.host.drivers.base import Launch, Runner, Site
from bot.host.drivers.declaration import Traits, drivers
from bot.host.drivers.transfers import NotTransferred, Transfer
from bot.link import messages as link


def _options(agent: link.AgentSpec) -> Any:
    return msgspec.convert(agent.options, drivers()[agent.driver].options)


def traits_of(agent: link.AgentSpec) -> Traits:
    return drivers()[agent.driver].traits(_options(agent))


def equipped(launch: Launch) -> Launch:
    """The launch, with what its driver declares for a sandbox."""
    traits = traits_of(launch.agent)

    def keep_out(keyring: Keyring) -> None:
        if traits.credentials:
            traits.credentials(keyring)
            keyring.env = keyring.without_secrets(keyring.env, traits.variables)

    return replace(launch, folders=traits.folders, credentials=traits.credentials and keep_out)


def new_runner(launch: Launch) -> Runner:
    launch = equipped(launch)
    return drivers()[launch.agent.driver].runner(launch, _options(launch.agent))


async def hand_over(conversation: str, site: Site, agent: link.AgentSpec) -> None:
    """Make a conversation fit to go on in a terminal. Raises `Failed`."""
    if prepare := drivers()[agent.driver].hand_over:
        await asyncio.to_thread(prepare, conversation, site, agent, _options(agent))


async def transfer(wanted: Transfer) -> None:
    """Copy a conversation into a sandbox's home. Raises `NotTransferred`."""
    agent = wanted.launch.agent
    if not (copy := drivers()[agent.driver].transfer):
        raise NotTransferred("its driver does not say where it is kept")
    await copy(wanted, _options(agent))
