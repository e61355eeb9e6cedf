"""What setup and the doctor need of a platform."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from bot.cli.setup.dialog import Dialog, SetupError
from connectors.errors import ConnectorError
from connectors.network import Network

DEADLINE = 20.0
TITLES = {"slack": "Slack", "lark": "Lark or Feishu", "telegram": "Telegram"}

Feature = Literal["always", "emails", "chats", "user groups"]


@dataclass(frozen=True, slots=True)
class Scope:
    name: str
    reason: str
    feature: Feature = "always"


@dataclass(frozen=True, slots=True, kw_only=True)
class Identity:
    """What a platform says of credentials that it accepts."""

    name: str
    scopes: frozenset[str] | None = None
    """None if it does not tell."""

    def lacks(self, needed: Iterable[Scope]) -> list[Scope]:
        return [each for each in needed if self.scopes is not None and each.name not in self.scopes]


@dataclass(frozen=True, slots=True)
class Caution:
    """Something that keeps a working bot from a part of its job."""

    problem: str
    fix: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Visit:
    """What a guide is given to get a bot's credentials with."""

    dialog: Dialog
    network: Network
    scopes: Sequence[Scope]
    api_url: str | None
    registration_urls: Sequence[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class App:
    keys: Mapping[str, str] = field(repr=False)
    """The platform's own keys in the bot's section, with the credentials in the clear."""
    identity: Identity | None
    owner: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Guide:
    settings: type[BaseModel]
    variables: Mapping[str, str]
    """For each key that is a credential, its usual name in the environment."""
    scopes: Sequence[Scope] = ()
    scope_fix: str = ""
    person: str
    """The pattern of a person's id."""
    person_hint: str
    has_directory: bool = True
    """Whether members can be named by e-mail address or by chat."""
    obtain: Callable[[Visit], App]
    """Leads a person to an app's credentials."""
    identify: Callable[[Any, Network], Awaitable[Identity]]
    """Tries the credentials in `settings`, and opens no event socket. Raises `ConnectorError`."""
    inspect: Callable[[Any, Network, Sequence[str]], AsyncIterator[Caution]] | None = None
    """Looks further, given `settings` that work and the owners' ids."""

    def needs(self, members: Sequence[str]) -> list[Scope]:
        is_on: dict[Feature, bool] = {
            "always": True,
            "emails": any("@" in each for each in members),
            "chats": any(each.startswith("chat:") for each in members),
            "user groups": any(each.startswith("group:") for each in members),
        }
        return [scope for scope in self.scopes if is_on[scope.feature]]

    def verify(self, keys: Mapping[str, str | None], network: Network) -> App:
        """The app that these keys belong to, if the platform accepts them."""
        given = {key: value for key, value in keys.items() if value}
        try:
            settings = self.settings.model_validate(given)
            identity = asyncio.run(self.check(settings, network))
        except ValidationError as error:
            problems = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise SetupError("\n".join(problems).replace("Value error, ", "")) from None
        except ConnectorError as error:
            raise SetupError(str(error)) from None
        return App(keys=given, identity=identity)

    async def check(self, settings: BaseModel, network: Network) -> Identity:
        try:
            return await asyncio.wait_for(self.identify(settings, network), DEADLINE)
        except TimeoutError:
            raise ConnectorError(f"No answer came within {DEADLINE:.0f} s.") from None

    async def cautions(
        self, settings: BaseModel, network: Network, owners: Sequence[str]
    ) -> list[Caution]:
        if not self.inspect:
            return []
        try:
            async with asyncio.timeout(DEADLINE):
                return [each async for each in self.inspect(settings, network, owners)]
        except (ConnectorError, TimeoutError) as error:
            return [Caution(f"Not all was checked. {error}".strip(), "Run crewline doctor later.")]


def guide_for(platform: str) -> Guide:
    """Each one loads its platform's SDK."""
    guide: Guide = importlib.import_module("bot.cli.setup.").GUIDE
    return guide


def list_scopes(scopes: Sequence[Scope]) -> str:
    width = max(len(scope.name) for scope in scopes)
    return "\n".join(f"  {scope.name:{width}}  {scope.reason}" for scope in scopes)
