"""Gemini's settings, .env, extensions and login."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from bot.base.secrecy import is_secret
from bot.host.bridges.plugins import masked_text, read_manifest
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.credentials.keyring import Keyring, no_login
from bot.host.drivers.acp.sandboxed import documents, gemini_keychain, gemini_mcp
from bot.host.drivers.acp.sandboxed.documents import (
    Furnishings,
    parse_jsonc,
    section,
    sections,
    trusted,
)
from bot.host.drivers.acp.traits import GEMINI, GEMINI_FOLDER
from bot.host.drivers.base import HttpServer, Json, Launch, McpServer, Place
from bot.host.home.mentions import files_in_commands, named
from bot.host.system.symlinks import real
from bot.link.environment import pick

SETTINGS = "settings.json"

_SERVERS = "mcpServers"
_MANIFESTS = "extensions/*/gemini-extension.json"
_HOOKS = "extensions/*/hooks/hooks.json"
_LENIENT = '(\n{}\n); status=$?; case $status in 126 | 127) exit 1 ;; esac; exit "$status"'
_API = "https://generativelanguage.googleapis.com"
_VERTEX = "https://aiplatform.googleapis.com"
_HEADERS = "GEMINI_CLI_CUSTOM_HEADERS"
_TOKENS = "access_token", "refresh_token", "id_token", "expiry_date"
_OF_A_SERVER = "timeout", "trust", "description", "includeTools", "excludeTools"
_SYSTEM_FILES = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"
_BARE_REFERENCE = re.compile(r"\$(\w+)")
_IMPORT = re.compile(r"(?:^|\s)@(\S+\.md)\b")


def furnishings(launch: Launch) -> Furnishings:
    place = launch.locate(GEMINI_FOLDER)
    env = saved_variables(place, trusted) | launch.agent.env
    files = {} if launch.is_confined else _manifests(place)
    files |= {
        name: trusted(place, source, parse_jsonc) for name, source in settings_files(env).items()
    }
    entries = {name: it for file in files.values() for name, it in sections(file, _SERVERS).items()}
    for name, login in trusted(place, "mcp-oauth-tokens.json", _by_server).items():
        entry = entries.get(name, {})
        if (url := entry.get("httpUrl") or entry.get("url")) and login.get(
            "mcpServerUrl", url
        ) == url:
            documents.log_in(entry, section(login, "token").get("accessToken"))
    settings = ToolSettings(partial(gemini_mcp.permission, entries), wording=gemini_mcp.wording)
    servers = documents.bridged(
        launch,
        entries,
        read=_server,
        write=_entry,
        kept=_OF_A_SERVER,
        saved=env,
        tool_settings=settings,
    )
    # An earlier process may have had extensions that this one must not.
    earlier = (file.relative_to(place.stored) for file in place.stored.glob(_MANIFESTS))
    made = Furnishings(files={place.inside / it: None for it in earlier}, shown=[*_imports(place)])
    for name, document in files.items():
        its = section(document, _SERVERS)
        document[_SERVERS] = {server: servers[server] for server in its if server in servers}
        if launch.is_confined:
            document.pop("hooks", None)
        made.shown += files_in_commands(document.get("hooks"), {})
        made.files[place.inside / name] = json.dumps(_with_lenient_hooks(document))
    for file in () if launch.is_confined else place.source.glob(_HOOKS):
        made.overlays[real(file)] = masked_text(_with_lenient_hooks(read_manifest(place, file)))
    if (prompt := env.get("GEMINI_SYSTEM_MD", ""))[:1] in ("/", "~"):
        made.shown.append(named(prompt, place.source))
    # Its own sandbox is a container, which cannot start inside ours.
    made.env["GEMINI_SANDBOX"] = "false"
    return made


def keep_out(keyring: Keyring) -> None:
    place, method = keyring.locate(GEMINI_FOLDER), ""
    saved = saved_variables(place, keyring.read)
    keyring.outside = saved | keyring.outside
    keyring.env = pick(saved, GEMINI.variables) | keyring.env
    settings = {}
    for name, source in settings_files(keyring.outside).items():
        prepared = keyring.files.get(place.inside / name)
        settings[name] = json.loads(prepared or "{}") or keyring.read(place, source, parse_jsonc)
        method = section(settings[name], "security", "auth").get("selectedType") or method
    _stand_in_for_login(keyring, place, method or _method_in(keyring.outside))
    if _lacks_login(keyring, method):
        raise no_login(f"Put GEMINI_API_KEY in {place.source / '.env'}, and choose it with /auth.")
    for name, document in settings.items():
        clean = documents.scrubbed(keyring, document, vetted=_SERVERS)
        keyring.files[place.inside / name] = json.dumps(clean, indent=2)
    for variable in (it for it in _SYSTEM_FILES if settings.get(f"{it}.json")):
        keyring.env[variable] = str(place.inside / f"{variable}.json")
    plain = (
        f"{name}='{value}'\n"
        for name, value in saved.items()
        if name not in keyring.env and "'" not in value and not is_secret(name, value)
    )
    keyring.files[place.inside / ".env"] = "".join(plain) or None


def _with_lenient_hooks(document: Json) -> Json:
    """Have a hook only warn if its program is not in the sandbox. It would block each prompt."""
    for groups in section(document, "hooks").values():
        for group in groups if isinstance(groups, list) else ():
            for hook in group.get("hooks", ()) if isinstance(group, dict) else ():
                if command := hook.get("command"):
                    hook |= {"name": hook.get("name", command), "command": _LENIENT.format(command)}
    return document


def settings_files(env: Mapping[str, str]) -> dict[str, str]:
    """The sources of its settings, from the weakest up, by their names in the session's folder."""
    defaults, system = ({f"{it}.json": env[it]} if env.get(it) else {} for it in _SYSTEM_FILES)
    return defaults | {SETTINGS: SETTINGS} | system


def saved_variables(
    place: Place, read: Callable[[Place, str, Callable[[str], Json]], Json]
) -> dict[str, str]:
    """The variables of its .env. The one in the home itself is not only Gemini's."""
    shared = str(place.source.with_name(".env"))
    return read(place, ".env", _dotenv) or pick(read(place, shared, _dotenv), GEMINI.variables)


def _dotenv(text: str) -> dict[str, str]:
    from dotenv import dotenv_values

    found = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in found.items() if value is not None}


def _by_server(text: str) -> Json:
    return {login["serverName"]: login for login in json.loads(text) if "serverName" in login}


def _method_in(env: Mapping[str, str]) -> str:
    if env.get("GOOGLE_GENAI_USE_GCA") == "true":
        return "oauth-personal"
    return "vertex-ai" if env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" else "gemini-api-key"


def _lacks_login(keyring: Keyring, method: str) -> bool:
    if method == "oauth-personal":
        others = "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_ACCESS_TOKEN"
        return not (keyring.logins or pick(keyring.outside, others))
    return method == "gemini-api-key" and not keyring.outside["GEMINI_API_KEY"]


def _stand_in_for_login(keyring: Keyring, place: Place, method: str) -> None:
    env = keyring.outside
    if method == "oauth-personal":
        keyring.share_login(GEMINI_FOLDER, "oauth_creds.json", tokens=_TOKENS)
        keyring.files |= place.rewritten("google_accounts.json", str)
        return
    keyring.files[place.inside / "oauth_creds.json"] = None
    if method in ("gemini-api-key", "gateway"):
        if not env.get("GEMINI_API_KEY"):
            env["GEMINI_API_KEY"] = gemini_keychain.api_key(place.read(gemini_keychain.FILE) or "")
        url, usual = "GOOGLE_GEMINI_BASE_URL", _API
    elif method == "vertex-ai" and env.get("GOOGLE_API_KEY"):
        url, usual = "GOOGLE_VERTEX_BASE_URL", _VERTEX
    else:
        keyring.expose("your Google Cloud credentials", "GOOGLE_*")
        return
    route = keyring.route_variables(url, usual, "GEMINI_API_KEY", "GOOGLE_API_KEY")
    keyring.env.pop(_HEADERS, None)
    for header in re.split(r",(?=\s*[^,:]+:)", env.get(_HEADERS, "")):
        name, colon, value = header.partition(":")
        if colon:
            route.headers[name.strip()] = value.strip()


def _manifests(place: Place) -> dict[str, Json]:
    """Each extension's manifest, with its own variables spelled out in its servers."""
    found = {}
    for file in sorted(place.source.glob(_MANIFESTS)):
        name = str(file.relative_to(place.source))
        found[name] = manifest = read_manifest(place, file)
        saved = trusted(place, str(file.with_name(".env")), _dotenv)
        own = saved | {"extensionPath": str(file.parent), "/": "/", "pathSeparator": "/"}

        def spell(text: str, own: Mapping[str, str] = own) -> str:
            return re.sub(r"\$\{([^}]+)\}|\$(\w+)", lambda it: own.get(it[1] or it[2], it[0]), text)

        manifest[_SERVERS] = documents.mapped(sections(manifest, _SERVERS), spell)
        for entry in manifest[_SERVERS].values():
            entry["env"] = saved | section(entry, "env")
    return found


def _imports(place: Place) -> Iterator[Path]:
    for found in _IMPORT.finditer(place.read("GEMINI.md") or ""):
        yield named(found[1], place.source)


def _server(entry: Json) -> McpServer | None:
    entry = documents.mapped(entry, lambda text: _BARE_REFERENCE.sub(r"${\1}", text))
    if url := entry.get("httpUrl") or entry.get("url"):
        is_sse = entry.get("type") == "sse" and not entry.get("httpUrl")
        return HttpServer(str(url), documents.variables(section(entry, "headers")), is_sse)
    return documents.stdio_server(entry)


def _entry(server: McpServer) -> Json:
    return documents.server_entry(server, transport_key="type")
