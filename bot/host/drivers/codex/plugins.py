"""The MCP servers of Codex's plugins. It all blocks."""

from collections.abc import Iterator
from pathlib import Path

from bot.host.bridges.plugins import Manifest, manifests, rooted
from bot.host.drivers.base import Json, Place
from bot.host.drivers.codex.user_files import marketplaces

_MANIFESTS = ".codex-plugin/plugin.json", ".claude-plugin/plugin.json"


def plugin_servers(place: Place, config: Json) -> tuple[list[Manifest], dict[str, Json]]:
    """The manifests in every copy of a plugin, and the entries of the enabled plugins' servers."""
    found = [it for root in _sources(place, config) for it in manifests(place, root, _MANIFESTS)]
    entries = {}
    for root in sorted(place.source.glob("plugins/cache/*/*/*")):
        settings = config.get("plugins", {}).get(f"{root.parent.name}@{root.parent.parent.name}")
        for manifest in manifests(place, root, _MANIFESTS):
            found.append(manifest)
            if settings is not None and settings.get("enabled", True):
                for name, entry in manifest.servers.items():
                    entries[name] = rooted(entry, root) | settings.get("mcp_servers", {}).get(
                        name, {}
                    )
    return found, entries


def _sources(place: Place, config: Json) -> Iterator[Path]:
    """The folders from which plugins were installed, and which a sandbox shows too."""
    yield from Path.home().glob(".agents/plugins/*")
    for market in marketplaces(place, config):
        yield from (market, *market.glob("[!.]*"), *market.glob("plugins/*"))
