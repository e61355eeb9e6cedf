"""Finds each flavour's login in its settings, for `crewline doctor`. All of it may block.

No flavour has a command that tells. Opening a session would, but that can start its MCP servers,
refresh a token or open a browser.
"""

import json
import tomllib
from functools import reduce

from bot.host.credentials.keyring import Keyring
from bot.host.drivers.acp.sandboxed import gemini, gemini_keychain, kimi, opencode
from bot.host.drivers.acp.sandboxed import opencode_catalogue as catalogue
from bot.host.drivers.acp.sandboxed import opencode_providers as providers
from bot.host.drivers.acp.sandboxed.documents import merged, parse_jsonc, section, sections
from bot.host.drivers.acp.traits import GEMINI_FOLDER, KIMI_FOLDER
from bot.host.drivers.declaration import SavedLogin
from bot.host.home.places import locate
from bot.link.environment import pick
from bot.link.user_folders import UserFolder

_GCLOUD = UserFolder(path=".config/gcloud", variable="CLOUDSDK_CONFIG")
_IN_THE_KEYRING = "unless its login is in the system's keyring"


def of_opencode(keyring: Keyring) -> SavedLogin:
    env, log_in = keyring.outside, "opencode auth login"
    layers = opencode.layers_of(keyring.locate, env, keyring.read)
    config = reduce(merged, (layer.settings for layer in layers))
    entries, logins = sections(config, "provider"), providers.saved_logins(keyring)
    keyed = {name for name, it in catalogue.read(keyring).items() if any(map(env.get, it.env))}
    # An entry with an address of its own may be a local model, which needs no key.
    written = {
        name
        for name, entry in entries.items()
        if any(map(section(entry, "options").get, ("apiKey", "baseURL")))
        or any(map(env.get, entry.get("env", ())))
    }
    usable = sorted(it for it in {*logins, *keyed, *written} if providers.is_enabled(config, it))
    if usable:
        return SavedLogin(log_in=log_in, found=f"for {', '.join(usable)}")
    return SavedLogin(log_in=log_in, doubt="so it has only OpenCode's free models")


def of_kimi(keyring: Keyring) -> SavedLogin:
    """Only its default model counts, and no variable that its settings do not name."""
    env, place, log_in = keyring.outside, keyring.locate(KIMI_FOLDER), "kimi login"
    if env.get("KIMI_MODEL_NAME") and env.get("KIMI_MODEL_API_KEY"):
        return SavedLogin(log_in=log_in, found="in KIMI_MODEL_API_KEY")
    config = place.parsed(kimi.CONFIG, tomllib.loads)
    model = section(config, "models", str(config.get("default_model")))
    name = kimi.provider_of(model, config)
    whole = section(config, "providers", name) | {key: it for key, it in model.items() if it}
    if login := kimi.login_file(whole):
        is_found = any(map(place.parsed(login, json.loads).get, ("access_token", "refresh_token")))
    else:
        in_table = pick(section(whole, "env"), ["*_API_KEY"]).values()
        is_found = any((whole.get("api_key"), env.get(whole.get("api_key_env", "")), *in_table))
    return SavedLogin(log_in=log_in, found=f"for {name}" if model and is_found else "")


def of_gemini(keyring: Keyring) -> SavedLogin:
    """Over ACP, only its settings choose a method. Without one it wants a key or a gateway."""
    place, method = keyring.locate(GEMINI_FOLDER), ""
    env = gemini.saved_variables(place, keyring.read) | keyring.outside
    for source in gemini.settings_files(env).values():
        settings = place.parsed(source, parse_jsonc)
        method = section(settings, "security", "auth").get("selectedType") or method
    found = doubt = ""
    if method == "oauth-personal":
        others = pick(env, ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"))
        found = "for a Google account" if place.read("oauth_creds.json") or others else ""
        doubt = _IN_THE_KEYRING if env.get("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE") else ""
    elif method not in ("", "gemini-api-key", "gateway"):
        default = locate(_GCLOUD, keyring.site, env).read("application_default_credentials.json")
        others = pick(env, ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_API_KEY"))
        found = "for Google Cloud" if default or others else ""
        doubt = "unless Google Cloud gives this machine its credentials"
    elif env.get("GEMINI_API_KEY") or gemini_keychain.api_key(
        place.read(gemini_keychain.FILE) or ""
    ):
        found = "for the Gemini API"
    elif method == "gemini-api-key":
        doubt = _IN_THE_KEYRING
    elif env.get("GOOGLE_GEMINI_BASE_URL"):
        doubt = "which works only if the gateway in GOOGLE_GEMINI_BASE_URL needs no key"
    log_in = f"gemini, and sign in there. Or put GEMINI_API_KEY in {place.source / '.env'}"
    return SavedLogin(log_in=log_in, found=found, doubt=doubt)
