"""The MCP servers of Claude Code's plugins. It all blocks."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from bot.host.bridges.plugins import Manifest, manifests, read_manifest, spelled_out
from bot.host.drivers.base import Json, Place
from bot.host.drivers.claude.user_files import LOGIN, SETTINGS, marketplaces

_MANIFEST = ".claude-plugin/plugin.json"


def plugin_servers(place: Place) -> tuple[list[Manifest], dict[str, Json]]:
    """The manifests in every copy of a plugin, and the entries of the enabled plugins' servers."""
    settings = place.parsed(SETTINGS, json.loads)
    installed = read_manifest(place, Path("plugins/installed_plugins.json")).get("plugins", {})
    entries = {}
    for plugin in filter(settings.get("enabledPlugins", {}).get, installed):
        options = settings.get("pluginConfigs", {}).get(plugin, {}).get("options", {})
        secrets = place.parsed(LOGIN, json.loads).get("pluginSecrets", {}).get(plugin, {})
        chosen = {f"user_config.{name}": value for name, value in (options | secrets).items()}
        data = place.source / "plugins/data" / re.sub(r"[^\w-]", "-", plugin)
        for root in (Path(copy["installPath"]) for copy in installed[plugin]):
            own = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(data)}
            for manifest in _manifests(place, root, plugin.partition("@")[0]):
                for name, entry in manifest.servers.items():
                    whole = entry | {"env": own | entry.get("env", {})}
                    entries[manifest.prefix + name] = spelled_out(whole, own | chosen)
    return [it for root, name in _copies(place) for it in _manifests(place, root, name)], entries


def _copies(place: Place) -> Iterator[tuple[Path, str]]:
    """The folder and the name of each plugin that a sandbox shows, also in a marketplace."""
    for root in place.source.glob("plugins/cache/*/*/*"):
        yield root, root.parent.name
    for market in {*marketplaces(place), *place.source.glob("plugins/marketplaces/*")}:
        for listed in read_manifest(place, market / ".claude-plugin/marketplace.json").get(
            "plugins", ()
        ):
            if isinstance(source := listed.get("source"), str):
                yield market / source, listed.get("name", "")


def _manifests(place: Place, root: Path, name: str) -> Iterator[Manifest]:
    return manifests(place, root, [_MANIFEST], prefix=f"plugin:{name}:")
