"""Loads and validates bot.yaml, and reports everything that is wrong with it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from bot.config import source
from bot.config.agents import presets
from bot.config.cluster import is_in_the_clear
from bot.config.fields import Section, fix_for
from bot.config.model import Config
from bot.config.source import ConfigError, Source

SectionT = TypeVar("SectionT", bound=Section)


def read_config(
    path: Path, environ: Mapping[str, str], command_names: Callable[[], Collection[str]]
) -> Config:
    found = source.read(path.absolute(), environ)
    found.command_names = command_names
    return validated(found, Config)


def validated(found: Source, shape: type[SectionT]) -> SectionT:
    try:
        return shape.model_validate(found.values, context=found)
    except ValidationError as error:
        lines = (found.describe(problem["loc"], fix_for(problem)) for problem in error.errors())
        raise ConfigError("\n".join(lines)) from None


def load_again(running: Config) -> Config:
    config = read_config(running.path, running.source.inherited, running.source.command_names)
    if config.state_dir != running.state_dir:
        problem = "this cannot change while the bot runs; stop it, and move the folder"
        raise ConfigError(config.source.describe(("state_dir",), problem))
    if config.database != running.database:
        problem = "this cannot change on a reload; run `crewline restart`"
        raise ConfigError(config.source.describe(("database",), problem))
    config.keep_masking(running)
    return config


def warnings(config: Config) -> Iterator[str]:
    """Warn of settings that are allowed, but probably not meant."""
    for name, workspace in config.workspaces.items():
        for path in config.private_paths:
            if path.is_relative_to(workspace.path):
                yield (
                    f"The workspace {name} holds {path}. Agents read their workspace without "
                    "asking, so whoever talks to the bot can get its secrets. Move one of them."
                )
    if config.link and is_in_the_clear(config.link, config.nats):
        yield (
            "The link has no TLS, so prompts, answers and files cross the network in the clear. "
            "Use tls://, unless the network is private and encrypted."
        )
    if installs := missing_agents(config):
        yield (
            f"No coding agent is installed, so sessions use {config.choose_agent()}. "
            "To get one, run any of:" + "".join(f"\n  {install}" for install in installs)
        )


def missing_agents(config: Config) -> list[str]:
    """How to install the configured coding agents, if we fell back for want of any."""
    chosen = config.agents[config.choose_agent()]
    if config.default_agent or config.link or chosen.traits.converses:
        return []
    return [
        preset.install
        for name, preset in presets().items()
        if preset.install
        and name in config.agents
        and not config.agents[name].is_installed(config.environ)
    ]
