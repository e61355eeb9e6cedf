"""Loads the parts of lark-oapi that we use, and no more.

Importing anything from the SDK runs two `__init__` files and an event dispatcher that between
them load every Lark API: ten thousand modules. We put those off until someone else needs them.
"""

import asyncio
import importlib
import importlib.util
import logging
import sys
from types import ModuleType
from typing import Any

from connectors.worker import Worker

_DISPATCHER = "lark_oapi.event.dispatcher_handler"

_loaded: dict[str, ModuleType] = {}
_IMPORTER = Worker("lark-imports")


async def load(name: str) -> Any:
    """The module `lark_oapi.<name>`, imported off the event loop."""
    if name not in _loaded:
        _loaded[name] = await _IMPORTER.run(_import, name, asyncio.get_running_loop())
    return _loaded[name]


def _import(name: str, loop: asyncio.AbstractEventLoop) -> ModuleType:
    if "lark_oapi" not in sys.modules:
        _import_lightly(loop)
    module = importlib.import_module(f"lark_oapi.{name}")
    logging.getLogger("Lark").handlers.clear()  # The SDK adds one that writes to standard output.
    return module


def _import_lightly(loop: asyncio.AbstractEventLoop) -> None:
    root = _postpone("lark_oapi")
    vars(root)["api"] = _postpone("lark_oapi.api")
    stand_in = sys.modules[_DISPATCHER] = ModuleType(_DISPATCHER)
    vars(stand_in)["EventDispatcherHandler"] = object  # The client names it in annotations only.
    asyncio.set_event_loop(loop)  # Or the client makes a loop on import, which nobody closes.
    try:
        importlib.import_module("lark_oapi.ws.client")
    except ImportError:
        # Not the layout we know. Forget the attempt, so that the plain import follows.
        for name in [name for name in sys.modules if name.partition(".")[0] == "lark_oapi"]:
            del sys.modules[name]
    finally:
        asyncio.set_event_loop(None)
        sys.modules.pop(_DISPATCHER, None)


def _postpone(name: str) -> ModuleType:
    """Register a package whose `__init__` runs only when one of its names is asked for."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    loader = spec.loader
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def finish(attribute: str) -> Any:
        if attribute.startswith("_") and attribute != "__all__":  # A tool is looking around.
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = finish
    return package
