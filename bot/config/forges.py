"""A workspace's `forge`: where its pull requests are, and how they are followed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from bot.base.masking import MIN_LENGTH
from bot.config import forge_addresses as addresses
from bot.config.fields import (
    AnyCase,
    ConfigPath,
    Duration,
    Section,
    from_config_folder,
    problems_at,
    suggest,
)
from bot.config.forge_addresses import API_PATHS
from bot.config.forge_addresses import ForgeKind as ForgeKind
from bot.config.triggers import Secret
from connectors.network import is_base_url, is_loopback

MAX_KEY = 2**16

_KINDS: dict[str, ForgeKind] = {kind: kind for kind in API_PATHS} | {"forgejo": "gitea"}
_PEM = re.compile(r"-----BEGIN ((?:RSA )?PRIVATE KEY)-----([\sA-Za-z0-9+/=]+)-----END \1-----")


def _one_word(token: SecretStr) -> SecretStr:
    if not (text := token.get_secret_value().strip()):
        raise ValueError("this is empty; give it a value")
    if not re.fullmatch(r"[!-~]+", text):
        raise ValueError("write the token alone, with no space and no word before it")
    if re.fullmatch(r"\$[A-Za-z_]\w*", text):
        raise ValueError("write a variable with braces, such as ${GH_TOKEN}")
    return SecretStr(text)


@contextmanager
def _about(key: str) -> Iterator[None]:
    """Report a `ValueError` at this key's line."""
    try:
        yield
    except ValueError as error:
        raise problems_at([((key,), str(error))]) from None


class GitHubApp(Section):
    id: str
    private_key: SecretStr
    """The key in PEM form. In bot.yaml, it may also be the path of the key's file."""
    installation: PositiveInt | None = None
    """If it is not given, the forge is asked."""
    key_file: ConfigPath | None = None
    """The file that the key was read from."""

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        values = super().complete(values, info)
        if not isinstance(key := values.get("private_key"), str):
            return values
        with _about("private_key"):
            file = None if "-----" in key else from_config_folder(Path(key.strip()), info)
            return {**values, "private_key": _pem(_read(file) if file else key), "key_file": file}


def _read(file: Path) -> str:
    try:
        with file.open(encoding="ascii", errors="ignore") as opened:
            return opened.read(MAX_KEY)
    except OSError as error:  # The path is not shown, since it may be a mangled key.
        raise ValueError(
            f"this is neither a key in PEM form, nor a file that can be read ({error.strerror})"
        ) from None


def _pem(text: str) -> str:
    """The key with its line breaks, which a variable or a folded line may have lost."""
    if not (found := _PEM.search(text.replace("\\n", "\n"))):
        raise ValueError("this is not an app's private key; use the .pem file that GitHub made")
    label, lines = found[1], re.findall(r".{1,64}", "".join(found[2].split()))
    return "\n".join((f"-----BEGIN {label}-----", *lines, f"-----END {label}-----\n"))


class ForgeConfig(Section):
    """Whatever is left out of `kind`, `repository` and `api_url` is inferred from the remote."""

    enabled: bool = True
    """`forge: false` is short for turning this off."""
    kind: ForgeKind | None = None
    repository: str | None = None
    api_url: str | None = None
    """If this is set, so is `kind`."""
    token: Annotated[SecretStr, AfterValidator(_one_word)] | None = None
    app: GitHubApp | None = None
    fork: str | None = None
    """Branches are pushed to this repository instead."""
    draft: bool = False
    merge_method: Annotated[Literal["merge", "squash", "rebase"], AnyCase] | None = None
    poll_every: Annotated[Duration, Field(gt=0)] = 30
    max_rounds: NonNegativeInt = 5
    """How many turns the forge may start for a pull request before a person must go on."""
    webhook_secret: Secret | None = None

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        values = super().complete(values, info)
        texts = {key: value.strip() for key, value in values.items() if isinstance(value, str)}
        found: dict[str, Any] = {}
        with _about("kind"):
            kind = _kind(texts["kind"]) if "kind" in texts else None
        api_url, remote = None, _remote(texts.get("repository", ""))
        if "api_url" in texts:
            with _about("api_url"):
                kind, api_url = _api(kind, texts["api_url"])
        elif remote:
            with _about("repository"):
                kind, api_url = _api(kind, remote.origin, is_web=True)
        for key in texts.keys() & {"repository", "fork"}:
            with _about(key):
                found[key] = _name(kind, api_url, texts[key])
        found |= {"kind": kind} if kind else {}
        return values | found | ({"api_url": api_url} if api_url else {})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.app and self.token:
            raise problems_at([(("app",), "give either a token or an app, not both")])
        if self.app and self.kind not in (None, "github"):
            raise problems_at([(("app",), f"only GitHub has apps; give {self.kind} a `token`")])
        return self

    def credentials(self, environ: Mapping[str, str]) -> set[str]:
        """Its secrets. Without a token of its own, those are the variables that it may use."""
        secrets = {it.get_secret_value() for it in (self.token, self.webhook_secret) if it}
        if self.app:
            key = self.app.private_key.get_secret_value()
            secrets |= {key, *re.findall(r"(?m)^\S{64}$", key)}
        elif self.enabled and not self.token:
            secrets |= {
                usual.value
                for usual in addresses.usual_tokens(environ)
                if self.kind in (None, usual.kind) and self.api_url in (None, usual.api_url)
            }
        # No forge makes a shorter one, and it would be found in ordinary words.
        return {secret for secret in secrets if len(secret) >= MIN_LENGTH}


def _spelled_out(value: Any) -> Any:
    """`forge` may be one word: a kind, a repository, or whether there is a forge at all."""
    if not isinstance(value, str | bool):
        return value
    if (word := str(value).strip().lower()) in ("false", "off", "no", "none"):
        return {"enabled": False}
    if word in ("true", "on", "yes", "auto"):
        return {}
    return {"repository" if "/" in word else "kind": value}


ForgeKey = Annotated[ForgeConfig | None, BeforeValidator(_spelled_out)]


def _kind(text: str) -> ForgeKind:
    if not (kind := _KINDS.get(text.lower())):
        raise ValueError(f"no such kind of forge; {suggest(text, _KINDS)}")
    return kind


def _remote(text: str) -> addresses.Remote | None:
    is_hosted = text.partition("/")[0].lower() in addresses.PUBLIC_HOSTS
    return addresses.parse_remote(f"https://{text}" if is_hosted else text)


def _api(kind: ForgeKind | None, text: str, *, is_web: bool = False) -> tuple[ForgeKind, str]:
    """The API's kind and address, for that address or the web server's."""
    url = text if "://" in text else f"https://{text}"
    if not ((parsed := addresses.parse_remote(url)) and is_base_url(url)):
        raise ValueError("write an address such as https://git.example.com/api/v1, with no login")
    if addresses.is_exposed(parsed.origin):
        raise ValueError("the token would travel unencrypted; use https://")
    url = f"{parsed.origin}/{parsed.path}".rstrip("/")
    web_url = addresses.web_url_of(parsed.origin)
    hosted = addresses.public_kind(web_url)
    by_path = next((known for known, path in API_PATHS.items() if url.endswith(path)), None)
    if kind and (found := hosted or by_path) and found != kind:
        raise ValueError(f"this is an address of {found}, but `kind` is {kind}")
    if not (kind := kind or hosted or by_path):
        raise ValueError("it is not known which forge this is; add `kind`: github, gitlab or gitea")
    if hosted:
        return kind, addresses.api_url_of(kind, web_url)
    if by_path or (kind == "github" and not is_web and _may_be_github_api(url)):
        return kind, url
    if parsed.path not in ("", "api"):
        raise ValueError(f"this must end in {API_PATHS[kind]}, such as {web_url}{API_PATHS[kind]}")
    return kind, addresses.api_url_of(kind, web_url)


def _may_be_github_api(url: str) -> bool:
    """Unlike the others, GitHub's API also stands at the top of a host: its own, or a proxy's."""
    host = addresses.host_of(url)
    return host.startswith("api.") or is_loopback(host) or urlsplit(url).port is not None


def _name(kind: ForgeKind | None, api_url: str | None, text: str) -> str:
    """A repository's name, for that name or the repository's address."""
    name = text.strip("/").removesuffix(".git")
    if remote := _remote(text):
        name = addresses.path_below(remote, api_url).partition("/-/")[0]
        if addresses.public_kind(remote.origin) in ("github", "gitea"):
            name = "/".join(name.split("/")[:2])  # The rest names one of its pages.
    more = "+" if kind in (None, "gitlab") else ""
    if not re.fullmatch(rf"\w[\w.-]*(?:/(?!\.+(?:/|$))[\w.-]+){more}", name, re.ASCII):
        raise ValueError("write the owner and the name, such as acme/app")
    return name
