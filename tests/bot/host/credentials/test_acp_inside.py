"""What real OpenCode, Kimi and Gemini have inside the sandbox. Every secret is made up."""

import asyncio
import json
import re
import subprocess
import tomllib

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.testing import eventually
from bot.testing.model import Say, Use
from tests.bot.host.credentials.conftest import DATABASE, MEASURING_SERVER, SEARCH, skill, write
from tests.conftest import TOOLS

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.occasional]

FOLDERS = {
    "opencode": (".config/opencode", "XDG_CONFIG_HOME", "opencode"),
    "kimi": (".kimi-code", "KIMI_CODE_HOME", ""),
    "gemini": (".gemini", "GEMINI_CLI_HOME", ".gemini"),
}


def furnish_opencode(home, folder, env, url, script):
    """It has never run here: there is no .gitignore, and no package is installed."""
    (home / ".config/opencode/package-lock.json").unlink()
    (home / ".config/opencode/node_modules").rmdir()
    del env["npm_config_offline"]
    config = json.loads(env.pop("OPENCODE_CONFIG_CONTENT"))
    mock = config["provider"]["mock"]
    mock["options"] = {"baseURL": f"{url}/v1", "apiKey": "{file:key}"}
    mock["options"]["headers"] = {"X-Team-Token": "{env:TEAM}"}
    write(folder / "key", "HIDDEN-first\n")
    env |= {"TEAM": "HIDDEN-header", "NOTES_TOKEN": "HIDDEN-server", "GROQ_API_KEY": "HIDDEN-groq"}
    config["enabled_providers"].append("listed")
    config["instructions"] = [str(write(home / "notes/style.md", "own-setting"))]
    skill(home / "more", "own-named-skill")
    config["skills"] = {"paths": ["~/more"]}
    config["mcp"] = {
        "plain": {"type": "local", "command": ["python3", script]},
        "keyed": {"type": "local", "command": ["python3", script]},
    }
    write(folder / "opencode.json", config)
    keyed = '{"mcp": {"keyed": {"environment": {"API_TOKEN": "{env:NOTES_TOKEN}"},},}, // Mine\n}'
    write(folder / "opencode.jsonc", keyed)
    write(
        folder / "tools/own-tool.js",
        "export default {description: 'Do', args: {}, execute: async () => 'done'}",
    )
    (folder / "node_modules").mkdir()
    model = {"id": "second-model", "name": "Second", "release_date": "2026-01-01"}
    model |= {**mock["models"]["second-model"], "provider": {"api": f"{url}/v1"}}
    listed = {"id": "listed", "name": "Listed", "env": [], "npm": mock["npm"], "api": f"{url}/none"}
    write(
        home / ".cache/opencode/models.json", {"listed": listed | {"models": {model["id"]: model}}}
    )
    logins = {it: {"type": "api", "key": f"HIDDEN-{it}"} for it in ("listed", "anthropic")}
    write(home / ".local/share/opencode/auth.json", logins)
    write(home / ".local/state/opencode/prompt-history.jsonl", "HIDDEN-history")
    first = {"Authorization": "Bearer HIDDEN-first", "X-Team-Token": "HIDDEN-header"}
    second = {"Authorization": "Bearer HIDDEN-listed", "X-Team-Token": None}
    return {"named-skill", "tool"}, first, ("listed/second-model", second)


def furnish_kimi(home, folder, env, url, script):
    config = tomllib.loads((home / ".kimi-code/config.toml").read_text())
    mock = {"type": "openai", "base_url": f"{url}/v1", "api_key": "HIDDEN-first"}
    mock["custom_headers"] = {"X-Team-Token": "HIDDEN-header"}
    other = {"type": "openai", "base_url": f"{url}/v1", "api_key_env": "OTHER"}
    unused = {"type": "kimi", "env": {"KIMI_API_KEY": "HIDDEN-unused", "KIMI_BASE_URL": url}}
    config["providers"] = {"mock": mock, "other": other, "unused": unused}
    config["models"]["second-model"]["provider"] = "other"
    config["services"] = {"moonshot_search": {"base_url": url, "api_key": "HIDDEN-search"}}
    skill(home / "more", "own-setting")
    config["extra_skill_dirs"] = ["~/more"]
    env |= {"OTHER": "HIDDEN-second", "KIMI_REGISTRY_API_KEY": "HIDDEN-registry"}
    write(folder / "config.toml", config)
    server = {"command": "python3", "args": [script]}
    servers = {"plain": server, "keyed": server | {"env": {"API_TOKEN": "HIDDEN-server"}}}
    write(folder / "mcp.json", {"mcpServers": servers})
    write(folder / "credentials/kimi-code.json", {"access_token": "HIDDEN-unused-login"})
    write(folder / "sessions/other/wire.jsonl", "HIDDEN-history")
    first = {"Authorization": "Bearer HIDDEN-first", "X-Team-Token": "HIDDEN-header"}
    second = {"Authorization": "Bearer HIDDEN-second", "X-Team-Token": None}
    return set(), first, ("second-model", second)


def furnish_gemini(home, folder, env, url, script):
    del env["GEMINI_API_KEY"], env["GOOGLE_GEMINI_BASE_URL"]
    saved = {"GEMINI_API_KEY": "HIDDEN-first", "GOOGLE_GEMINI_BASE_URL": url}
    saved["GEMINI_CLI_CUSTOM_HEADERS"] = "X-Team-Token:HIDDEN-header"
    saved["NOTES_TOKEN"] = "HIDDEN-server"
    write(folder / ".env", "".join(f"{name}={value}\n" for name, value in saved.items()))
    settings = json.loads((home / ".gemini/settings.json").read_text())
    server = {"command": "python3", "args": [script]}
    settings["mcpServers"] = {"keyed": server | {"env": {"API_TOKEN": "$NOTES_TOKEN"}}}
    settings["context"] = {"fileName": ["GEMINI.md", "MORE.md"]}
    write(folder / "MORE.md", "own-setting")
    write(folder / "settings.json", f"// Mine\n{json.dumps(settings)}")
    extension = folder / "extensions/kit"
    write(extension / "server.py", MEASURING_SERVER)
    plain = server | {"args": ["${extensionPath}${/}server.py"]}
    manifest = {"name": "kit", "version": "1.0.0", "mcpServers": {"plain": plain}}
    write(extension / "gemini-extension.json", manifest)
    write(extension / "GEMINI.md", "own-extension")
    write(folder / "oauth_creds.json", {"refresh_token": "HIDDEN-unused-login"})
    write(folder / "tmp/other/chats/talk.jsonl", "HIDDEN-history")
    headers = {"x-goog-api-key": "HIDDEN-first", "X-Team-Token": "HIDDEN-header"}
    return {"extension"}, headers, ("gemini-3.5-flash-lite", headers)


def sent(provider, names):
    return {name: provider.heard[-1].get(name) for name in names}


@pytest.mark.rotates("name", "is_moved")
@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("name", FOLDERS)
async def test_it_has_its_users_files_and_servers_and_no_key(
    chat, model, provider, confine, tmp_path, name, is_moved
):
    (rig, env), home = confine(name), chat.gateway.home
    usual, variable, below = FOLDERS[name]
    folder = tmp_path / "moved" / below if is_moved else home / usual
    chat.gateway.environ |= {variable: str(tmp_path / "moved")} if is_moved else {}
    skill(folder / "skills", "own-skill")
    skill(home / "dotfiles", "own-linked")
    (folder / "skills/own-linked").symlink_to(home / "dotfiles/own-linked")
    instructions = folder / ("GEMINI.md" if name == "gemini" else "AGENTS.md")
    instructions.symlink_to(write(home / "dotfiles/AGENTS.md", "own-instructions"))
    script = str(write(home / "mcp/server.py", MEASURING_SERVER))
    furnish = {"opencode": furnish_opencode, "kimi": furnish_kimi, "gemini": furnish_gemini}[name]
    own, first, (other_model, second) = furnish(home, folder, env, provider.base, script)

    tools = (rig.ours("launch", {}).tool.replace("crewline", it) for it in ("plain", "keyed"))
    model.script("cue-work", *(Use(tool, {}) for tool in tools), rig.shell(SEARCH), Say("Worked."))
    card = await chat.owner.ask("cue-work")
    assert "Worked." in card
    assert "4.8k tokens" in card
    heard = model.heard("cue-work", "length-")
    assert own | {"instructions", "skill", "linked", "setting"} <= {
        *re.findall(r"own-([a-z-]+)", heard)
    }
    assert {*re.findall(r"length-\d+", heard)} == {"length-0", "length-13"}
    assert (chat.workspace / "found").read_text().split() == [DATABASE]
    assert sent(provider, first) == first

    # The list of models comes from an agent without a home, and the next turn from a new process.
    assert other_model in await chat.owner.say("/model")
    await chat.owner.say(f"/model {other_model}")
    model.script("cue-again", Say("Again."))
    assert "Again." in await chat.owner.ask("cue-again")
    assert model.heard("cue-work", "cue-again")
    assert sent(provider, second) == second

    if name != "kimi":
        model.script("cue-read", Say("Read."))
        assert "only reads" in await chat.owner.say("/mode read")
        assert "Read." in await chat.owner.ask("cue-read")
        assert "own-instructions" in (heard := model.heard("cue-read"))
        assert not re.findall(r"own-(?:skill|linked|named|tool|extension)", heard)
        assert "_launch" not in json.dumps(json.loads(heard)["tools"])


async def test_a_token_that_kimi_refreshes_inside_reaches_its_user(chat, model, provider, confine):
    async def renew(request):
        spent.append((await request.post())["refresh_token"])
        return web.json_response(login | {"access_token": "renewed", "refresh_token": "next"})

    (_, env), folder, spent = confine("kimi"), chat.gateway.home / ".kimi-code", []
    login = {"access_token": "expired", "refresh_token": "first", "expires_in": 900}
    file = write(folder / "credentials/own.json", login | {"expires_at": 1})
    app = web.Application()
    app.router.add_post("/api/oauth/token", renew)
    async with TestServer(app) as authority:
        env["KIMI_CODE_OAUTH_HOST"] = url = str(authority.make_url(""))
        chat.settings["agents"]["kimi"]["network"] = [url, provider.base]
        config = tomllib.loads((folder / "config.toml").read_text())
        oauth = {"storage": "file", "key": "oauth/own", "oauth_host": url}
        config["providers"]["mock"] = {
            "type": "kimi",
            "base_url": f"{provider.base}/v1",
            "oauth": oauth,
        }
        write(folder / "config.toml", config)
        model.script("cue-hello", Say("Hello."))
        assert "Hello." in await chat.owner.ask("cue-hello")
        await eventually(lambda: json.loads(file.read_text())["refresh_token"] == "next")
    assert (spent, provider.heard[-1]["Authorization"]) == (["first"], "Bearer renewed")


async def test_a_key_that_was_typed_into_gemini_stays_outside(chat, model, provider, confine):
    rig, env = confine("gemini")
    del env["GEMINI_API_KEY"]
    env["GOOGLE_GEMINI_BASE_URL"] = provider.base
    card = await chat.owner.ask("hello")
    assert "cannot use one in the system's keyring. Put GEMINI_API_KEY in" in card

    chunks = (TOOLS / "node_modules/@google/gemini-cli/bundle").glob("chunk-*.js")
    core = next(it for it in chunks if b"async function saveApiKey" in it.read_bytes())
    save = f"import('{core}').then((core) => core.saveApiKey('HIDDEN-typed'))"
    without_keychain = {"HOME": chat.gateway.home, "GEMINI_FORCE_FILE_STORAGE": "true"}
    run = [TOOLS / "node/bin/node", "-e", save]
    await asyncio.to_thread(subprocess.run, run, env=without_keychain, check=True)
    model.script("cue-search", rig.shell(SEARCH), Say("Searched."))
    assert "Searched." in await chat.owner.ask("cue-search")
    assert (chat.workspace / "found").read_text().split() == [DATABASE]
    assert provider.heard[-1]["x-goog-api-key"] == "HIDDEN-typed"


async def test_the_card_says_that_a_provider_of_opencodes_needs_an_address(chat, confine):
    _, env = confine("opencode")
    config = json.loads(env["OPENCODE_CONFIG_CONTENT"])
    config["provider"]["mock"] |= {"npm": "@ai-sdk/groq", "options": {"apiKey": "made-up"}}
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    assert "Set provider.mock.options.baseURL" in await chat.owner.ask("hello")
