"""The MCP servers of Claude Code's plugins. It all blocks."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bot.host.bridges.plugins import Manifest, manifests, read_manifest, spelled_out
from bot.host.drivers.base import Json, Place
from bot.host.drivers.claude.user_files import LOGIN, SETTINGS, marketplaces

_MANIFEST = ".claude-plugin/plugin.json"


def plugin_servers(place: Place) -> tuple[list[Manifest], dict[str, Json]]:
    """The manifests in every copy of a plugin, and the entries of the enabled plugins' servers."""
    settings = place.parsed(SETTINGS, json.loads)
    installed = read_manifest(place, Path("plugins/installed_plugins.json")).get("plugins", {})
    entries, listings = {}, _listings(place)
    for plugin in filter(settings.get("enabledPlugins", {}).get, installed):
        options = settings.get("pluginConfigs", {}).get(plugin, {}).get("options", {})
        secrets = place.parsed(LOGIN, json.loads).get("pluginSecrets", {}).get(plugin, {})
        chosen = {f"user_config.{name}": value for name, value in (options | secrets).items()}
        data = place.source / "plugins/data" / re.sub(r"[^\w-]", "-", plugin)
        for root in (Path(copy["installPath"]) for copy in installed[plugin]):
            own = {"CLAUDE_PLUGIN_ROOT": str(root), "CLAUDE_PLUGIN_DATA": str(data)}
            for manifest in _manifests(place, root, plugin.partition("@")[0], listings.get(plugin)):
                for name, entry in manifest.servers.items():
                    whole = entry | {"env": own | entry.get("env", {})}
                    entries[manifest.prefix + name] = spelled_out(whole, own | chosen)
    return [*_in_all_copies(place, listings.values())], entries


def _listings(place: Place) -> dict[str, Manifest]:
    """Each plugin's entry in its marketplace, by `PLUGIN@MARKETPLACE`."""
    listings = {}
    for market in {*marketplaces(place), *place.source.glob("plugins/marketplaces/*")}:
        document = read_manifest(place, file := market / ".claude-plugin/marketplace.json")
        for number, listed in enumerate(document.get("plugins") or ()):
            if isinstance(listed, dict):
                name = f"{listed.get('name')}@{document.get('name')}"
                listing = Manifest(file=file, rest=document, listed_at=number)
                listings[f"{name} {file} {number}" if name in listings else name] = listing
    return listings


def _in_all_copies(place: Place, listings: Iterable[Manifest]) -> Iterator[Manifest]:
    """The manifests of each plugin that a sandbox shows, also in a marketplace."""
    for root in place.source.glob("plugins/cache/*/*/*"):
        yield from _manifests(place, root, root.parent.name)
    for listing in listings:
        listed = listing.part_of(listing.rest)
        source = listed["source"] if isinstance(listed.get("source"), str) else ".claude-plugin"
        root = listing.file.parents[1] / source  # A remote plugin has only its listing here.
        yield from _manifests(place, root, listed.get("name", ""), listing)


def _manifests(
    place: Place, root: Path, name: str, listing: Manifest | None = None
) -> Iterator[Manifest]:
    return manifests(place, root, [_MANIFEST], prefix=f"plugin:{name}:", listing=listing)
