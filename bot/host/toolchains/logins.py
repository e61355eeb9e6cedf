"""Finds the user's logins for package registries, which the proxy adds outside. It all blocks."""

import contextlib
import netrc
import re
import tomllib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote, urlsplit

from bot.host.system.mirrors import Login
from bot.host.toolchains.survey import Survey

PLACEHOLDER = "crewline-placeholder"

_NPM_SETTING = re.compile(
    r"""^\s*["']?([^#;\s="']+)["']?\s*=\s*["']?(.*?)["']?\s*$""", re.MULTILINE
)
_NPM_LOGIN = re.compile(r"(?:(//.*):)?(_authToken|_auth|_password)")
_REFERENCE = re.compile(r"\$\{(\w+)(?:\?|:?-[^}]*)?\}")
_INDEX = re.compile(r"(?<=/)\+?simple/$")
_NPM = "https://registry.npmjs.org/"


def from_url(survey: Survey, url: str) -> None:
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url)).username or parts.password:
            pair = unquote(parts.username or ""), unquote(parts.password or "")
            _add_password(survey, url, *pair)


def from_npmrc(survey: Survey, text: str) -> None:
    settings = dict(_NPM_SETTING.findall(text))
    for key, written in settings.items():
        if found := _NPM_LOGIN.fullmatch(key):
            user = settings.get(key.replace("_password", "username"), "")
            for url in _npm_registries(settings, found[1]):
                if value := _expanded(survey, url, written):
                    _add_for_npm(survey, url, found[2], user, value)


def _npm_registries(settings: dict[str, str], scope: str | None) -> list[str]:
    """The registries that a login is for. One for a whole host opens only those that are named."""
    if not scope:
        return [settings.get("registry", _NPM)]
    named = (f"{url.rstrip('/')}/" for key, url in settings.items() if key.endswith("registry"))
    scope = f"{scope.rstrip('/')}/"
    return [url for url in named if url.partition(":")[2].startswith(scope)] or [f"https:{scope}"]


def _add_for_npm(survey: Survey, url: str, kind: str, user: str, value: str) -> None:
    if kind == "_authToken":
        _add(survey, url, f"Bearer {value}")
        return
    with contextlib.suppress(ValueError):
        password = b64decode(value).decode()
        if kind == "_auth":
            user, _, password = password.partition(":")
        _add_password(survey, url, user, password)


def from_yarnrc(survey: Survey, text: str) -> None:
    from ruamel.yaml import YAML

    top = YAML(typ="safe").load(text)
    usual = top.get("npmRegistryServer", "https://registry.yarnpkg.com")
    places = [(it.get("npmRegistryServer", usual), it) for it in _tables(top, "npmScopes").values()]
    for url, place in (*_tables(top, "npmRegistries").items(), *places, (usual, top)):
        url = re.sub("^//", "https://", url)
        if token := _expanded(survey, url, place.get("npmAuthToken", "")):
            _add(survey, url, f"Bearer {token}")
        elif ":" in (pair := _expanded(survey, url, place.get("npmAuthIdent", ""))):
            _add_password(survey, url, *pair.split(":", 1))


def from_uv(survey: Survey, text: str) -> None:
    for index in tomllib.loads(text).get("index", ()):
        name = f"UV_INDEX_{_as_variable(index.get('name', ''))}"
        if password := survey.environ.get(f"{name}_PASSWORD"):
            _add_password(
                survey, index["url"], survey.environ.get(f"{name}_USERNAME", ""), password
            )


def from_cargo(survey: Survey, text: str) -> None:
    """The sandbox gets a placeholder, as without a token Cargo does not try such a registry."""
    saved = tomllib.loads(survey.read(survey.place("CARGO_HOME", ".cargo") / "credentials.toml"))
    for name, registry in _tables(tomllib.loads(text), "registries").items():
        variable = f"CARGO_REGISTRIES_{_as_variable(name)}_TOKEN"
        token = (registry | _tables(saved, "registries").get(name, {})).get("token")
        if token := survey.environ.get(variable, token):
            _add(survey, registry.get("index", "").removeprefix("sparse+"), token)
            survey.variables[variable] = PLACEHOLDER
            survey.variables["CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS"] = "cargo:token"


def from_netrc(survey: Survey, urls: Iterable[str]) -> None:
    """Only an entry that names a registry's host counts, and only for that registry's path."""
    if survey.read(file := survey.place("NETRC", ".netrc")):
        with contextlib.suppress(netrc.NetrcParseError, OSError, ValueError):
            hosts = netrc.netrc(file).hosts
            for url in urls:
                if entry := hosts.get(urlsplit(url).hostname or ""):
                    _add_password(survey, url, entry[0], entry[2] or "")


def _origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _add_password(survey: Survey, url: str, user: str, password: str) -> None:
    encoded = b64encode(f"{user}:{password}".encode()).decode()
    secret = password or user
    _add(survey, url, f"Basic {encoded}", secret, b64encode(secret.encode()).decode())


def _add(survey: Survey, url: str, header: str, *secrets: str) -> None:
    if re.match("https?://", url) and re.fullmatch("[!-~]+( [!-~]+)?", header):
        prefix = _INDEX.sub("", unquote(urlsplit(url).path).rstrip("/") + "/")
        login = Login(prefix, header, (header.split()[-1], *secrets))
        survey.registries.setdefault(_origin_of(url), []).append(login)


def _expanded(survey: Survey, url: str, value: str) -> str:
    """A value with each `${NAME}` replaced. It is empty if the host lacks one of the variables."""
    for name in _REFERENCE.findall(value):
        if not survey.environ.get(name):
            survey.unusable[_origin_of(url)] = (
                f"its login comes from ${name}, which is not passed to the host"
            )
            return ""
    return _REFERENCE.sub(lambda found: survey.environ[found[1]], value)


def _tables(document: dict[str, Any], key: str) -> dict[str, dict[str, Any]]:
    return document.get(key) or {}


def _as_variable(name: str) -> str:
    return re.sub(r"\W", "_", name).upper()
