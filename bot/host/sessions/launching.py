"""Asks an agent's driver for its traits, and for a runner."""

from dataclasses import replace
from typing import Any

import msgspec

from bot.host.drivers.base import Launch, Runner
from bot.host.drivers.declaration import Traits, drivers
from bot.link import messages as link


def _options(agent: link.AgentSpec) -> Any:
    return msgspec.convert(agent.options, drivers()[agent.driver].options)


def traits_of(agent: link.AgentSpec) -> Traits:
    return drivers()[agent.driver].traits(_options(agent))


def new_runner(launch: Launch) -> Runner:
    launch = replace(launch, folders=traits_of(launch.agent).folders)
    return drivers()[launch.agent.driver].runner(launch, _options(launch.agent))
