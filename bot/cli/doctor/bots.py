"""Checks each bot with its platform's guide. Setup runs the same checks on a new bot."""

import asyncio
import textwrap
from collections.abc import AsyncIterator, Iterator, Sequence

from pydantic import BaseModel

from bot.base.deadlines import within
from bot.cli.doctor.findings import Finding
from bot.config.bots import load_platform
from bot.config.model import Config
from connectors.errors import BadCredentials, ConnectorError, Refused, UnknownCode
from connectors.guide import Account, Caution, Guide, list_scopes
from connectors.network import Network

DEADLINE = 20.0
WIDTH = 88


async def check(config: Config, name: str) -> AsyncIterator[Finding]:
    bot = config.bots[name]
    if not (load_guide := load_platform(bot.platform).guide):
        yield Finding("note", f"{name}: there is no check for {bot.platform}'s credentials.")
        return
    guide, network = load_guide(), Network(config.environ)
    try:
        account = await identify(guide, bot.settings, network)
    except (BadCredentials, Refused) as error:
        fix = f"Mend that, or run: crewline setup --platform {bot.platform} --name {name}"
        yield Finding("fail", f"{name}: {error}", fix)
        return
    except ConnectorError as error:
        has_answered = isinstance(error, UnknownCode) or getattr(error, "after", None)
        fix = (
            "Try again later."
            if has_answered
            else "Check the network, api_url, HTTPS_PROXY and SSL_CERT_FILE."
        )
        yield Finding("fail", f"{name}: {error}", fix)
        return
    proof = "credentials" if guide.credentials else "settings"
    yield Finding("ok", f"{name}: the {proof} work, as {account.name}.")
    for caution in await cautions(guide, bot.settings, network, bot.owners):
        yield Finding(
            "note" if caution.is_extra else "warn", f"{name}: {caution.problem}", caution.fix
        )
    for finding in _scopes(name, guide, account, bot.members) if guide.scopes else ():
        yield finding


def _scopes(name: str, guide: Guide, account: Account, members: Sequence[str]) -> Iterator[Finding]:
    if account.scopes is None:
        yield Finding("note", f"{name}: its scopes were not checked, as the platform told none.")
        return
    granted = ", ".join(sorted(account.scopes)) or "none"
    listed = textwrap.indent(textwrap.fill(granted, WIDTH, break_on_hyphens=False), "  ")
    yield Finding("note", f"{name}: it has been granted these scopes:\n{listed}")
    missing = account.lacks(guide.needs(members))
    if needed := [scope for scope in missing if not scope.is_optional]:
        yield Finding("fail", f"{name}: it lacks scopes:\n{list_scopes(needed)}", guide.scope_fix)
    else:
        yield Finding("ok", f"{name}: it has every scope that it needs.")
    if optional := [scope for scope in missing if scope.is_optional]:
        text = f"{name}: it lacks optional scopes. It works without them, and with them it could:"
        yield Finding("warn", f"{text}\n{list_scopes(optional)}", guide.scope_fix)
    for scope, extra in guide.extras.items():
        if scope not in account.scopes:
            yield Finding(
                "note", f"{name}: it lacks the optional {scope}. {extra.problem}", extra.fix
            )


async def identify(guide: Guide, settings: BaseModel, network: Network) -> Account:
    try:
        return await within(DEADLINE, guide.identify(settings, network))
    except TimeoutError:
        raise ConnectorError(f"No answer came within {DEADLINE:.0f} s.") from None


async def cautions(
    guide: Guide, settings: BaseModel, network: Network, owners: Sequence[str]
) -> list[Caution]:
    if not guide.inspect:
        return []
    try:
        async with asyncio.timeout(DEADLINE):
            return [caution async for caution in guide.inspect(settings, network, owners)]
    except (ConnectorError, TimeoutError) as error:
        return [Caution(f"Not all was checked. {error}".strip(), "Run crewline doctor later.")]
