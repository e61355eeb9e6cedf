"""Where forges are: a repository's address, the hosts that we know, and their usual variables."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote, urlsplit

from connectors.network import is_loopback

ForgeKind = Literal["github", "gitlab", "gitea"]

API_PATHS: dict[ForgeKind, str] = {"github": "/api/v3", "gitlab": "/api/v4", "gitea": "/api/v1"}
PUBLIC_HOSTS: dict[str, ForgeKind] = {
    "github.com": "github",
    "gitlab.com": "gitlab",
    "gitea.com": "gitea",
    "codeberg.org": "gitea",
}
_PUBLIC_ALIAS = re.compile(
    rf"(?:www\.|ssh\.|altssh\.)?({'|'.join(map(re.escape, PUBLIC_HOSTS))})(?:[-_][\w-]+)?"
)
"""People with two accounts name such hosts as `github.com-work` in ~/.ssh/config."""
_SCP_LIKE = re.compile(r"(?:[^@/]+@)?(\[[^\]/]+\]|[^:/\[\]]{2,}):(?!//)(.*)")
_PRIVATE_DOMAINS = ".localhost", ".local", ".internal", ".lan", ".home.arpa"


@dataclass(frozen=True, slots=True)
class Remote:
    """A repository's address."""

    origin: str
    """The web server's scheme, host and port. For SSH, this is HTTPS on the same host."""
    path: str
    is_ssh: bool = False


def parse_remote(url: str) -> Remote | None:
    """Read an address as git does. None for a folder, and for what is no address."""
    if scp := _SCP_LIKE.fullmatch(url := url.strip()):
        url = f"ssh://{scp[1]}/{scp[2]}"
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    is_web = parts.scheme in ("http", "https")
    if not host or not (is_web or parts.scheme in ("ssh", "git", "git+ssh", "ssh+git")):
        return None
    path = unquote(parts.path).strip("/").removesuffix(".git")
    if public := _PUBLIC_ALIAS.fullmatch(host):
        return Remote(f"https://{public[1]}", path, not is_web)
    origin = _origin(parts.scheme, host, port) if is_web else _origin("https", host, None)
    return Remote(origin, path, not is_web)


def _origin(scheme: str, host: str, port: int | None) -> str:
    is_usual = port in (None, 443 if scheme == "https" else 80)
    return f"{scheme}://{f'[{host}]' if ':' in host else host}{'' if is_usual else f':{port}'}"


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def public_kind(url: str) -> ForgeKind | None:
    """The kind of forge at a web address, if it is one of the hosted ones."""
    host = host_of(url)
    return "github" if host.endswith(".ghe.com") else PUBLIC_HOSTS.get(host)


def api_url_of(kind: ForgeKind, web_url: str) -> str:
    if public_kind(web_url) == "github":
        return f"https://api.{host_of(web_url)}"
    return web_url + API_PATHS[kind]


def web_url_of(api_url: str) -> str:
    if public_kind(hosted := f"https://{host_of(api_url).removeprefix('api.')}") == "github":
        return hosted
    return re.sub(r"/api/v\d$", "", api_url)


def path_below(remote: Remote, api_url: str | None) -> str:
    """A remote's path, without the folder that its forge is served below."""
    folder = urlsplit(web_url_of(api_url)).path if api_url and not remote.is_ssh else ""
    return f"/{remote.path}".removeprefix(f"{folder}/").lstrip("/")


def is_exposed(url: str) -> bool:
    """Whether a token that is sent here would cross the internet unencrypted."""
    if not url.startswith("http:") or is_loopback(host := host_of(url)):
        return False
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(_PRIVATE_DOMAINS)


@dataclass(frozen=True, slots=True, kw_only=True)
class UsualToken:
    """A variable that a forge's own tools read, and the one forge that it is meant for."""

    variable: str
    kind: ForgeKind
    web_url: str
    value: str

    @property
    def api_url(self) -> str:
        return api_url_of(self.kind, self.web_url)


def usual_tokens(environ: Mapping[str, str]) -> list[UsualToken]:
    """Those that are set, with the one that counts first."""
    github = _web_url(environ.get("GH_HOST")) or "https://github.com"
    is_hosted = public_kind(github) == "github"
    hosted, own = (github, None) if is_hosted else ("https://github.com", github)
    meant_for: dict[str, tuple[ForgeKind, str | None]] = {
        "GH_TOKEN": ("github", hosted),
        "GITHUB_TOKEN": ("github", hosted),
        "GH_ENTERPRISE_TOKEN": ("github", own),
        "GITHUB_ENTERPRISE_TOKEN": ("github", own),
        "GITLAB_TOKEN": ("gitlab", _web_url(environ.get("GITLAB_HOST") or "gitlab.com")),
        "GITEA_TOKEN": ("gitea", _web_url(environ.get("GITEA_HOST") or "gitea.com")),
        "FORGEJO_TOKEN": ("gitea", _web_url(environ.get("FORGEJO_HOST") or "codeberg.org")),
    }
    return [
        UsualToken(variable=variable, kind=kind, web_url=web_url, value=value)
        for variable, (kind, web_url) in meant_for.items()
        if web_url and (value := environ.get(variable, "").strip())
    ]


def _web_url(host: str | None) -> str | None:
    remote = parse_remote(host if "://" in host else f"https://{host}") if host else None
    return f"{remote.origin}/{remote.path}".rstrip("/") if remote else None
