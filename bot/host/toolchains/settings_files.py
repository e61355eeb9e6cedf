"""The files in which package managers keep their settings, and which keys a sandbox gets."""

from collections.abc import Callable
from dataclasses import dataclass

from bot.host.toolchains import logins
from bot.host.toolchains.formats import Keep, as_ini, as_lines, as_toml, as_yaml
from bot.host.toolchains.survey import Survey


@dataclass(frozen=True, slots=True)
class SettingsFile:
    path: str
    """The usual place of the user's file, from the home. The copy is put there too."""
    form: Callable[[list[str], Keep], str]
    keys: str
    """Patterns of the keys that are copied. No token is among them, and no path to a cache."""
    moved_by: str = ""
    """The variable that names the file instead, or with a trailing slash its folder."""
    older: str = ""
    """Where earlier versions of the tool kept the file. The usual place overrides it."""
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
SETTINGS_FILES = (
    SettingsFile(
        ".npmrc",
        as_lines,
        _NPM,
        "NPM_CONFIG_USERCONFIG",
        system="/etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc",
        logins=logins.from_npmrc,
    ),
    SettingsFile(".yarnrc", as_lines, "registry @*:registry"),
    SettingsFile(
        ".yarnrc.yml", as_yaml, "*npmRegistryServer unsafeHttpWhitelist", logins=logins.from_yarnrc
    ),
    SettingsFile(".bunfig.toml", as_toml, _BUN),
    SettingsFile(
        ".config/pip/pip.conf",
        as_ini,
        _PIP,
        "PIP_CONFIG_FILE",
        older=".pip/pip.conf",
        system="/etc/pip.conf /etc/xdg/pip/pip.conf",
    ),
    SettingsFile(
        ".config/uv/uv.toml",
        as_toml,
        _UV,
        "UV_CONFIG_FILE",
        system="/etc/uv/uv.toml",
        logins=logins.from_uv,
    ),
    SettingsFile(".config/uv/.python-version", as_lines, "[!#]*"),
    SettingsFile(
        ".cargo/config.toml",
        as_toml,
        _CARGO,
        "CARGO_HOME/",
        older=".cargo/config",
        logins=logins.from_cargo,
    ),
    SettingsFile(
        ".config/go/env", as_lines, "GOPROXY GOPRIVATE GONO* GOSUMDB GOTOOLCHAIN", "GOENV"
    ),
    SettingsFile(".condarc", as_yaml, _CONDA, "CONDARC", system="/etc/conda/.condarc"),
    SettingsFile(".tool-versions", as_lines, "[!#]*"),
    SettingsFile(".config/mise/config.toml", as_toml, "tools.*", "MISE_GLOBAL_CONFIG_FILE"),
)
