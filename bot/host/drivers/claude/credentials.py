"""Claude Code's settings and logins as a sandbox gets them, with placeholders for the secrets."""

import json
from collections.abc import Iterator
from functools import partial

from bot.host.credentials.keyring import Keyring
from bot.host.credentials.renewal import PrintedKey, StoredToken, Token, output_of
from bot.host.credentials.routes import Route
from bot.host.drivers.base import Json
from bot.host.drivers.claude import FOLDER
from bot.host.drivers.claude.user_files import LOGIN, SETTINGS, STATE, state_place
from bot.link.environment import CERTIFICATES, pick

API = "https://api.anthropic.com"
MANAGED = "/etc/claude-code/managed-settings.json"

# A subscription's token can make API keys at other paths, and those would get inside.
_REQUESTS = "POST /v1/messages", "POST /v1/messages/count_tokens", "GET /v1/models*"
_KEYS = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"
_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_IDENTITY = "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"
_SET_OUTSIDE = (
    "*_PROXY",
    "*_proxy",
    *CERTIFICATES,
    "ANTHROPIC_*BASE_URL",
    "ANTHROPIC_FOUNDRY_RESOURCE",
)
_HELPERS = "apiKeyHelper", "proxyAuthHelper", "otelHeadersHelper"
_AWS, _GOOGLE = ("AWS_*", "ANTHROPIC_AWS_*"), ("GOOGLE_*", "CLOUDSDK_*")
_CLOUDS = {
    "BEDROCK": ("AWS", _AWS),
    "MANTLE": ("AWS", _AWS),
    "ANTHROPIC_AWS": ("AWS", _AWS),
    "VERTEX": ("Google Cloud", _GOOGLE),
    "ANTHROPIC_GOOGLE_CLOUD": ("Google Cloud", _GOOGLE),
    "FOUNDRY": ("Azure", ("AZURE_*",)),
}
_FAR_OFF = 4_000_000_000_000
HELPER_LIFETIME = 300.0


def keep_out(keyring: Keyring) -> None:
    place = keyring.locate(FOLDER)
    settings = keyring.read(place, SETTINGS, json.loads)
    saved = {name: str(value) for name, value in (settings.get("env") or {}).items()}
    keyring.outside |= saved
    keyring.env |= pick(saved, CERTIFICATES)
    # Those requests would go around the route, with a placeholder for a key.
    keyring.env.setdefault("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")

    route = _route(keyring)
    helper = settings.get("apiKeyHelper")
    settings = {key: value for key, value in settings.items() if key not in _HELPERS}
    if route:
        for name in (_HEADERS, *_IDENTITY):
            keyring.env.pop(name, None)
            saved.pop(name, None)
        route.headers |= _headers(keyring.outside.get(_HEADERS, ""))
        certificate, key, passphrase = map(keyring.outside.get, _IDENTITY)
        if certificate:
            route.identity = certificate, key, passphrase or ""
        if helper:
            settings["apiKeyHelper"] = f"echo {route.placeholder(_printed_by(keyring, helper))}"
        saved = {name: saved[name] for name in saved.keys() - pick(saved, _SET_OUTSIDE).keys()}
    settings["env"] = keyring.without_secrets(saved, ["*"])
    keyring.files[place.inside / SETTINGS] = json.dumps(keyring.masked(settings), indent=2)
    keyring.files[place.inside / LOGIN] = _login(keyring, route) if route else None
    if route:
        _stand_in_for_stored_key(keyring, route)


def _route(keyring: Keyring) -> Route | None:
    """The way to its provider. There is none to a cloud whose SDK signs the requests itself."""
    env = keyring.outside
    managed = keyring.locate(FOLDER).parsed(MANAGED, json.loads).get("env") or {}
    if "ANTHROPIC_BASE_URL" in managed:  # Nothing outranks that file.
        keyring.expose(f"its key, since {MANAGED} sets its base URL", *_KEYS, _HEADERS)
        return None
    cloud = next((it for it in _CLOUDS if _is_on(env.get(f"CLAUDE_CODE_USE_{it}"))), None)
    if not cloud:
        route = keyring.route_variables("ANTHROPIC_BASE_URL", API, *_KEYS, requests=_REQUESTS)
        if route.provider.rstrip("/") == API:  # Or else it turns off what a gateway may lack.
            keyring.env["_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"] = "1"
        return route
    url, default, keys = f"ANTHROPIC_{cloud}_BASE_URL", "", []
    if cloud == "BEDROCK":
        default = f"https://bedrock-runtime.{env.get('AWS_REGION', 'us-east-1')}.amazonaws.com"
        keys = ["AWS_BEARER_TOKEN_BEDROCK"]
    elif cloud == "FOUNDRY":
        default = f"https://{env.get('ANTHROPIC_FOUNDRY_RESOURCE')}.services.ai.azure.com/anthropic"
        keys = ["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"]
    is_gateway = env.get(url) and _is_on(env.get(f"CLAUDE_CODE_SKIP_{cloud}_AUTH"))
    if is_gateway or any(map(env.get, keys)):
        keyring.env.pop("ANTHROPIC_FOUNDRY_RESOURCE", None)  # It refuses that beside a base URL.
        return keyring.route_variables(url, default, *keys, *_KEYS)
    name, variables = _CLOUDS[cloud]
    keyring.expose(f"your {name} credentials", *variables, _HEADERS)
    return None


def _is_on(switch: str | None) -> bool:
    return (switch or "").lower() in ("1", "true", "yes", "on")


def _headers(text: str) -> Iterator[tuple[str, str]]:
    for name, colon, value in (line.partition(":") for line in text.splitlines()):
        if colon:
            yield name.strip(), value.strip()


def _printed_by(keyring: Keyring, helper: str) -> PrintedKey:
    milliseconds = keyring.outside.get("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "")
    run = partial(output_of, keyring.site, ("/bin/sh", "-c", helper), keyring.outside)
    return PrintedKey(run, int(milliseconds) / 1000 if milliseconds.isdigit() else HELPER_LIFETIME)


def _login(keyring: Keyring, route: Route) -> str | None:
    """A subscription's login that never expires, and has nothing to refresh itself with."""
    place = keyring.locate(FOLDER)
    login: Json = keyring.read(place, LOGIN, json.loads).get("claudeAiOauth") or {}
    if not login.get("accessToken"):
        return None
    # Asked for its status, Claude Code refreshes a token that has five minutes left.
    status = *keyring.command, "auth", "status"
    token = StoredToken(
        place.source / LOGIN, _token_in, partial(output_of, keyring.site, status, keyring.outside)
    )
    plan = {key: login.get(key) for key in ("scopes", "subscriptionType", "rateLimitTier")}
    tokens = {"accessToken": route.placeholder(token), "refreshToken": None, "expiresAt": _FAR_OFF}
    return json.dumps({"claudeAiOauth": plan | tokens})


def _token_in(text: str) -> Token:
    login = json.loads(text)["claudeAiOauth"]
    return Token(login["accessToken"], (login.get("expiresAt") or _FAR_OFF) / 1000)


def _stand_in_for_stored_key(keyring: Keyring, route: Route) -> None:
    """A login to the Console leaves an API key among its state."""
    place = state_place(keyring.site, keyring.outside)
    state = json.loads(keyring.files.get(place.inside / STATE) or "{}")
    if key := keyring.read(place, STATE, json.loads).get("primaryApiKey"):
        state["primaryApiKey"] = route.placeholder(key)
    # In a terminal it asks before it uses a new key.
    if placeholder := keyring.env.get("ANTHROPIC_API_KEY"):
        state["customApiKeyResponses"] = {"approved": [placeholder[-20:]], "rejected": []}
    keyring.files[place.inside / STATE] = json.dumps(state)
