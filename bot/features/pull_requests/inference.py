"""Decides which repository a workspace's forge is, and which token may be sent to it."""

from bot.config import forge_addresses as addresses
from bot.config.forge_addresses import ForgeKind, Remote, UsualToken
from bot.config.forges import ForgeConfig
from bot.config.model import Config
from bot.features.pull_requests.forges.errors import NoAccess
from bot.features.pull_requests.forges.model import Repository


def needs_remote(settings: ForgeConfig) -> bool:
    return not (settings.api_url and settings.repository)


def repository_of(config: Config, settings: ForgeConfig, remote_url: str | None) -> Repository:
    """Fill in what `settings` leaves out. Raises `NoAccess`, which says what to add."""
    remote = addresses.parse_remote(remote_url or "")
    kind, api_url = settings.kind, settings.api_url
    if not (kind and api_url):
        kind, api_url = _forge_at(config, kind, remote)
    if name := settings.repository or (remote and _name_in(remote, kind, api_url)):
        return Repository(kind, api_url, name)
    raise NoAccess(
        f"The workspace's remote is no repository of {addresses.web_url_of(api_url)}. "
        "Add `repository` to its `forge` in bot.yaml."
    )


def token_for(config: Config, settings: ForgeConfig, repository: Repository) -> str | None:
    """The token for a repository that `repository_of` gave. None if an app signs in instead."""
    if settings.app:
        if repository.kind != "github":
            raise NoAccess("Only GitHub has apps. Give the workspace's `forge` a `token` instead.")
        return None
    if settings.token:
        return settings.token.get_secret_value()
    for usual in usual_tokens(config):
        if (usual.kind, usual.api_url) == (repository.kind, repository.api_url):
            return usual.value
    raise NoAccess(
        f"There is no token for {addresses.web_url_of(repository.api_url)}. "
        "Add `token` to the workspace's `forge` in bot.yaml."
    )


def usual_tokens(config: Config) -> list[UsualToken]:
    """The usual variables, except those that bot.yaml may be using for another address."""
    return [
        usual
        for usual in addresses.usual_tokens(config.environ)
        if not any(_takes(settings, usual) for settings in config.forges)
    ]


def _takes(settings: ForgeConfig, usual: UsualToken) -> bool:
    if not (settings.token and settings.token.get_secret_value() == usual.value):
        return False
    # Without a forge, `gh` would send GitHub's variables to the same hosts.
    return settings.api_url != usual.api_url if settings.api_url else usual.kind != "github"


def _forge_at(
    config: Config, kind: ForgeKind | None, remote: Remote | None
) -> tuple[ForgeKind, str]:
    if not remote:
        raise NoAccess(
            "The workspace has no remote on a server. Add one, or add `kind`, `api_url` and "
            "`repository` to its `forge` in bot.yaml."
        )
    host, web_url = addresses.host_of(remote.origin), remote.origin
    found = addresses.public_kind(web_url)
    for usual in addresses.usual_tokens(config.environ):
        if not found and _is_on(remote, usual.web_url):
            found, web_url = usual.kind, usual.web_url
    if kind and found and kind != found:
        raise NoAccess(
            f"The workspace's remote is on {host}, which is not {kind}. "
            "Correct `kind` in its `forge` in bot.yaml, or add `api_url`."
        )
    if not (kind := kind or found):
        raise NoAccess(
            f"It is not known which forge {host} is. "
            "Add `kind` to the workspace's `forge` in bot.yaml: github, gitlab or gitea."
        )
    # On these two, a longer path means that the forge is served below a folder.
    if not found and kind != "gitlab" and not remote.is_ssh:
        web_url = "/".join((web_url, *remote.path.split("/")[:-2]))
    if addresses.is_exposed(web_url):
        raise NoAccess(
            f"The workspace's remote is on {web_url}, where a token would travel unencrypted. "
            "Add an `api_url` with https to its `forge` in bot.yaml."
        )
    return kind, addresses.api_url_of(kind, web_url)


def _is_on(remote: Remote, web_url: str) -> bool:
    if remote.is_ssh:
        return addresses.host_of(remote.origin) == addresses.host_of(web_url)
    return f"{remote.origin}/{remote.path}".startswith(f"{web_url}/")


def _name_in(remote: Remote, kind: ForgeKind, api_url: str) -> str | None:
    """The remote's host may differ from the API's, as an alias for SSH or a proxy does."""
    path = addresses.path_below(remote, api_url)
    names = path.split("/") if kind == "gitlab" else path.split("/")[-2:]
    return "/".join(names) if len(names) > 1 and all(names) else None
