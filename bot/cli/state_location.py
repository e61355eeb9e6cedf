"""Finds the state directory even if bot.yaml is wrong, since the bot may still be running."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.base import state
from bot.cli import configuration
from bot.config import source, variables
from bot.config.cluster import DatabaseUrl
from bot.config.fields import ConfigPath, seconds
from bot.config.model import SHUTDOWN_GRACE
from bot.config.source import ConfigError, Source

NOT_RUNNING = 3
"""The exit status of a command that needs the gateway and finds none."""


def state_dir(config: Path | None) -> Path:
    try:
        found = _read(config)
        written = found.values.get("state_dir") or "state"
        return TypeAdapter[Path](ConfigPath).validate_python(written, context=found)
    except ConfigError as error:
        configuration.fail(str(error), status=2)
    except ValidationError:
        configuration.fail(found.describe(("state_dir",), "write one path here"), status=2)


def database(config: Path | None) -> Path | str:
    """Return the path or the URL of the database."""
    folder = state_dir(config)
    values = _read(config).values
    try:
        url = TypeAdapter[str | None](DatabaseUrl | None).validate_python(values.get("database"))
    except ValidationError:
        configuration.fail("`database` in bot.yaml is wrong; run `crewline check`.", status=2)
    return url or state.database(folder)


def shutdown_grace(config: Path | None) -> float:
    try:
        found = _read(config)
        return seconds(found.values.get("shutdown_grace"))
    except (ConfigError, ValueError):
        return SHUTDOWN_GRACE


def _read(config: Path | None) -> Source:
    path = (config or configuration.existing_path()).absolute()
    try:
        found = source.read(path, os.environ)
    except ConfigError as error:
        try:
            return _salvage(path)
        except (OSError, ValueError, ConfigError, YAMLError):
            raise error from None
    return found if isinstance(found.values, dict) else replace(found, values={})


def _salvage(path: Path) -> Source:
    """Reads the lines that set `state_dir` and `database`, and nothing else of the file."""
    environ = source.environment_of(path, os.environ, problems=[])
    text = path.read_text(encoding="utf-8-sig")
    values: dict[str, Any] = {}
    for key, indent in (("state_dir", r"[ \t]*[^#\n]*\b"), ("database", "")):
        if lines := re.findall(rf"^({indent}{key}\b.*?),?[ \t]*$", text, re.MULTILINE):
            [line] = set(map(str.strip, lines))
            written = YAML(typ="base", pure=True).load(line)
            if not isinstance(written, dict):
                raise ValueError(line)
            values[key] = variables.expand(str(written[key]), environ, path, _give_up)
    return Source(path, environ, inherited=os.environ, values=values)


def _give_up(_: int, problem: str) -> None:
    raise ValueError(problem)
