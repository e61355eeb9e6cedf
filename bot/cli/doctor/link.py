"""The link to other machines."""

import asyncio
from collections.abc import AsyncIterator

from bot.base import state
from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from storage.errors import StorageError


async def check(config: Config) -> AsyncIterator[Finding]:
    from bot.features.cluster import broker
    from bot.link import bus

    if config.nats.managed and not broker.program(config):
        yield Finding("fail", "nats-server was not found.", f"{broker.INSTALL}.")
    elif config.nats.managed and not state.holder(state.BrokerPaths(config.state_dir).lock):
        yield Finding("ok", "nats-server is installed, and starts with the gateway.")
    else:
        for name, credential in (await asyncio.to_thread(_credentials, config)).items():
            try:
                async with bus.connect(broker.address(config, credential)):
                    pass
            except bus.BusError as error:
                accounts = state.BrokerPaths(config.state_dir).accounts
                yield Finding(
                    "fail", f"{name}: {error}", f"Check `link`, and that it has {accounts}."
                )
            else:
                yield Finding("ok", f"NATS has the account of {name}.")


def _credentials(config: Config) -> dict[str, str]:
    from storage import hosts, overview

    try:
        with overview.reading(config.location) as db:
            return {host.name: host.gateway_credential for host in hosts.every(db)}
    except StorageError:
        return {}  # The database's own check says why.
