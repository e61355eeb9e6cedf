"""A package registry that the user's settings name, and the logins that stay outside for it."""

import re
import ssl
from dataclasses import dataclass, field
from urllib.parse import unquote

_ODD = re.compile(r"(^|/)\.\.?(/|$)|//|[?;%\\\x00-\x1f]")
_NO_PACKAGE = re.compile(
    r"""
    ((.*/)?api/npm/[^/]+/)? ( -/(?!package/|v1/search) | auth/(?!@v/)[^/] )  # Tokens, the password.
    | (.*/)?api/npm/auth
    | (artifactory/)?api/ (?! npm/ | pypi/ | (v4/(\w+/[^/]+/(-/)?)?)?packages/ )  # The host's API.
    | service/rest/
    """,
    re.VERBOSE,
)
_PACKAGE_FILE = re.compile(
    r"(?!.*/auth/[^-]).*(\.whl(\.metadata)?|/-/.*\.tgz|/(pypi|packages)/.*\.tar\.gz|/crates/.*/download)"
)


@dataclass(frozen=True, slots=True)
class Login:
    prefix: str
    """The registry's path on its host, with a slash at each end."""
    authorization: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True, slots=True)
class Tls:
    inside: ssl.SSLContext
    """For the sandbox's end of a connection, with a certificate that only sandboxes trust."""
    outside: ssl.SSLContext


@dataclass(frozen=True, slots=True)
class Mirror:
    origin: str
    logins: tuple[Login, ...] = ()
    """Of two for the same path, the first counts."""
    tls: Tls | None = None

    def login_for(self, method: str, target: str) -> Login | None:
        """A login is only for reading packages. The same one often opens far more of its host."""
        if method not in ("GET", "HEAD") or _ODD.search(path := unquote(target)):
            return None
        below = [login for login in self.logins if path.startswith(login.prefix)]
        login = max(below, key=lambda it: len(it.prefix), default=None)
        if _PACKAGE_FILE.fullmatch(path):  # Many registries keep the files beside their index.
            return login or next(iter(self.logins), None)
        return login if login and not _NO_PACKAGE.match(path, len(login.prefix)) else None
