"""Opens a forge's client on a `ForgeStage`, without a gateway."""

import asyncio
from contextlib import asynccontextmanager
from importlib import import_module

from bot.config.forges import ForgeConfig
from bot.features.pull_requests.forges.errors import Unavailable
from bot.features.pull_requests.forges.model import Repository
from bot.testing.platform import PATIENCE
from connectors.network import Network

CLASSES = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}


@asynccontextmanager
async def client_of(stage, **changes):
    settings = ForgeConfig(**stage.config | changes)
    package = import_module(f"bot.features.pull_requests.forges.{settings.kind}")
    repository = Repository(settings.kind, settings.api_url, settings.repository)
    token = settings.token.get_secret_value()
    client = getattr(package, CLASSES[settings.kind])(repository, settings, token, Network({}))
    try:
        yield client
    finally:
        await client.close()


async def merge(client, number, commit, method):
    """Try again while the forge is still testing the merge."""
    async with asyncio.timeout(PATIENCE):
        while True:
            try:
                return await client.merge(number, commit, method)
            except Unavailable:
                await asyncio.sleep(0.1)
