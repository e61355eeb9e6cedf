"""Loads bot.yaml, and checks it against the commands that the features have."""

from collections.abc import Mapping
from pathlib import Path

from bot.base.roles import Role
from bot.config.load import read_config
from bot.config.model import Config


def load(path: Path, environ: Mapping[str, str]) -> Config:
    return read_config(path, environ, _movable_commands)


def _movable_commands() -> list[str]:
    from bot.gateway.features import COMMANDS  # Slow to import, and few files have `command_roles`.

    return [command.name for command in COMMANDS if command.role > Role.STRANGER]
