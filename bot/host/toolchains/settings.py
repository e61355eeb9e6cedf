"""Copies package managers' settings for a sandbox, without their logins. It all blocks."""

import logging
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from bot.host.toolchains import logins
from bot.host.toolchains.formats import Keep, as_lines
from bot.host.toolchains.settings_files import SETTINGS_FILES, SettingsFile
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


def copy_settings(survey: Survey) -> None:
    """Variables are read before files, so that a login in one wins, as it does for the tools."""
    for name, value in pick(survey.environ, REGISTRIES).items():
        survey.variables[name] = _without_passwords(survey, value)
        _note_trust(survey, f"{name}={value}")
    for settings in SETTINGS_FILES:
        survey.files[survey.home / settings.path] = None
        try:
            _copy(survey, settings)
        except Exception as error:  # The error's text could quote a secret in the file.
            log.warning("Could not read all of ~/%s: %s", settings.path, type(error).__name__)
    copies = (*survey.variables.values(), *filter(None, survey.files.values()))
    logins.from_netrc(survey, [url[0] for text in copies for url in _URL.finditer(text)])


def _copy(survey: Survey, settings: SettingsFile) -> None:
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
        settings.logins(survey, "\n".join(texts) if settings.form is as_lines else texts[-1])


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


def _sources(survey: Survey, settings: SettingsFile) -> Iterator[Path]:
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
