"""Each bot's credentials and scopes."""

from collections.abc import AsyncIterator

from bot.cli.doctor.findings import Finding
from bot.cli.setup.platforms import TITLES, guide_for, list_scopes
from bot.config.model import Config
from connectors.errors import BadCredentials, ConnectorError, Refused
from connectors.network import Network


async def check(config: Config, name: str) -> AsyncIterator[Finding]:
    bot = config.bots[name]
    if bot.platform not in TITLES:
        yield Finding("note", f"{name}: there is no check for {bot.platform}'s credentials.")
        return
    guide = guide_for(bot.platform)
    try:
        identity = await guide.check(bot.settings, Network(config.environ))
    except (BadCredentials, Refused) as error:
        fix = f"Mend that, or run: crewline setup --platform {bot.platform} --name {name}"
        yield Finding("fail", f"{name}: {error}", fix)
        return
    except ConnectorError as error:
        fix = "Check the network, api_url, HTTPS_PROXY and SSL_CERT_FILE."
        yield Finding("fail", f"{name}: {error}", fix)
        return
    yield Finding("ok", f"{name}: the credentials work, as {identity.name}.")
    for caution in await guide.cautions(bot.settings, Network(config.environ), bot.owners):
        yield Finding("warn", f"{name}: {caution.problem}", caution.fix)
    if not guide.scopes:
        return
    if identity.scopes is None:
        yield Finding("note", f"{name}: its scopes were not checked, as the platform told none.")
    elif missing := identity.lacks(guide.needs(bot.members)):
        yield Finding("fail", f"{name}: it lacks scopes:\n{list_scopes(missing)}", guide.scope_fix)
    else:
        yield Finding("ok", f"{name}: it has every scope that it needs.")
