"""The part of the gateway's environment that hosts and agents get."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

_PROXY = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_LOOPBACK = "127.0.0.1,localhost"

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)
ALLOWED = (
    *("HOME", "USER", "LOGNAME", "SHELL", "PATH", "TMPDIR", "TERM", "TZ"),
    *("LANG", "LANGUAGE", "LC_*", "XDG_*", "SSH_AUTH_SOCK"),
    *_PROXY,
    *(name.lower() for name in _PROXY),
    *CERTIFICATES,
)
FOR_GITHUB = "GH_*", "GITHUB_TOKEN"


def pick(environ: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    return {
        name: value
        for pattern in patterns
        for name, value in environ.items()
        if fnmatchcase(name, pattern)
    }


def for_host(environ: Mapping[str, str]) -> dict[str, str]:
    """The host's environment. Loopback skips the proxy, so that agents reach our tools."""
    found = pick(environ, (*ALLOWED, "PYTHONPATH"))
    exceptions = found.get("no_proxy") or found.get("NO_PROXY")
    has_proxy = any(name.upper() in _PROXY[:3] and value for name, value in found.items())
    if has_proxy and exceptions != "*":
        found["no_proxy"] = found["NO_PROXY"] = ",".join(filter(None, (exceptions, _LOOPBACK)))
    return found
