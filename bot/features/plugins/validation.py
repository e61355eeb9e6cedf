"""Finds the configuration problems that show only once the plugins are loaded."""

import asyncio
from collections.abc import Iterator, Mapping

from bot.config.model import Config
from bot.features.plugins import wire
from bot.features.plugins.process import PluginError, Process


async def try_loading(config: Config) -> list[str]:
    """Load each plugin, call nothing, and return a line for each problem."""
    manifests: dict[str, wire.Manifest] = {}
    problems: list[str] = []
    for name in config.plugins:
        process = Process(config, name)
        running = asyncio.create_task(process.run())
        try:
            manifests[name] = await process.loaded()
        except PluginError as error:
            problems.append(error.details)
        finally:
            process.end(PluginError("cut"))
            await running
    return problems or list(name_problems(config, manifests))


def name_problems(config: Config, manifests: Mapping[str, wire.Manifest]) -> Iterator[str]:
    """Report names that two plugins share, and names in `command_roles` that nothing has."""
    holders: dict[tuple[str, str], str] = {}
    for plugin, manifest in manifests.items():
        for handler in manifest.handlers:
            if handler.kind in ("command", "button", "tool"):
                name = public_name(plugin, handler)
                if (first := holders.setdefault((handler.kind, name), plugin)) != plugin:
                    problem = f"its {handler.kind} {name} is left out, because {first} has one"
                    yield config.source.describe(("plugins", plugin), problem)
    movable = [name for kind, name in holders if kind != "tool"]
    for key, problem in config.unknown_commands(movable):
        yield config.source.describe(key, problem)


def public_name(plugin: str, handler: wire.Handler) -> str:
    return f"{plugin}.{handler.name}" if handler.kind == "button" else handler.name
