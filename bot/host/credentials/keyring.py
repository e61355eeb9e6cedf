"""What a driver uses to swap its agent's credentials for placeholders. It all may block."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.base import inline_secrets
from bot.base.secret_forms import STAND_IN, secrets_among
from bot.host.credentials.model_access import ModelAccess
from bot.host.credentials.routes import INFERENCE, Route
from bot.host.credentials.shared_logins import SharedLogin
from bot.host.home.places import Place, locate
from bot.host.system import mounts
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, real
from bot.link.environment import pick
from bot.link.messages import Failed
from bot.link.user_folders import UserFolder

MIN_INFIX = 12
"""A shorter key, such as `local`, is not looked for inside other values."""


def no_login(remedy: str) -> Failed:
    """The failure of an agent whose login is missing, or is where only the agent can read it."""
    cause = "No login was found in its files, and a sandbox cannot use one in the system's keyring."
    return Failed("not_logged_in", output=f"{cause} {remedy}")


@dataclass(slots=True, kw_only=True, repr=False)
class Keyring:
    """The credentials of one process of a sandboxed agent. `Traits.credentials` fills it in."""

    server: str = ""
    """The tool server's URL."""
    access: ModelAccess | None = None
    site: Site
    command: Sequence[str]
    outside: dict[str, str]
    """The agent's own variables, with their real values. Add those that its settings give it."""
    env: dict[str, str]
    """The variables that it gets. The secrets among its vendor's are then left out."""
    files: dict[Path, str | None]
    """The files that it gets, as for `Launch.start`."""
    routes: list[Route] = field(default_factory=list)
    logins: list[SharedLogin] = field(default_factory=list)
    exposed: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The credentials that cannot be kept out, in words for doctor, each with its variables."""
    unusable: list[str] = field(default_factory=list)
    """For each provider that cannot work in the sandbox, the cause and the remedy."""

    def locate(self, folder: UserFolder) -> Place:
        return locate(folder, self.site, self.outside, self.command[0])

    def read(self, place: Place, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """One of the user's files, parsed. Raises `Failed` if it is not valid.

        It is empty if the agent can write to it, as it says where keys go and what runs outside.
        """
        declared = self.site.sandbox.mounts if self.site.sandbox else ()
        file, home = real(place.source / name), real(Path.home())
        mounted = (real(Path(mount.removesuffix(":rw")).expanduser()) for mount in declared)
        if file.exists() and is_within(file, (it for it in mounted if not home.is_relative_to(it))):
            self.expose(f"all of {place.source / name}, which is among its `mounts`")
        around = mounts.writable(self.site.top, declared)
        is_writable = is_within(file, (it for it in around if not home.is_relative_to(it)))
        return {} if is_writable else place.parsed(name, parse)

    def route(self, provider: str, *, requests: tuple[str, ...] = INFERENCE) -> Route:
        """Open a way to the provider at a base URL."""
        # Of a variable that has two spellings, the agent's own one counts.
        environ = {n: value for n, value in os.environ.items() if n.swapcase() not in self.outside}
        environ |= self.outside
        route = Route(server=self.server, provider=provider, requests=requests, environ=environ)
        route.access = self.access
        self.routes.append(route)
        return route

    def route_variables(
        self, url: str, default: str, *keys: str, requests: tuple[str, ...] = INFERENCE
    ) -> Route:
        """Open a way to a provider whose base URL and keys are in the variables of these names."""
        route = self.route(self.outside.get(url) or default, requests=requests)
        self.env[url] = route.url
        for name in filter(self.outside.get, keys):
            self.env[name] = route.placeholder(self.outside[name])
        return route

    def expose(self, credential: str, *variables: str) -> None:
        """Note a credential that the agent must hold itself, and let these variables in."""
        self.exposed[credential] = variables

    def share_login(self, folder: UserFolder, name: str, *, tokens: tuple[str, ...]) -> None:
        """Hand in a login that cannot be kept out, and keep it in step with its user's.

        The agent gets the JSON file `name`: as it is in `files`, or else whole. `tokens` are the
        keys, at any depth, whose values a refresh changes. Nothing else ever comes back out.
        """
        place = self.locate(folder)
        if place.inside / name not in self.files:
            self.files |= place.rewritten(name, str)
        if text := self.files[place.inside / name]:
            self.logins.append(SharedLogin(place=place, name=name, text=text, fields=tokens))
            self.expose(f"the login in {place.source / name}")

    def masked(self, settings: Any) -> Any:
        """Settings without the secrets that were pasted into their texts, say a rule or a hook."""
        if isinstance(settings, dict):
            return {self.masked(name): self.masked(inner) for name, inner in settings.items()}
        if isinstance(settings, list):
            return [*map(self.masked, settings)]
        if not isinstance(settings, str):
            return settings
        for key in self._keys:
            settings = settings.replace(key, STAND_IN)
        return inline_secrets.without_secrets(settings)

    def without_secrets(self, env: Mapping[str, str], vendors: Iterable[str]) -> dict[str, str]:
        """Leave out the secrets among a vendor's variables, and any copy of a key."""
        theirs = pick(env, vendors)
        kept = pick(env, (name for names in self.exposed.values() for name in names))
        placeholders = [placeholder for route in self.routes for placeholder in route.keys]

        def is_secret(name: str, value: str) -> bool:
            if any(key in value for key in self._keys):
                return True
            is_switch = value.isdigit() or value in ("true", "false")
            if name not in theirs or is_switch or any(it in value for it in placeholders):
                return False
            return bool(secrets_among({name: value}))

        return {n: value for n, value in env.items() if n in kept or not is_secret(n, value)}

    @property
    def _keys(self) -> list[str]:
        return [key for route in self.routes for key in route.fixed_keys if len(key) >= MIN_INFIX]
