"""The default list, and the hosts that the operator has named in other settings than `network:`."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import urlsplit

from bot.link import environment
from bot.link.destinations import WEB_PORTS, Destination
from bot.link.environment import pick

_REGISTRIES = {
    "Python": "pypi.org pypi.python.org files.pythonhosted.org releases.astral.sh",
    "conda": "conda.anaconda.org repo.anaconda.com",
    "JavaScript": "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com nodejs.org "
    "jsr.io npm.jsr.io",
    "Rust": "crates.io index.crates.io static.crates.io static.rust-lang.org",
    "Go": "proxy.golang.org sum.golang.org",
    "Java": "repo.maven.apache.org repo1.maven.org plugins.gradle.org "
    "plugins-artifacts.gradle.org services.gradle.org maven.google.com dl.google.com",
    "Ruby": "rubygems.org index.rubygems.org",
    ".NET": "api.nuget.org globalcdn.nuget.org",
    "PHP": "packagist.org repo.packagist.org",
    "Dart": "pub.dev",
    "Elixir": "repo.hex.pm builds.hex.pm",
    "Haskell": "hackage.haskell.org",
}
REGISTRIES = tuple(Destination(host) for hosts in _REGISTRIES.values() for host in hosts.split())

_FORGES = {
    "github.com": "github.com api.github.com codeload.github.com *.githubusercontent.com",
    "gitlab.com": "gitlab.com",
    "bitbucket.org": "bitbucket.org api.bitbucket.org",
}
"""The public forges, each with the hosts that serve its API and its downloads."""


def forge_of(remote: str) -> tuple[tuple[Destination, ...], tuple[Destination, ...]]:
    """For a git remote: the operator's own forge, and the default entries for a public one."""
    if "://" not in remote:  # Either `user@host:path`, or a folder.
        found = re.match(r"([^/]+?):(?![^/]*\])", remote)
        remote = f"ssh://{found[1]}" if found else ""
    with contextlib.suppress(ValueError):
        parts = urlsplit(remote)
        host = Destination.parse(parts.hostname or "").host
        if public := _FORGES.get(re.sub(r"^(ssh|altssh|www)\.", "", host)):
            return (), tuple(map(Destination, public.split()))
        if parts.scheme in WEB_PORTS:
            return tuple(in_urls([remote])), ()
        return () if Destination(host).is_loopback else (Destination(host),), ()
    return (), ()


def base_urls(env: Mapping[str, str], vendors: Iterable[str]) -> Iterator[Destination]:
    """The model gateways that the variables of these patterns name."""
    theirs = pick(env, vendors)
    return in_urls(pick(theirs, ("*_URL", "*_ENDPOINT", "*_API_BASE")).values())


def mirrors(env: Mapping[str, str]) -> Iterator[Destination]:
    """The package registries that the variables name."""
    return in_urls(pick(env, environment.REGISTRIES).values())


def in_urls(texts: Iterable[str]) -> Iterator[Destination]:
    for url in re.findall(r"https?://[^\s,|]+", " ".join(texts)):
        with contextlib.suppress(ValueError):
            if not (found := Destination.parse(url)).is_wildcard:
                yield found
