"""`crewline service`: writes a service's file, and leaves enabling it to the operator."""

import os
import re
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ConfigOption
from bot.cli.units import Launchd, ServiceSpec, Systemd, Unwritable


class Manager(StrEnum):
    SYSTEMD = "systemd"
    LAUNCHD = "launchd"


MANAGER = Manager.LAUNCHD if sys.platform == "darwin" else Manager.SYSTEMD

ManagerOption = Annotated[Manager, typer.Option(help="The service manager.")]
NameOption = Annotated[str, typer.Option(help="The service's name; each bot.yaml needs its own.")]


def install(
    config: ConfigOption = None,
    name: NameOption = "crewline",
    manager: ManagerOption = MANAGER,
    only_print: Annotated[bool, typer.Option("--print", help="Print it; write nothing.")] = False,
) -> None:
    """Write a service for your user, with the present PATH, and say how to enable it."""
    from bot.cli import configuration

    unit, read = _unit(manager, name), configuration.read(config)
    path, grace = read.path, read.shutdown_grace
    search_path = os.environ.get("PATH", os.defpath)
    _warn_of_shell_variables(path, search_path)
    try:
        text = unit.render(
            ServiceSpec(python=sys.executable, config=path, search_path=search_path, grace=grace)
        )
        if only_print:
            typer.echo(text, nl=False)
            return
        verb = "Replaced" if unit.file.exists() else "Wrote"
        unit.file.parent.mkdir(parents=True, exist_ok=True)
        unit.file.write_text(text, encoding="utf-8")
    except (Unwritable, OSError) as error:
        configuration.fail(f"Cannot write the service: {error}", status=1)
    _advise(f"{verb} {unit.file}. To start it now and from now on:", unit.to_enable())


def uninstall(
    config: ConfigOption = None, name: NameOption = "crewline", manager: ManagerOption = MANAGER
) -> None:
    """Remove the service, and say how to stop what it still runs."""
    from bot.cli.configuration import fail

    unit = _unit(manager, name)
    if not unit.file.exists():
        typer.echo(f"There is no {unit.file}.")
        return
    try:
        for path in unit.installed_files:
            path.unlink(missing_ok=True)
    except OSError as error:
        fail(f"Cannot remove the service: {error}", status=1)
    stop = shlex.join(["crewline", "stop", *(["--config", str(config)] if config else [])])
    _advise(f"Removed {unit.file}. If it is running:", [stop, *unit.to_disable()])


def _unit(manager: Manager, name: str) -> Systemd | Launchd:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name, re.ASCII):
        raise typer.BadParameter("use up to 64 letters, digits, . and -", param_hint="--name")
    return Systemd(name) if manager is Manager.SYSTEMD else Launchd(name)


def _warn_of_shell_variables(config: Path, search_path: str) -> None:
    from bot.config.source import ConfigError
    from bot.gateway.configuration import load

    try:
        load(config, {"HOME": str(Path.home()), "PATH": search_path})
    except ConfigError as error:
        warning = (
            f"WARNING: A service does not get this shell's variables, so it will say:\n{error}"
        )
        typer.secho(warning, fg="yellow", bold=True, err=True)


def _advise(message: str, commands: list[str]) -> None:
    typer.echo("\n  ".join([message, *commands]))
