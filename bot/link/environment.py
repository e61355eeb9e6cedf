"""The part of the gateway's environment that hosts and agents get."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import translate
from functools import lru_cache

_PROXY = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_LOOPBACK = "127.0.0.1,localhost"

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)
PROXIES = (*_PROXY, *(name.lower() for name in _PROXY))
ALLOWED = (
    *("HOME", "USER", "LOGNAME", "SHELL", "PATH", "TMPDIR", "TERM", "TZ"),
    *("LANG", "LANGUAGE", "LC_*", "XDG_*", "SSH_AUTH_SOCK"),
    *PROXIES,
    *CERTIFICATES,
)
REGISTRIES = (
    *("PIP_*INDEX_URL", "PIP_TRUSTED_HOST", "UV_*INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "YARN_*REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "CARGO_REGISTRIES_*_INDEX"),
)
"""These name mirrors. A sandbox gets them without their passwords."""
REGISTRY_LOGINS = (
    *("*NPM*_TOKEN", "NODE_AUTH_TOKEN", "ARTIFACTORY_*", "NEXUS_*", "CODEARTIFACT_AUTH_TOKEN"),
    *("UV_INDEX_*_USERNAME", "UV_INDEX_*_PASSWORD", "CARGO_REGISTRIES_*_TOKEN", "NETRC"),
)
"""The host adds these to a sandbox's downloads. No program that it starts gets them."""
TOOL_CHOICES = (
    *("JAVA_HOME", "GOROOT", "CONDA_PREFIX", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"),
    *("UV_NATIVE_TLS", "UV_SYSTEM_CERTS"),
)
"""A sandbox gets these as they are."""
TOOL_PLACES = (
    *("NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PNPM_HOME", "BUN_INSTALL", "PYENV_ROOT", "RBENV_ROOT"),
    *("UV_PYTHON_INSTALL_DIR", "RUSTUP_HOME", "CARGO_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
    *("SDKMAN_DIR", "HOMEBREW_PREFIX", "NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE"),
    *("UV_CONFIG_FILE", "GOENV", "CONDARC", "MISE_GLOBAL_CONFIG_FILE"),
)
"""These tell the host where the user's tools and their settings are."""
FOR_TOOLS = *REGISTRIES, *REGISTRY_LOGINS, *TOOL_CHOICES, *TOOL_PLACES
FOR_GITHUB = "GH_*", "GITHUB_TOKEN"


def pick(environ: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    is_wanted = _matcher(tuple(patterns))
    return {name: environ[name] for name in environ if is_wanted(name)}


@lru_cache(maxsize=64)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """One expression for them all, since every program's start waits for this."""
    return re.compile("|".join(map(translate, patterns)) or "(?!)").match


def for_host(environ: Mapping[str, str]) -> dict[str, str]:
    """The host's environment. Loopback skips the proxy, so that agents reach our tools."""
    found = pick(environ, (*ALLOWED, *FOR_TOOLS, "PYTHONPATH"))
    exceptions = found.get("no_proxy") or found.get("NO_PROXY")
    has_proxy = any(name.upper() in _PROXY[:3] and value for name, value in found.items())
    if has_proxy and exceptions != "*":
        found["no_proxy"] = found["NO_PROXY"] = ",".join(filter(None, (exceptions, _LOOPBACK)))
    return found
