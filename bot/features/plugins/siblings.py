"""Lets a plugin import the modules beside its file, also those named like a package of ours."""

import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[3]
_IMPORTED_LATE = "bot.base.translations", "bot.config.fields", "bot.connector"
"""The modules that a plugin's process may need later, and which import `connectors`."""


@dataclass(frozen=True, slots=True)
class _Finder:
    spec: ModuleSpec

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return self.spec if name == self.spec.name else None


def expose(folder: Path) -> None:
    """Make a folder importable. Our loaded modules keep their `storage` and `connectors`."""
    sys.path.append(str(folder))
    clashes = [spec for name in ("storage", "connectors") if (spec := _find(name, folder))]
    for name in _IMPORTED_LATE if clashes else ():
        import_module(name)
    for spec in clashes:
        for name in [name for name in sys.modules if name.partition(".")[0] == spec.name]:
            del sys.modules[name]
        sys.meta_path.insert(0, _Finder(spec))


def clash_behind(error: BaseException, folder: Path) -> str:
    """A sentence for an error that came from taking our package `bot` for the plugin's own."""
    is_about_bot = isinstance(error, ImportError | AttributeError) and "'bot" in str(error)
    if not (is_about_bot and _find("bot", folder)):
        return ""
    return f"`bot` is Crewline's package, and hides the module of that name in {folder}; rename it."


def _find(name: str, folder: Path) -> ModuleSpec | None:
    return None if folder.resolve() == _ROOT else PathFinder.find_spec(name, [str(folder)])
