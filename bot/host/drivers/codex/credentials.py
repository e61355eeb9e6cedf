"""Codex's settings and logins as a sandbox gets them, with placeholders for the secrets."""

import base64
import json
import math
import tomllib
from functools import partial

import tomli_w

from bot.base.release import version
from bot.host.credentials.keyring import Keyring, no_login
from bot.host.credentials.renewal import PrintedKey, StoredToken, Token, output_of, outside
from bot.host.credentials.routes import Route, Secret, new_placeholder
from bot.host.drivers import lines
from bot.host.drivers.base import Json
from bot.host.drivers.codex import FOLDER
from bot.host.drivers.codex.user_files import CONFIG, LOGIN, merged, overrides, saved_variables
from bot.link.environment import pick

API = "https://api.openai.com/v1"
CHATGPT = "https://chatgpt.com/backend-api"
SYSTEM_CONFIG = "/etc/codex/config.toml"

_REQUESTS = (
    *("POST /responses", "POST /responses/compact", "GET /models"),
    *("POST /images/*", "POST /alpha/search"),
)
# The rest of that server has the user's chats and cloud tasks.
_ACCOUNT_PATHS = (
    *("/wham/accounts/check", "/wham/settings/user", "/wham/usage", "/wham/config/*"),
    "/ps/plugins/installed",
)
_PROVIDER_KEYS = "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url"
_STORE = "cli_auth_credentials_store"
_CLAIMS = "https://api.openai.com/auth"
_FAR_OFF = 4_000_000_000
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}

Login = dict[str, str | Secret]
"""What each placeholder in auth.json stands for."""


def keep_out(keyring: Keyring) -> None:
    place = keyring.locate(FOLDER)
    saved = keyring.read(place, ".env", saved_variables)
    keyring.outside |= saved
    keyring.env |= keyring.without_secrets(saved, ["*"])
    given, keyring.command = overrides(keyring.command, _PROVIDER_KEYS)
    system = place.parsed(SYSTEM_CONFIG, tomllib.loads)
    config = {key: system[key] for key in _PROVIDER_KEYS if key in system}
    config = merged(merged(config, keyring.read(place, CONFIG, tomllib.loads)), given)

    stored, login, is_chatgpt = _login(keyring)
    keyring.files[place.inside / LOGIN] = stored
    default = _route_account(keyring, config, login) if is_chatgpt else API
    chosen, providers = config.get("model_provider", "openai"), config.get("model_providers", {})
    needs_login = chosen == "openai" or providers.get(chosen, {}).get("requires_openai_auth")
    if needs_login and config.get(_STORE) in ("keyring", "auto") and not stored:
        raise no_login(f'Set {_STORE} = "file" in {place.source / CONFIG}, and run: codex login')
    config["openai_base_url"] = _route(keyring, config.get("openai_base_url") or default, login).url
    for name, provider in [*providers.items()]:
        if not _is_cloud(name, provider):
            _route_provider(keyring, provider, default, login)
        elif name != chosen:
            del providers[name]
    if _is_cloud(chosen, providers.get(chosen, {})):
        keyring.expose(f"the credentials of the provider {chosen}", "AWS_*", "GOOGLE_*")
    elif port := _LOCAL_PORTS.get(chosen):
        local = f"http://localhost:{keyring.outside.get('CODEX_OSS_PORT') or port}/v1"
        keyring.route_variables("CODEX_OSS_BASE_URL", local)

    _fit_shell_variables(keyring, config.get("shell_environment_policy", {}))
    config = {key: value for key, value in config.items() if key not in ("mcp_servers", "otel")}
    # The proxy reads no zstd, and Codex signs in to ChatGPT's apps only at their own address.
    ours = {"features": {"enable_request_compression": False, "apps": False}}
    if not config.get("plugins"):  # Or else each new home would fetch their catalogue.
        ours["features"]["plugins"] = False
    config = keyring.masked(merged(config, {**ours, _STORE: "file"}))
    added = tomllib.loads(keyring.files.get(place.inside / CONFIG) or "")
    keyring.files[place.inside / CONFIG] = tomli_w.dumps(merged(config, added))


def _fit_shell_variables(keyring: Keyring, policy: Json) -> None:
    """Drop the user's allow-list. The sandbox has its own, with the variables of its proxy."""
    policy.pop("inherit", None)
    policy.pop("include_only", None)
    if "filters" in policy:
        policy["filters"] = {name: it for name, it in policy["filters"].items() if it != "include"}
    if "set" in policy:
        policy["set"] = keyring.without_secrets(policy["set"], ["*"])


def _route(
    keyring: Keyring, url: str, login: Login, requests: tuple[str, ...] = _REQUESTS
) -> Route:
    route = keyring.route(url, requests=requests)
    route.authorities = tuple(pick(keyring.outside, ["CODEX_CA_CERTIFICATE"]).values())
    for placeholder, key in login.items():
        route.placeholder(key, spelled=placeholder)
    return route


def _route_account(keyring: Keyring, config: Json, login: Login) -> str:
    """Let Codex ask ChatGPT about its plan and its rules. Return where the models are there."""
    backend = config.get("chatgpt_base_url", CHATGPT).rstrip("/")
    requests = tuple(f"GET /backend-api{path}" for path in _ACCOUNT_PATHS)
    # It chooses its paths by this word in the URL.
    route = _route(keyring, backend.removesuffix("/backend-api"), login, requests)
    config["chatgpt_base_url"] = f"{route.url}/backend-api"
    return f"{backend}/codex"


def _is_cloud(name: str, provider: Json) -> bool:
    """Whether Codex signs in to a provider by itself, in a way that no placeholder serves."""
    own_ways = "aws", "credential_file", "gateway_oauth"
    return ("bedrock" in name and "base_url" not in provider) or any(map(provider.get, own_ways))


def _route_provider(keyring: Keyring, provider: Json, default: str, login: Login) -> None:
    env, uses_login = keyring.outside, provider.get("requires_openai_auth")
    url = provider.get("base_url") or (default if uses_login else API)
    route = _route(keyring, url, login if uses_login else {})
    provider |= {"base_url": route.url, "supports_websockets": False}
    route.query |= provider.pop("query_params", {})
    route.headers |= provider.pop("http_headers", {})
    for header, variable in provider.pop("env_http_headers", {}).items():
        keyring.env.pop(variable, None)
        route.headers |= {header: env[variable]} if env.get(variable) else {}
    key: str | Secret | None = provider.pop("experimental_bearer_token", None)
    if auth := provider.pop("auth", None):
        run = partial(output_of, keyring.site, (auth["command"], *auth.get("args", ())), env)
        key = PrintedKey(run, auth.get("refresh_interval_ms", 300_000) / 1000 or math.inf)
    if env.get(variable := provider.get("env_key", "")):
        key = env[provider.pop("env_key")]
    if key:
        provider["experimental_bearer_token"] = route.placeholder(key)
        if env.get(variable):
            keyring.env[variable] = provider["experimental_bearer_token"]


def _login(keyring: Keyring) -> tuple[str | None, Login, bool]:
    """The session's auth.json, what it stands for, and whether that is a ChatGPT login."""
    place = keyring.locate(FOLDER)
    theirs = keyring.read(place, LOGIN, json.loads)
    key, tokens, mode = map(theirs.get, ("OPENAI_API_KEY", "tokens", "auth_mode"))
    placeholder = new_placeholder()
    if key and mode in (None, "apikey"):
        return json.dumps({"OPENAI_API_KEY": placeholder}), {placeholder: key}, False
    if theirs and not tokens:
        keyring.expose(f"the login in {place.source / LOGIN}, which is of an unusual kind")
    if keyring.outside.get("CODEX_ACCESS_TOKEN"):
        keyring.expose("CODEX_ACCESS_TOKEN", "CODEX_ACCESS_TOKEN")
    if not tokens:
        return json.dumps(theirs) if theirs else None, {}, False
    account = {_CLAIMS: _claims(tokens["id_token"]).get(_CLAIMS, {})}
    access = _unsigned({**account, "exp": _FAR_OFF}, placeholder)
    ours = {"id_token": _unsigned(account, "placeholder"), "access_token": access}
    ours |= {"refresh_token": "", "account_id": tokens.get("account_id")}
    login = {"auth_mode": "chatgpt", "tokens": ours, "last_refresh": theirs.get("last_refresh")}
    token = StoredToken(place.source / LOGIN, _token_in, partial(_refresh, keyring))
    return json.dumps(login), {access: token}, True


def _token_in(text: str) -> Token:
    token = json.loads(text)["tokens"]["access_token"]
    return Token(token, _claims(token).get("exp", math.inf))


async def _refresh(keyring: Keyring) -> None:
    argv = *keyring.command, "app-server", "-c", "features.plugins=false"
    async with outside(keyring.site, argv, keyring.outside) as process:
        client = {"clientInfo": {"name": "crewline", "version": version()}}
        lines.send(process, {"id": 1, "method": "initialize", "params": client})
        lines.send(process, {"id": 2, "method": "account/read", "params": {"refreshToken": True}})
        async for message in lines.receive(process):
            if message.get("id") == 2:
                return


def _claims(token: str) -> Json:
    """What a JSON Web Token says, or nothing for a token of another kind."""
    try:
        return dict(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")))
    except (ValueError, IndexError, TypeError):
        return {}


def _unsigned(claims: Json, signature: str) -> str:
    parts = (base64.urlsafe_b64encode(json.dumps(it).encode()) for it in ({"alg": "none"}, claims))
    return ".".join((*(part.decode().rstrip("=") for part in parts), signature))
