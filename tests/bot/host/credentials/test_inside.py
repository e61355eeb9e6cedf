"""What real Claude Code and Codex have inside the sandbox. Every secret is made up."""

import json
import re
import ssl
import time
import tomllib

import pytest
import trustme
from aiohttp.test_utils import RawTestServer

from bot.testing.agents.codex import escalated
from bot.testing.model import Say, Use
from tests.bot.host.credentials.conftest import (
    DATABASE,
    MEASURING_SERVER,
    SEARCH,
    jwt,
    skill,
    write,
)

pytestmark = pytest.mark.platforms("slack")

FOLDERS = {"claude": (".claude", "CLAUDE_CONFIG_DIR"), "codex": (".codex", "CODEX_HOME")}


def claude_with_keys(home, env, url):
    del env["ANTHROPIC_API_KEY"], env["ANTHROPIC_BASE_URL"]
    env |= {"ANTHROPIC_ADMIN_KEY": "HIDDEN-admin", "CLAUDE_CODE_OAUTH_TOKEN": "HIDDEN-oauth"}
    saved = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "HIDDEN-model-key"}
    saved |= {"ANTHROPIC_CUSTOM_HEADERS": "X-Team: HIDDEN-header", "GH_TOKEN": "HIDDEN-forge"}
    pasted = {"allow": ["Bash(curl -H HIDDEN-model-key)"]}
    write(home / ".claude/settings.json", {"env": saved, "permissions": pasted})
    write(home / ".claude.json", {"primaryApiKey": "HIDDEN-console"})
    return {"x-api-key": "HIDDEN-model-key", "X-Team": "HIDDEN-header"}


def claude_with_helper(home, env, url):
    del env["ANTHROPIC_API_KEY"]
    env["ANTHROPIC_BASE_URL"] = url
    write(home / ".claude/key", "HIDDEN-printed\n")
    write(home / ".claude/settings.json", {"apiKeyHelper": "cat ~/.claude/key # HIDDEN-comment"})
    return {"x-api-key": "HIDDEN-printed"}


def claude_with_subscription(home, env, url):
    del env["ANTHROPIC_API_KEY"]
    env["ANTHROPIC_BASE_URL"] = url
    login = {"accessToken": "HIDDEN-access", "refreshToken": "HIDDEN-refresh"}
    login |= {"expiresAt": time.time() * 1000 + 3_600_000, "scopes": ["user:inference"]}
    write(home / ".claude/.credentials.json", {"claudeAiOauth": login})
    return {"Authorization": "Bearer HIDDEN-access"}


def claude_on_bedrock(home, env, url):
    del env["ANTHROPIC_API_KEY"], env["ANTHROPIC_BASE_URL"]
    env |= {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": url}
    env |= {"AWS_BEARER_TOKEN_BEDROCK": "HIDDEN-bedrock", "AWS_REGION": "us-east-1"}
    return {"Authorization": "Bearer HIDDEN-bedrock"}


def claude_on_foundry(home, env, url):
    del env["ANTHROPIC_API_KEY"], env["ANTHROPIC_BASE_URL"]
    saved = {"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": url}
    saved["ANTHROPIC_FOUNDRY_API_KEY"] = "HIDDEN-foundry"
    write(home / ".claude/settings.json", {"env": saved})
    return {"x-api-key": "HIDDEN-foundry"}


def codex_config(home, **changes):
    file = home / ".codex/config.toml"
    write(file, tomllib.loads(file.read_text()) | changes)


def codex_with_keys(home, env, url):
    env |= {"OPENAI_API_KEY": "HIDDEN-unused", "OWN_KEY": "HIDDEN-model-key"}
    own = {"name": "own", "base_url": f"{url}/v1", "env_key": "OWN_KEY"}
    own |= {"http_headers": {"X-Team": "HIDDEN-header"}, "env_http_headers": {"X-Id": "TEAM_ID"}}
    other = {"name": "other", "base_url": url, "experimental_bearer_token": "HIDDEN-bearer"}
    codex_config(home, model_provider="own", model_providers={"own": own, "other": other})
    write(home / ".codex/.env", "TEAM_ID=HIDDEN-id\n")
    return {
        "Authorization": "Bearer HIDDEN-model-key",
        "X-Team": "HIDDEN-header",
        "X-Id": "HIDDEN-id",
    }


def codex_with_stored_key(home, env, url):
    codex_config(home, model_provider="openai", openai_base_url=f"{url}/v1")
    write(home / ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": "HIDDEN-stored"})
    return {"Authorization": "Bearer HIDDEN-stored"}


def codex_with_command(home, env, url):
    auth = {"command": "cat", "args": [str(write(home / ".codex/key", "HIDDEN-printed\n"))]}
    own = {"name": "own", "base_url": f"{url}/v1", "auth": auth}
    codex_config(home, model_provider="own", model_providers={"own": own})
    return {"Authorization": "Bearer HIDDEN-printed"}


async def search(chat, model, rig):
    model.script("search", rig.shell(SEARCH), Say("Searched."))
    assert "Searched." in await chat.owner.ask("search")
    return (chat.workspace / "found").read_text().split()


@pytest.mark.parametrize(
    "arrange",
    [
        claude_with_keys,
        claude_with_subscription,
        codex_with_keys,
        pytest.param(claude_with_helper, marks=pytest.mark.occasional),
        pytest.param(claude_on_bedrock, marks=pytest.mark.occasional),
        pytest.param(claude_on_foundry, marks=pytest.mark.occasional),
        pytest.param(codex_with_stored_key, marks=pytest.mark.occasional),
        pytest.param(codex_with_command, marks=pytest.mark.occasional),
    ],
)
async def test_the_provider_gets_the_key_and_the_agent_finds_none(
    chat, model, provider, confine, arrange
):
    rig, env = confine(arrange.__name__.split("_")[0])
    expected = arrange(chat.gateway.home, env, provider.base)
    assert await search(chat, model, rig) == [DATABASE]
    assert {name: provider.heard[-1][name] for name in expected} == expected
    assert "It offers" in await chat.owner.say("/model")


@pytest.mark.occasional
async def test_a_client_certificate_is_presented_from_outside(chat, model, provider, confine):
    (rig, env), folder = confine("claude"), chat.gateway.home / ".claude"
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode, client = ssl.CERT_REQUIRED, authority.issue_cert("me.test")
    for name, pem, more in (
        ("NODE_EXTRA_CA_CERTS", authority.cert_pem, ""),
        ("CLAUDE_CODE_CLIENT_CERT", client.cert_chain_pems[0], ""),
        ("CLAUDE_CODE_CLIENT_KEY", client.private_key_pem, "HIDDEN-private-key"),
    ):
        env[name] = str(write(folder / f"{name}.pem", pem.bytes().decode() + more))
    await (strict := RawTestServer(provider.handle)).start_server(ssl=context)
    async with strict:
        env["ANTHROPIC_BASE_URL"] = str(strict.make_url(""))
        assert await search(chat, model, rig) == [DATABASE]


async def test_a_chatgpt_login_is_refreshed_outside(chat, model, provider, confine):
    rig, env = confine("codex")
    home, url = chat.gateway.home, provider.base
    env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{url}/oauth/token"
    urls = {"openai_base_url": f"{url}/v1", "chatgpt_base_url": f"{url}/backend-api"}
    codex_config(home, model_provider="openai", **urls)
    tokens = {"id_token": jwt("HIDDEN-id", -9), "access_token": jwt("HIDDEN-expired", -9)}
    tokens |= {"refresh_token": "HIDDEN-first", "account_id": "account"}
    login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}
    file = write(home / ".codex/auth.json", login)
    assert await search(chat, model, rig) == [DATABASE]
    renewed = json.loads(file.read_text())["tokens"]
    assert (provider.refreshed[0], renewed["refresh_token"]) == ("HIDDEN-first", "HIDDEN-next")
    assert provider.refreshed.count("HIDDEN-first") == 1
    assert provider.heard[-1]["Authorization"].endswith(".HIDDEN-renewed")


def furnish_claude(folder, state, dotfiles, servers):
    write(dotfiles / "CLAUDE.md", "own-instructions @more.md `@not.md`")
    write(dotfiles / "more.md", "own-import @~/notes/deep.md")
    write(dotfiles.parent / "notes/deep.md", "own-deep-import")
    write(dotfiles / "not.md", "HIDDEN-quoted")
    (folder / "CLAUDE.md").symlink_to(dotfiles / "CLAUDE.md")
    write(folder / "rules/style.md", "own-rule")
    write(folder / "commands/own-command.md", "---\ndescription: Tidy.\n---\nTidy up.")
    write(folder / "agents/a.md", "---\nname: own-agent\ndescription: Helps.\n---\nHelp.")
    skill((plugin := folder / "plugins/cache/market/kit/1") / "skills", "own-plugin")
    write(plugin / ".claude-plugin/plugin.json", {"name": "kit"})
    listing = {
        "name": "market",
        "owner": {"name": "me"},
        "plugins": [{"name": "kit", "source": "./kit"}],
    }
    write(
        (market := folder / "plugins/marketplaces/market") / ".claude-plugin/marketplace.json",
        listing,
    )
    known = {"source": {"source": "github", "repo": "me/market"}, "installLocation": str(market)}
    write(
        folder / "plugins/known_marketplaces.json",
        {"market": known | {"lastUpdated": "2030-01-01T00:00:00Z"}},
    )
    installed = {"kit@market": [{"scope": "user", "installPath": str(plugin), "version": "1"}]}
    write(folder / "plugins/installed_plugins.json", {"version": 2, "plugins": installed})
    script = write(dotfiles.parent / "scripts/greet.sh", "echo own-hook")
    hooks = {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"sh {script}"}]}]}
    settings = {"language": "own-setting", "hooks": hooks, "enabledPlugins": {"kit@market": True}}
    write(folder / "settings.json", settings)
    write(state, {"mcpServers": servers, "projects": {"/other": {"history": ["HIDDEN-prompt"]}}})
    write(folder / "projects/other/talk.jsonl", "HIDDEN-conversation")
    return {"import", "deep-import", "rule", "command", "agent", "plugin", "hook"}


def furnish_codex(folder, state, dotfiles, servers):
    (folder / "AGENTS.md").symlink_to(write(dotfiles / "AGENTS.md", "own-instructions"))
    skill(dotfiles.parent / ".agents/skills", "own-shared-skill")
    skill((plugin := folder / "plugins/cache/market/kit/1") / "skills", "own-plugin")
    write(plugin / ".codex-plugin/plugin.json", {"name": "kit"})
    config = tomllib.loads((dotfiles.parent / ".codex/config.toml").read_text())
    config |= {"developer_instructions": "own-setting", "mcp_servers": servers}
    config |= {"model_instructions_file": str(write(dotfiles / "base.md", "own-base"))}
    config["features"]["plugins"], config["plugins"] = True, {"kit@market": {"enabled": True}}
    write(folder / "config.toml", config)
    write(folder / "sessions/2020/rollout.jsonl", "HIDDEN-conversation")
    return {"shared-skill", "base", "plugin"}


@pytest.mark.rotates("name")
@pytest.mark.parametrize("is_moved", [pytest.param(False, marks=pytest.mark.occasional), True])
@pytest.mark.parametrize("name", FOLDERS)
async def test_it_has_its_users_files_and_servers_but_not_for_a_guest(
    chat, model, confine, tmp_path, name, is_moved
):
    (rig, env), home = confine(name), chat.gateway.home
    folder = tmp_path / "moved" if is_moved else home / FOLDERS[name][0]
    env |= {FOLDERS[name][1]: str(folder)} if is_moved else {}
    write(folder / "history.jsonl", "HIDDEN-history")
    skill(folder / "skills", "own-skill")
    skill(home / "dotfiles", "own-linked-skill")
    (folder / "skills/own-linked-skill").symlink_to(home / "dotfiles/own-linked-skill")
    server = {
        "command": "python3",
        "args": [str(write(home / "mcp/server.py", MEASURING_SERVER))],
    }
    servers = {"plain": server, "keyed": server | {"env": {"API_TOKEN": "HIDDEN-server"}}}
    furnish = {"claude": furnish_claude, "codex": furnish_codex}[name]
    own = furnish(
        folder, (folder if is_moved else home) / ".claude.json", home / "dotfiles", servers
    )

    calls = (Use(rig.ours("launch", {}).tool.replace("crewline", it), {}) for it in servers)
    model.script("use them all", *calls, rig.shell(SEARCH), Say("Worked."))
    assert "Worked." in await chat.owner.ask("use them all")
    heard = model.heard("use them all", "length-")
    expected = own | {"instructions", "skill", "linked-skill", "setting"}
    assert expected <= set(re.findall(r"own-([a-z-]+)", heard))
    assert {"length-0", "length-13"} <= set(re.findall(r"length-\d+", heard))
    assert (chat.workspace / "found").read_text().split() == [DATABASE]

    model.script("a guest asks", Say("Answered."))
    await chat.owner.say(f"/grant @{chat.person('guest').id}")
    assert "Answered." in await chat.person("guest").ask("a guest asks")
    extensions = r"own-(?:skill|plugin|hook|instructions)|mcp__(?:plain|keyed)"
    assert not re.findall(extensions, model.heard("a guest asks"))


@pytest.mark.occasional
async def test_a_login_counts_from_the_next_turn(chat, model, provider, confine):
    _, env = confine("claude")
    claude_with_subscription(chat.gateway.home, env, provider.base)
    (login := chat.gateway.home / ".claude/.credentials.json").rename(
        kept := login.with_name("kept")
    )
    assert "not logged in" in await chat.owner.ask("hello")
    kept.rename(login)
    assert "Done" in await chat.owner.ask("hello")
    login.write_text(login.read_text().replace("HIDDEN-access", "from-the-terminal"))
    await chat.owner.ask("hello")
    assert provider.heard[-1]["Authorization"] == "Bearer from-the-terminal"


@pytest.mark.occasional
async def test_codex_leaves_its_own_sandbox_to_use_the_proxy_and_to_commit(
    chat, model, provider, confine, git, workspace
):
    confine("codex")
    git(workspace, "init")
    git(workspace, "commit", "--allow-empty", "-m", "First")
    chat.settings["agents"]["codex"]["network"] = [provider.base]
    usual = {"approval_policy": "on-request", "sandbox_mode": "workspace-write"}
    codex_config(chat.gateway.home, **usual, shell_environment_policy={"inherit": "core"})
    fetch = (
        f'curl -s --noproxy "" -x "${{HTTP_PROXY:?}}" -w "status %{{http_code}}" {provider.base}'
    )
    model.script(
        "commit it", escalated(f"{fetch} > got && git add . && git commit -m Got && cat got")
    )
    await chat.owner.ask("commit it")
    assert model.heard("commit it", "1 file changed", "status 404")
