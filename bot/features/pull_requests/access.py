"""Finds a workspace's forge, and keeps one client for each repository."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from bot.config.forges import ForgeConfig
from bot.config.model import Config
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.pull_requests import inference
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, Unavailable
from bot.features.pull_requests.forges.model import Repository
from bot.features.pull_requests.worksite import Worksite
from bot.link import messages as link
from bot.link.publishing import GitLogin, Locate, Located
from connectors.network import Network
from storage.tables.ids import new_id

_CLASS_NAMES = {"github": "GitHub", "gitlab": "GitLab", "gitea": "Gitea"}


class Client(Forge, Protocol):
    async def close(self) -> None: ...


class _Clients(dict[tuple[str, Repository], Client]):
    """The clients of this run, by workspace and repository."""


def settings_of(tx: Transaction | Gateway, workspace: str) -> ForgeConfig:
    """A workspace's `forge`, or the defaults if it has none."""
    return _configured(tx.config, workspace) or ForgeConfig()


def may_have_forge(config: Config, workspace: str) -> bool:
    """Whether bot.yaml names the workspace's forge, or there is a token to infer one with."""
    configured = _configured(config, workspace)
    return configured.enabled if configured else bool(inference.usual_tokens(config))


async def forge_of(gateway: Gateway, key: str, site: Worksite) -> Forge | None:
    """The workspace's forge. None if bot.yaml names none, and none with a token can be inferred.

    Raises `NoAccess` if bot.yaml names one that cannot be used, and `Failed` for the host.
    """
    config, settings = gateway.config, settings_of(gateway, site.workspace)
    if not may_have_forge(config, site.workspace):
        return None
    remote = await _remote(gateway, key, site) if inference.needs_remote(settings) else None
    try:
        return _client(gateway, site.workspace, inference.repository_of(config, settings, remote))
    except NoAccess:
        if _configured(config, site.workspace):
            raise
        return None


async def connect(gateway: Gateway, workspace: str, repository: Repository) -> Forge:
    """The client for a repository that was found earlier, perhaps under another bot.yaml.

    Raises `NoAccess` without a token for its address, and `Unavailable` if a host must be asked
    for that and none can say.
    """
    if client := gateway.state(_Clients).get((workspace, repository)):
        return client
    settings = settings_of(gateway, workspace)
    if not settings.enabled:
        raise NoAccess("The workspace's `forge` is turned off in bot.yaml.")
    if settings.token or settings.app:
        remote = None if settings.api_url else await _remote_on_any_host(gateway, workspace)
        named = settings.model_copy(update={"repository": repository.name})
        if inference.repository_of(gateway.config, named, remote) != repository:
            raise NoAccess(f"The workspace's forge is no longer at {repository.api_url}.")
    return _client(gateway, workspace, repository)


async def git_login(
    gateway: Gateway, host: str, workspace: str, spec: link.WorkspaceSpec
) -> GitLogin | None:
    """The token of a workspace's forge, for another feature's fetch. None if there is none now."""
    with suppress(ForgeError, Unavailable):
        forge = await forge_of(gateway, new_id(), Worksite(host, new_id(), workspace, spec))
        return await forge.git_login() if forge else None
    return None


def open_client(
    config: Config, settings: ForgeConfig, repository: Repository, network: Network
) -> Client:
    """Make a client, which the caller must close. Raises `NoAccess` without a token."""
    token = inference.token_for(config, settings, repository)
    package = import_module(f"{__package__}.forges.{repository.kind}")
    build: Callable[..., Client] = getattr(package, _CLASS_NAMES[repository.kind])
    return build(repository, settings, token, network)


async def close_clients(gateway: Gateway) -> None:
    """Wait for the gateway to stop or reload, and then close the clients."""
    try:
        await asyncio.Event().wait()
    finally:
        for client in [*gateway.state(_Clients).values()]:
            await client.close()


def _configured(config: Config, workspace: str) -> ForgeConfig | None:
    return config.workspaces[workspace].forge if workspace in config.workspaces else None


def _client(gateway: Gateway, workspace: str, repository: Repository) -> Client:
    clients, config = gateway.state(_Clients), gateway.config
    if (workspace, repository) not in clients:
        network = Network(config.environ, fence=gateway.fence)
        settings = settings_of(gateway, workspace)
        clients[workspace, repository] = open_client(config, settings, repository, network)
    return clients[workspace, repository]


async def _remote(gateway: Gateway, key: str, site: Worksite) -> str | None:
    """A token is meant for the folder that bot.yaml names now, not for an old session's."""
    configured = gateway.config.workspaces.get(site.workspace)
    if configured and configured.forge and Path(site.spec.path) != configured.path:
        site = _site_of(gateway.config, site.host, site.workspace)
    return (await site.perform(gateway, f"{key}:locate", Locate(), Located)).url


async def _remote_on_any_host(gateway: Gateway, workspace: str) -> str | None:
    for host, profile in gateway.hosts.profiles.items():
        has_it = profile.workspaces is None or workspace in profile.workspaces
        if has_it and (host == link.LOCAL or not gateway.hosts[host].is_away):
            try:
                return await _remote(gateway, new_id(), _site_of(gateway.config, host, workspace))
            except link.Failed as error:
                raise Unavailable(f"The workspace's remote cannot be read: {error}") from None
    raise Unavailable(f"No host with the workspace {workspace} is online.")


def _site_of(config: Config, host: str, workspace: str) -> Worksite:
    """The workspace's own folder, as a session that has not begun would see it."""
    spec = replace(config.workspaces[workspace].spec, name=workspace, worktrees=False)
    return Worksite(host, new_id(), workspace, spec)
