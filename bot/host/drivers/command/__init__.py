"""Any program as an agent: the message on standard input, the answer on standard output."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.host.drivers.command.options import Options
from bot.host.drivers.declaration import Driver, Preset, Traits

if TYPE_CHECKING:
    from bot.host.drivers.base import Launch, Runner


def _runner(launch: Launch, options: Options) -> Runner:
    from bot.host.drivers.command.runner import CommandRunner

    return CommandRunner(launch, options)


DRIVER = Driver(
    options=Options,
    runner=_runner,
    traits=lambda _: Traits(
        modes=("ask", "edits", "auto"), holds_guests=True, converses=False, shows_calls=True
    ),
    presets={"shell": Preset(settings={"command": ["sh"], "output": "code", "owners_only": True})},
)
