"""Imports a plugin, in its own process."""

import sys
import traceback
import types
from pathlib import Path
from typing import Any

from bot.features.plugins import siblings, wire
from bot.features.plugins.plugin import Plugin
from bot.features.plugins.settings import BadSettings

ENTRY_POINTS = "crewline.plugins"
MODULE = "crewline_plugin"
MAX_FRAMES = 5


def load(order: wire.Load) -> Plugin[Any] | wire.Unloadable:
    source = ("file",) if order.file else ("package",)
    try:
        found = _from_file(Path(order.file)) if order.file else _from_package(order.package)
        candidates = [found] if isinstance(found, Plugin) else vars(found).values()
        plugins = {plugin for plugin in candidates if isinstance(plugin, Plugin)}
        if len(plugins) != 1:
            problem = f"it must make exactly one `plugin = Plugin()`, and has {len(plugins)}"
            return wire.Unloadable(((source, problem),))
        [plugin] = plugins
        _ = plugin.settings
    except BadSettings as error:
        return wire.Unloadable(tuple((("settings", *key), fix) for key, fix in error.problems))
    except BaseException as error:
        return wire.Unloadable(((source, describe(error)),))
    return plugin


def describe(error: BaseException) -> str:
    """Format an error and then its place in the plugin's code, since a long text is cut."""
    ours = (
        str(Path(__file__).parents[2]),
        "<frozen",
        str(Path(traceback.__file__).parent / "asyncio"),
    )
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(ours)
    ]
    *context, headline = traceback.format_exception_only(error)
    if file := getattr(sys.modules.get(MODULE), "__file__", None):
        headline = f"{siblings.clash_behind(error, Path(file).parent)} {headline}"
    lines = headline[:500].rstrip(), "\n", *traceback.format_list(frames[-MAX_FRAMES:]), *context
    return "".join(lines).strip()


def _from_file(path: Path) -> types.ModuleType:
    """Import a file from source, as cached bytecode misses an edit within the same second."""
    module = types.ModuleType(MODULE)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    siblings.expose(path.parent)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _from_package(name: str | None) -> Any:
    from importlib.metadata import entry_points

    found = entry_points(group=ENTRY_POINTS)
    if not name or name not in found.names:
        installed = ", ".join(sorted(found.names)) or "none"
        raise LookupError(f"no installed package has a plugin named {name}; there are: {installed}")
    return found[name].load()
