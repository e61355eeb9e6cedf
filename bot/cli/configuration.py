"""Finds and reads bot.yaml for a command, and says what is wrong with it."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NoReturn

import platformdirs
import typer

from bot.config.load import warnings
from bot.config.model import Config
from bot.config.source import ConfigError
from bot.gateway.configuration import load


def read(path: Path | None, *, may_create: bool = False, warn: bool = True) -> Config:
    try:
        config = load(path or default_path(may_create=may_create), os.environ)
    except ConfigError as error:
        leave(str(error), status=2)
    for warning in warnings(config) if warn else ():
        typer.secho(f"WARNING: {warning}", fg="yellow", bold=True, err=True)
    return config


def try_plugins(config: Config) -> None:
    if config.plugins:
        import asyncio

        from bot.features.plugins.validation import try_loading

        if problems := asyncio.run(try_loading(config)):
            leave("\n".join(problems), status=2)


def leave(message: str, *, status: int) -> NoReturn:
    typer.secho(message, fg="red", err=True)
    raise typer.Exit(status)


def default_path(*, may_create: bool) -> Path:
    here, own = Path("bot.yaml"), platformdirs.user_config_path("crewline") / "bot.yaml"
    if found := next(filter(Path.exists, (here, own)), None):
        return found
    if not may_create:
        raise ConfigError(f"There is no ./bot.yaml and no {own}; name a file with --config")
    own.parent.mkdir(parents=True, exist_ok=True)
    own.write_bytes((files("bot.config") / "starter.yaml").read_bytes())
    typer.echo(f"There was no bot.yaml, so a starter is now at {own}")
    return own
