"""Which forge a workspace has, whose token is used there, and whether that token can push."""

import base64
from collections.abc import AsyncIterator

from bot.cli.doctor import workspaces
from bot.cli.doctor.findings import Finding
from bot.config.forge_addresses import parse_remote, web_url_of
from bot.config.forges import ForgeConfig
from bot.config.model import Config
from bot.features.pull_requests import access, inference
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from connectors.network import Network


async def check(config: Config, name: str) -> AsyncIterator[Finding]:
    named, network = config.workspaces[name].forge, Network(config.environ)
    settings, remote = named or ForgeConfig(), await workspaces.remote_url(config, name)
    if not settings.enabled or not (named or parse_remote(remote or "")):
        return
    try:
        repository = inference.repository_of(config, settings, remote)
        client = access.open_client(config, settings, repository, network)
    except NoAccess as error:
        if named:
            yield Finding("fail", f"{name}: its forge cannot be used.", str(error))
        else:
            text = f"{name}: it has no forge, so /pr uses gh, and pull requests are not followed."
            yield Finding("note", text, str(error))
        return
    address = f"{web_url_of(repository.api_url)}/{repository.name}"
    title = f"{name}: its forge is {repository.kind}, at {address}."
    try:
        finding = await _sign_in(client, settings, network, f"workspaces.{name}.forge")
    finally:
        await client.close()
    yield Finding(finding.level, f"{title}\n{finding.text}", finding.fix)


async def _sign_in(forge: Forge, settings: ForgeConfig, network: Network, key: str) -> Finding:
    pushed_to = settings.fork or forge.repository.name
    permissions = "docs/forges.md lists the permissions that it needs."
    try:
        login = await forge.login()
        await forge.versions()
        can_push = await _can_push(forge, pushed_to, network)
    except Unavailable as error:
        fix = f"Check the network, {key}.api_url, HTTPS_PROXY and SSL_CERT_FILE."
        return Finding("fail", f"It cannot be reached: {error}", fix)
    except NotFound as error:
        fix = f"Check the names and api_url in {key}, and that the token may see the repository."
        return Finding("fail", f"The repository is not found: {error}", fix)
    except ForgeError as error:
        fix = f"Check {key}.{'app' if settings.app else 'token'}. {permissions}"
        return Finding("fail", f"It refuses the bot: {error}", fix)
    if can_push:
        return Finding("ok", f"The bot acts as {login}, and its token can push to {pushed_to}.")
    fix = f"Give the account and its token write access, or set {key}.fork. {permissions}"
    return Finding("fail", f"The bot acts as {login}, but cannot push to {pushed_to}.", fix)


async def _can_push(forge: Forge, repository: str, network: Network) -> bool:
    """Ask what a push asks first, which depends on both the account and the token's scope."""
    import aiohttp

    login, url = await forge.git_login(), await forge.clone_url(repository)
    if not url.startswith(login.url):
        raise ForgeError(f"Its repositories are at {url}, where the token is not sent.")
    basic = base64.b64encode(f"{login.user}:{login.password}".encode()).decode()
    try:
        async with network.session() as http:
            answer = await http.get(
                f"{url}/info/refs?service=git-receive-pack",
                headers={"Authorization": f"Basic {basic}"},
                allow_redirects=False,
            )
            answer.close()
    except aiohttp.ClientError as error:
        raise Unavailable(str(error)) from None
    if answer.status >= 500:
        raise Unavailable(f"git got HTTP {answer.status}")
    return answer.status == 200
