"""Copies the settings of package managers that name a mirror or a version. It all blocks.

Only the keys that are listed here are copied, so no token is, and no path to a user's cache.
"""

import configparser
import io
import logging
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomli_w

from bot.host.toolchains import logins
from bot.host.toolchains.survey import Survey
from bot.link.environment import REGISTRIES, pick

log = logging.getLogger(__name__)

_URL = re.compile(
    r"(https?://)(?:[^\s/]*@|[^\s/:]*:(?!\d+/)[^\s,]*@)?([^\s,|?\"']*)(\?[^\s,\"']*)?"
)
_TOKEN_IN_PATH = re.compile(
    r"(?<=/t/)[\w-]{8,}|(?<=/)(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])[a-zA-Z\d]{16,}(?=/|$)"
)
_CERTIFICATE = re.compile(
    r"""^(?:cafile|cert|cainfo|ssl_verify) ?[=:] ?"?(/[^"\n]+)""", re.MULTILINE
)
_NOT_VERIFIED = re.compile(r"^(strict-ssl|ssl_verify) ?[=:] ?false", re.MULTILINE)
_INSECURE_HOSTS = re.compile(r"(?:trusted|insecure)[-_]host ?=(.*(?:\n[\t ].*)*)", re.IGNORECASE)
_HAS_LOGIN = re.compile(r"://[^\s/]*@|_auth|_password|/t/")

Keep = Callable[[str], bool]
"""Whether a key is copied. That of a nested one is its path, with dots."""


def _lines(texts: list[str], keep: Keep) -> str:
    """Lines of `key=value`, or of `key value`."""
    lines = (line.strip() for text in texts for line in text.splitlines())
    split = ((re.split(r"[\s=]", line)[0].strip("\"'"), line) for line in lines)
    return "".join(f"{line}\n" for line in {k: line for k, line in split if keep(k)}.values())


def _ini(texts: list[str], keep: Keep) -> str:
    parser, written = configparser.RawConfigParser(strict=False), io.StringIO()
    for text in texts:
        parser.read_string(text)
    kept = configparser.RawConfigParser()
    for name in parser.sections():
        kept[name] = {k: v for k, v in parser.items(name) if keep(k.replace("_", "-"))}
    kept.write(written)
    return written.getvalue()


def _toml(texts: list[str], keep: Keep) -> str:
    return tomli_w.dumps(_pruned(tomllib.loads(texts[-1]), keep) or {})


def _yaml(texts: list[str], keep: Keep) -> str:
    from ruamel.yaml import YAML

    yaml, written = YAML(typ="safe"), io.StringIO()
    yaml.default_flow_style = False
    yaml.dump(_pruned(yaml.load(texts[-1]), keep) or {}, written)
    return written.getvalue()


def _pruned(value: Any, keep: Keep, key: str = "") -> Any:
    if isinstance(value, dict):
        parts = {k: _pruned(v, keep, f"{key}.{k}".lstrip(".")) for k, v in value.items()}
        return {name: part for name, part in parts.items() if part is not None} or None
    if isinstance(value, list):
        return [it for part in value if (it := _pruned(part, keep, key)) is not None] or None
    return value if keep(key) else None


@dataclass(frozen=True, slots=True)
class Settings:
    path: str
    """From the home. It is the user's file, and where the copy is put."""
    form: Callable[[list[str], Keep], str]
    keys: str
    """Patterns."""
    moved_by: str = ""
    """The variable that names the file instead, or with a trailing slash its folder."""
    older: str = ""
    """Another place of the file, which counts for less."""
    system: str = ""
    """The files for the whole machine. One that has a login is covered, and goes into the copy."""
    logins: Callable[[Survey, str], None] | None = None
    """Finds the logins that a file has apart from its URLs."""


_NPM = (
    "registry @*:registry strict-ssl cafile ignore-scripts save-exact save-prefix legacy-peer-deps "
    "engine-strict fund audit update-notifier fetch-* min*-release-age before disturl *_mirror"
)
_UV = (
    "*index-url *index-strategy *find-links index.url index.name index.default index.explicit "
    "native-tls system-certs *allow-insecure-host exclude-newer python-preference "
    "python-downloads python-install-mirror"
)
_CARGO = (
    "source.*.replace-with source.*.registry registries.*.index registries.*.protocol "
    "registry.default net.retry net.git-fetch-with-cli http.cainfo http.timeout build.jobs"
)
_PIP = "index-url extra-index-url find-links trusted-host cert timeout retries require-virtualenv"
_CONDA = "channels channel_alias default_channels custom_channels.* channel_priority ssl_verify"
_BUN = "install.registry install.registry.url install.scopes.*.url"
SETTINGS = (
    Settings(
        ".npmrc",
        _lines,
        _NPM,
        "NPM_CONFIG_USERCONFIG",
        system="/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc",
        logins=logins.from_npmrc,
    ),
    Settings(".yarnrc", _lines, "registry @*:registry"),
    Settings(
        ".yarnrc.yml", _yaml, "*npmRegistryServer unsafeHttpWhitelist", logins=logins.from_yarnrc
    ),
    Settings(".bunfig.toml", _toml, _BUN),
    Settings(
        ".config/pip/pip.conf",
        _ini,
        _PIP,
        "PIP_CONFIG_FILE",
        older=".pip/pip.conf",
        system="/etc/pip.conf /etc/xdg/pip/pip.conf",
    ),
    Settings(
        ".config/uv/uv.toml",
        _toml,
        _UV,
        "UV_CONFIG_FILE",
        system="/etc/uv/uv.toml",
        logins=logins.from_uv,
    ),
    Settings(".config/uv/.python-version", _lines, "[!#]*"),
    Settings(
        ".cargo/config.toml",
        _toml,
        _CARGO,
        "CARGO_HOME/",
        older=".cargo/config",
        logins=logins.from_cargo,
    ),
    Settings(".config/go/env", _lines, "GOPROXY GOPRIVATE GONO* GOSUMDB GOTOOLCHAIN", "GOENV"),
    Settings(".condarc", _yaml, _CONDA, "CONDARC", system="/etc/conda/.condarc"),
    Settings(".tool-versions", _lines, "[!#]*"),
    Settings(".config/mise/config.toml", _toml, "tools.*", "MISE_GLOBAL_CONFIG_FILE"),
)


def copy_settings(survey: Survey) -> None:
    """A login in a variable comes first, as it does for the tools."""
    for name, value in pick(survey.environ, REGISTRIES).items():
        survey.variables[name] = _without_passwords(survey, value)
        _note_trust(survey, f"{name}={value}")
    for settings in SETTINGS:
        survey.files[survey.home / settings.path] = None
        try:
            _copy(survey, settings)
        except Exception as error:  # Its text would quote the file.
            log.warning("Could not read all of ~/%s: %s", settings.path, type(error).__name__)
    copies = (*survey.variables.values(), *filter(None, survey.files.values()))
    logins.from_netrc(survey, [url[0] for text in copies for url in _URL.finditer(text)])


def _copy(survey: Survey, settings: Settings) -> None:
    covered = []
    for path in map(Path, settings.system.split()):
        found = re.sub(r"(?m)^\s*(#|;|\S*proxy).*", "", survey.read(path))
        if _HAS_LOGIN.search(found):
            survey.cover(path)
            covered.append(path)
        else:  # It can be read inside as it is.
            _note_trust(survey, _without_passwords(survey, found))
    if not (texts := list(filter(None, map(survey.read, (*covered, *_sources(survey, settings)))))):
        return
    text = settings.form(texts, _matcher(settings.keys))
    survey.files[survey.home / settings.path] = _without_passwords(survey, text)
    _note_trust(survey, text)
    if settings.logins:
        settings.logins(survey, "\n".join(texts) if settings.form is _lines else texts[-1])


def _note_trust(survey: Survey, text: str) -> None:
    """Note how settings check a registry's certificate, so that the proxy does the same."""
    for path in map(Path, _CERTIFICATE.findall(text)):
        survey.authorities.append(path)
        if "PRIVATE KEY" not in survey.read(path):
            survey.show(path)
    insecure = [text] if _NOT_VERIFIED.search(text) else _INSECURE_HOSTS.findall(text)
    survey.unverified.update(re.findall(r"[\w.-]+", " ".join(insecure).lower()))


def _matcher(keys: str) -> Keep:
    def keep(key: str) -> bool:
        is_variable = "env." in key  # mise can give a tool variables, such as a token.
        return not is_variable and any(fnmatchcase(key, pattern) for pattern in keys.split())

    return keep


def _sources(survey: Survey, settings: Settings) -> Iterator[Path]:
    """The user's files, of which the last counts most."""
    if settings.path == ".npmrc":
        nodes = (entry for entry in survey.search_path if survey.watch(entry / "node"))
        yield from [entry.parent / "etc/npmrc" for entry in nodes][:1]
    if settings.older:
        yield survey.home / settings.older
    usual, variable = survey.home / settings.path, settings.moved_by.removesuffix("/")
    if settings.path.startswith(".config/"):
        usual = survey.place("XDG_CONFIG_HOME", ".config") / settings.path.removeprefix(".config/")
    if variable != settings.moved_by:
        yield survey.place(variable, usual.parent) / usual.name
    else:
        yield survey.place(variable, usual)


def _without_passwords(survey: Survey, text: str) -> str:
    """Take the credentials out of each URL, and note them and its host for the proxy."""

    def bare(url: re.Match[str]) -> str:
        host, slash, path = url[2].partition("/")
        survey.registries.setdefault(url[1] + host, [])
        logins.from_url(survey, url[0])
        if url[3] or _TOKEN_IN_PATH.search(slash + path):
            survey.unusable[url[1] + host] = "its URL seems to have a token in its path or query"
        return url[1] + host + _TOKEN_IN_PATH.sub("hidden", slash + path)

    return _URL.sub(bare, text)
