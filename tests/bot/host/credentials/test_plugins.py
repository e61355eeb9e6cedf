"""A plugin's MCP servers work in the sandbox, and their secrets stay outside."""

import json
import re
import shutil
import tomllib

import pytest

from bot.testing.model import Say, Use
from tests.bot.host.credentials.conftest import DATABASE, MEASURING_SERVER, SEARCH, write

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.occasional]


def servers(root, script="server.py", secret="HIDDEN-plugin", **more):
    write(root / "server.py", MEASURING_SERVER)
    write(root / "scripts/call.sh", 'curl -H "Authorization: Bearer HIDDEN-script"')
    write(root / "vendor/a/b/.git/config", "url = https://HIDDEN-deep@forge.test/kit")
    write(root / "old/plugin.json", "{HIDDEN-broken")
    plain = {"command": "python3", "args": [script], **more}
    return {"plain": plain, "keyed": plain | {"env": {"API_TOKEN": secret}}}


def failing_hooks(home):
    """Hooks whose programs are hard to find, or absent. A hook that fails can block a prompt."""
    spaced, bare = (write(home / name, "") for name in ("My Scripts/hook.py", "scripts/hook"))
    spaced.write_text('API_KEY = "HIDDEN-hook-script"')
    absent = f"{home}/no-such-program --token HIDDEN-argument"
    return f'python3 "{spaced}"', f"python3 -u {bare}", absent


def install_in_claude(home):
    folder = home / ".claude/plugins"
    root, market = folder / "cache/market/kit/1", folder / "marketplaces/market"
    write(root / ".claude-plugin/plugin.json", {"name": "kit"})
    declared = servers(root, "${CLAUDE_PLUGIN_ROOT}/server.py")
    write(root / ".mcp.json", declared)
    shutil.copytree(root, market / "kit")
    write(market / ".git/config", "url = https://me:HIDDEN-remote@forge.test/market")
    old = {"name": "off", "mcpServers": servers(root, secret="HIDDEN-disabled")}
    write(folder / "cache/market/off/1/.claude-plugin/plugin.json", old)
    listing = {"name": "market", "owner": {"name": "me"}}
    hook = {"type": "command", "command": "true --token HIDDEN-hook"}
    inline = {"name": "inline", "source": "./inline", "strict": False}
    inline |= {"hooks": {"Stop": [{"hooks": [hook]}]}}
    inline["mcpServers"] = {
        "keyed": declared["keyed"] | {"env": {"API_TOKEN": "HIDDEN-listed-one"}}
    }
    listing["plugins"] = [{"name": "kit", "source": "./kit"}, inline]
    for copy in (market / "inline", folder / "cache/market/inline/1"):
        write(copy / "server.py", MEASURING_SERVER)
    write(market / ".claude-plugin/marketplace.json", listing)
    known = {"source": {"source": "github", "repo": "me/market"}, "installLocation": str(market)}
    known["lastUpdated"] = "2030-01-01T00:00:00Z"
    write(folder / "known_marketplaces.json", {"market": known})
    installed = {"kit@market": [{"scope": "user", "installPath": str(root), "version": "1"}]}
    installed["inline@market"] = [{"scope": "user", "installPath": str(copy), "version": "1"}]
    write(folder / "installed_plugins.json", {"version": 2, "plugins": installed})
    hooks = [{"type": "command", "command": it} for it in failing_hooks(home)]
    settings = {"enabledPlugins": dict.fromkeys(installed, True)}
    write(
        home / ".claude/settings.json",
        settings | {"hooks": {"UserPromptSubmit": [{"hooks": hooks}]}},
    )
    return "plugin_kit_"


def install_in_codex(home):
    root, file = home / ".codex/plugins/cache/market/kit/1", home / ".codex/config.toml"
    write(root / ".codex-plugin/plugin.json", {"name": "kit", "mcpServers": "./.mcp.json"})
    write(root / ".mcp.json", {"mcpServers": servers(root, cwd=".")})
    config = tomllib.loads(file.read_text())
    config["features"]["plugins"], config["plugins"] = True, {"kit@market": {"enabled": True}}
    write(file, config | {"notify": [str(home / "no-such-program")]})
    return ""


def install_in_kimi(home):
    root, file = home / ".kimi-code/plugins/managed/kit", home / ".kimi-code/config.toml"
    write(root / "kimi.plugin.json", {"name": "kit", "mcpServers": servers(root)})
    record = {"id": "kit", "root": str(root), "source": "local-path", "enabled": True}
    write(root.parent.with_name("installed.json"), {"version": 1, "plugins": [record]})
    hooks = [{"event": "UserPromptSubmit", "command": it} for it in failing_hooks(home)]
    write(file, tomllib.loads(file.read_text()) | {"hooks": hooks})
    return "plugin-kit_"


def install_in_gemini(home):
    root, file = home / ".gemini/extensions/kit", home / ".gemini/settings.json"
    declared = servers(root, "${extensionPath}/server.py")
    write(root / "gemini-extension.json", {"name": "kit", "version": "1", "mcpServers": declared})
    write(root.with_name("broken") / "gemini-extension.json", "{HIDDEN-broken")
    hooks = [{"type": "command", "command": it} for it in failing_hooks(home)]
    write(root / "hooks/hooks.json", {"hooks": {"BeforeAgent": [{"hooks": hooks[2:]}]}})
    write(file, json.loads(file.read_text()) | {"hooks": {"BeforeAgent": [{"hooks": hooks}]}})
    return ""


@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex", "kimi", "gemini"])
async def test_a_plugins_server_gets_its_secret_and_no_hook_blocks_the_turn(
    chat, model, confine, name
):
    rig, _ = confine(name)
    prefix = globals()[f"install_in_{name}"](chat.gateway.home)
    tool = rig.ours("launch", {}).tool
    steps = [Use(tool.replace("crewline", prefix + it), {}) for it in ("plain", "keyed")]
    lengths = {"length-0", "length-13"}
    if name == "claude":  # Its marketplace declares a server too.
        steps.append(Use(tool.replace("crewline", "plugin_inline_keyed"), {}))
        lengths.add("length-17")
    if name == "kimi":  # We read its files for it, in a second sandbox.
        manifest = next(chat.gateway.home.rglob("kimi.plugin.json"))
        steps.append(Use("Read", {"path": str(manifest)}))
    model.script("cue-work", *steps, rig.shell(SEARCH), Say("Worked."))
    assert "Worked." in await chat.owner.ask("cue-work")
    heard = model.heard("cue-work", "length-")
    assert {*re.findall(r"length-\d+", heard)} == lengths
    assert "HIDDEN-" not in heard
    assert (chat.workspace / "found").read_text().split() == [DATABASE]
