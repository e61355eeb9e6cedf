"""OpenCode's providers, whose keys are in its configuration, in auth.json and in variables."""

import json
from collections import defaultdict
from collections.abc import Iterator
from string import Template

from bot.base.secrecy import is_secret
from bot.base.secret_forms import secrets_among
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.routes import Route, new_placeholder
from bot.host.drivers.acp.sandboxed import documents, opencode_catalogue
from bot.host.drivers.acp.sandboxed.documents import section, sections, texts
from bot.host.drivers.acp.sandboxed.opencode_catalogue import Listing
from bot.host.drivers.acp.traits import OPENCODE_DATA
from bot.host.drivers.base import Json

AUTH = "auth.json"
ROUTES = "CREWLINE_ROUTES"
"""Tells our plugin the route for each address that OpenCode knows without being told.

A provider that cannot work has the reason instead, which the plugin gives as its error.
"""

_AUTH_CONTENT = "OPENCODE_AUTH_CONTENT"
_NO_ADDRESS = (
    "The provider {0} does not work in the sandbox, because its address is not known. "
    "Set provider.{0}.options.baseURL in your global opencode.json."
)
_TOKENS = "access", "refresh", "expires"
_OF_THE_FORGE = "GITHUB_TOKEN", "GITLAB_TOKEN"
"""Whoever passes these on means them for the forge, and not for its models."""


def keep_out(keyring: Keyring, config: Json) -> dict[str, Json]:
    """Route every provider that has a key or an address. Return their entries for the sandbox."""
    data, catalogue = keyring.locate(OPENCODE_DATA), opencode_catalogue.read(keyring)
    logins = saved_logins(keyring)
    entries, swap = sections(config, "provider"), _Swap(keyring)
    for name in sorted({*entries, *logins, *catalogue}):
        entry, listing = entries.get(name, {}), catalogue.get(name, Listing())
        if is_enabled(config, name):
            swap.provider(name, entry, logins.get(name, {}), listing)
        else:
            swap.variables(entry, listing, [])
    keyring.env[ROUTES] = json.dumps(swap.routes)
    keyring.env.pop(_AUTH_CONTENT, None)
    keyring.files[data.inside / AUTH] = json.dumps(swap.logins)
    if any(login.get("type") != "api" for login in swap.logins.values()):
        keyring.share_login(OPENCODE_DATA, AUTH, tokens=_TOKENS)
    return entries


def saved_logins(keyring: Keyring) -> dict[str, Json]:
    given, data = keyring.outside.get(_AUTH_CONTENT), keyring.locate(OPENCODE_DATA)
    return sections(json.loads(given) if given else keyring.read(data, AUTH, json.loads))


def is_enabled(config: Json, provider: str) -> bool:
    is_listed = provider in texts(config.get("enabled_providers", [provider]))
    return is_listed and provider not in texts(config.get("disabled_providers"))


class _Swap:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring
        # One variable may hold the key of several providers, so a key has one placeholder.
        self._placeholders: dict[str, str] = defaultdict(new_placeholder)
        self.logins: dict[str, Json] = {}
        self.routes: dict[str, dict[str, str] | str] = {}

    def provider(self, name: str, entry: Json, login: Json, listing: Listing) -> None:
        """Change a provider's entry, so that it has routes for addresses, and no secret."""
        keyring, options = self._keyring, section(entry, "options")
        if not (entry or login or self._keys_in_variables(entry, listing)):
            return
        routes = [*self._route_written_addresses(entry)]
        if login and login.get("type") != "api":
            self.logins[name] = login  # OpenCode refreshes it, and chooses the address itself.
        elif not options.get("baseURL"):
            unwritten = map(keyring.route, self._unwritten_addresses(name, entry, login, listing))
            routes += (added := [*unwritten])
            if added:
                self.routes[name] = {route.provider: route.url for route in added}
            has_key = login or options.get("apiKey") or self._keys_in_variables(entry, listing)
            if has_key and not routes:
                self.routes[name] = problem = _NO_ADDRESS.format(name)
                keyring.unusable.append(problem)
        self.variables(entry, listing, routes)
        if options.get("apiKey"):
            options["apiKey"] = self._placeholder(options["apiKey"], routes)
        if login.get("type") == "api":
            key = self._placeholder(login.get("key"), routes)
            self.logins[name] = documents.scrubbed(keyring, login) | {"key": key}
        for holder in (options, *sections(entry, "models").values()):
            documents.move_headers(keyring, section(holder, "headers"), routes)

    def variables(self, entry: Json, listing: Listing, routes: list[Route]) -> None:
        for variable, key in self._keys_in_variables(entry, listing).items():
            self._keyring.env[variable] = self._placeholder(key, routes)

    def _keys_in_variables(self, entry: Json, listing: Listing) -> dict[str, str]:
        names = {*listing.env, *texts(entry.get("env"))}.difference(_OF_THE_FORGE)
        given = {name: value for name in names if (value := self._keyring.outside.get(name))}
        # A cloud's SDK signs requests with these itself, so no placeholder would work.
        if signing := [name for name in given if name.endswith(("_ACCESS_KEY", "_ACCESS_KEY_ID"))]:
            self._keyring.expose("your AWS credentials", *signing)
        return {
            name: key
            for name, key in given.items()
            if name not in signing and secrets_among({name: key})
        }

    def _placeholder(self, key: object, routes: list[Route]) -> str:
        placeholder = self._placeholders[str(key)]
        for route in routes:
            route.placeholder(str(key), spelled=placeholder)
        for name, value in self._keyring.env.items():
            if value == key and (len(value) >= documents.MIN_SECRET or is_secret(name, value)):
                self._keyring.env[name] = placeholder
        return placeholder

    def _route_written_addresses(self, entry: Json) -> Iterator[Route]:
        models = (section(model, "provider") for model in sections(entry, "models").values())
        holders = (section(entry, "options"), "baseURL"), *((it, "api") for it in (entry, *models))
        for holder, key in holders:
            if url := holder.get(key):
                route = self._keyring.route(Template(url).safe_substitute(self._keyring.outside))
                holder[key] = route.url
                yield route

    def _unwritten_addresses(
        self, name: str, entry: Json, login: Json, listing: Listing
    ) -> set[str]:
        env = {"AWS_REGION": "us-east-1"} | self._keyring.outside
        options = section(login, "metadata") | section(entry, "options")
        for variable, option in opencode_catalogue.OPTIONS.items():
            env[variable] = options.get(option) or env.get(variable, f"${{{variable}}}")
        is_moved = name in ("anthropic", "openai") and env.get(f"{name.upper()}_BASE_URL")
        urls = [is_moved] if is_moved else listing.addresses()
        spelled = (Template(url).safe_substitute(env).rstrip("/") for url in urls)
        return {url for url in spelled if "$" not in url}
