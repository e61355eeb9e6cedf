"""The installed platforms, and their set-up guides."""

from functools import cache
from importlib.metadata import entry_points

import typer

from bot.config.bots import load_platform
from bot.config.model import WEB
from connectors.guide import Guide


@cache
def guides() -> dict[str, Guide | None]:
    """Return each platform's guide in the order of setup's list. The web chat comes last."""
    found: dict[str, Guide | None] = {}
    for name in sorted(entry_points(group="crewline.connectors").names - {WEB}):
        try:
            load_guide = load_platform(name).guide
            found[name] = load_guide() if load_guide else None
        except Exception as error:  # One broken package must not keep the others from being set up.
            typer.secho(f"WARNING: The platform {name} cannot be loaded: {error!r}", err=True)
    in_order = sorted(found.items(), key=lambda item: (not item[1], item[1] and item[1].position))
    return {**dict(in_order), WEB: None}


def platform_names() -> str:
    return " or ".join(", ".join(guides()).rsplit(", ", 1))
