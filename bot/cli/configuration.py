"""Finds and reads bot.yaml for a command, and says what is wrong with it."""

import os
from importlib.resources import files
from pathlib import Path
from typing import NoReturn

import typer

from bot.config.load import warnings
from bot.config.model import Config
from bot.config.source import ConfigError
from bot.gateway.configuration import load


def read(path: Path | None, *, may_create: bool = False, warn: bool = True) -> Config:
    try:
        config = load(path or existing_path(may_create=may_create), os.environ)
    except ConfigError as error:
        fail(str(error), status=2)
    for warning in warnings(config) if warn else ():
        print_warning(warning)
    return config


def print_warning(warning: str) -> None:
    typer.secho(f"WARNING: {warning}", fg="yellow", bold=True, err=True)


def fail(message: str, *, status: int) -> NoReturn:
    typer.secho(message, fg="red", err=True)
    raise typer.Exit(status)


def default_path() -> Path:
    """Return ./bot.yaml if it exists, and otherwise the one in the user's configuration folder."""
    if (here := Path("bot.yaml")).exists():
        return here
    import platformdirs

    return platformdirs.user_config_path("crewline") / here


def existing_path(*, may_create: bool = False) -> Path:
    if not (path := default_path()).exists():
        if not may_create:
            raise ConfigError(f"There is no ./bot.yaml and no {path}; name a file with --config")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((files("bot.config") / "starter.yaml").read_bytes())
        typer.echo(f"There was no bot.yaml, so a starter is now at {path}")
    return path
