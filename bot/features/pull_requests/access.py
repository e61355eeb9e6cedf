"""Finds a workspace's forge, and keeps one client for each repository."""

from bot.config.forges import ForgeConfig
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.model import Repository
from bot.features.pull_requests.worksite import Worksite


def settings_of(tx: Transaction | Gateway, workspace: str) -> ForgeConfig:
    """A workspace's `forge`, or the defaults if it has none."""
    configured = tx.config.workspaces.get(workspace)
    return (configured and configured.forge) or ForgeConfig()


async def forge_of(gateway: Gateway, key: str, site: Worksite) -> Forge | None:
    """The workspace's forge. None if bot.yaml names none, and none with a token can be inferred.

    Raises `NoAccess` if bot.yaml names one that cannot be used, and `Failed` for the host.
    """
    raise NotImplementedError


def connect(gateway: Gateway, workspace: str, repository: Repository) -> Forge:
    """The client for a repository that was found earlier. Raises `NoAccess` without a token."""
    raise NotImplementedError
