"""The `agents` section."""

import dataclasses
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    InstanceOf,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from bot.base.secret_forms import secrets_among
from bot.config.fields import (
    AnyCase,
    Duration,
    Names,
    Section,
    from_config_folder,
    problems_at,
    refuse_unknown,
    suggest,
)
from bot.config.limits import MemoryLimit, ProcessLimit
from bot.config.network import NetworkList
from bot.host.drivers.declaration import Preset, Traits, drivers
from bot.link.environment import pick
from bot.link.messages import Limits, Permissions

_MODEL_KEY = re.compile(r"[A-Z]+(_MODEL|_CODE)?_(API_KEY|O?AUTH_TOKEN)")
_FOR_MODELS = ("model", "instructions", "commands", "fallback", "stall_after", "retry_after")


class Agent(Section):
    driver: str
    command: tuple[str, ...] = Field(min_length=1)
    env: dict[str, str] = Field(default={}, repr=False)
    pass_env: Names = ()
    permissions: Annotated[Permissions, AnyCase] = "ask"
    model: str | None = None
    instructions: str = ""
    commands: Names = ()
    owners_only: bool = False
    fallback: str | None = None
    stall_after: Annotated[Duration, Field(gt=0)] = 15 * 60
    retry_after: Duration = 10
    sandbox: Literal["auto"] | bool = "auto"
    mounts: Names = ()
    network: NetworkList = ()
    max_memory: MemoryLimit = None
    max_processes: ProcessLimit = Limits().processes
    options: dict[str, Any]
    """The keys that the driver declares."""
    traits: InstanceOf[Traits]

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        name = str(values.get("driver", "")).lower()
        if not (driver := drivers().get(name)):
            known = f"only {' and '.join(presets())} need none"
            problem = f"unknown driver {name!r}" if name else f"missing ({known})"
            raise problems_at([(("driver",), f"{problem}; {suggest(name, drivers())}")])
        own = {field.name for field in dataclasses.fields(driver.options)}
        options = TypeAdapter(driver.options).validate_python(
            {k: values[k] for k in own & {*values}}
        )
        traits = driver.traits(options)
        unused = {"options", "traits", *(() if traits.converses else _FOR_MODELS)}
        refuse_unknown(values, cls.model_fields.keys() - unused | own)
        if str(values.get("permissions", "ask")).lower() not in traits.modes:
            modes = ", ".join(traits.modes)
            raise problems_at([(("permissions",), f"this agent can only be held to: {modes}")])
        defaults = {"commands": traits.commands, "command": driver.program}
        found = {"driver": name, "options": dataclasses.asdict(options), "traits": traits}
        return {key: value for key, value in defaults.items() if value} | values | found

    @field_validator("command", mode="before")
    @classmethod
    def _split(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @field_validator("command")
    @classmethod
    def _locate(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Resolve a program's path from bot.yaml's folder, like any other path."""
        if "/" not in command[0]:
            return command
        return str(from_config_folder(Path(command[0]), info)), *command[1:]

    @field_validator("sandbox", mode="plain")
    @classmethod
    def _read_sandbox(cls, value: Any) -> Literal["auto"] | bool:
        if str(value).lower() == "auto":
            return "auto"
        try:
            return TypeAdapter(bool).validate_python(value)
        except ValidationError:
            raise ValueError("write auto, true or false here") from None

    def is_confined(self, *, for_others: bool) -> bool:
        """Whether it runs in the sandbox for an owner alone, or else `for_others`."""
        return for_others if self.sandbox == "auto" else self.sandbox

    @property
    def hears_only_owners(self) -> bool:
        """One that converses is also told what others say in a group, and their `/instructions`."""
        return self.owners_only and not self.traits.converses

    @property
    def command_names(self) -> list[str]:
        """Its `commands`, as they are compared with a typed name."""
        return [name.lstrip("/").lower() for name in self.commands]

    @property
    def finds_commands(self) -> bool:
        """Whether a repository's commands pass through to it. `commands: []` closes them all."""
        is_closed = "commands" in self.model_fields_set and not self.commands
        return self.traits.converses and not is_closed

    def holds_guests_to(self, mode: Permissions) -> bool:
        return mode in self.traits.modes and (mode == "read" or self.traits.holds_guests)

    def environment(
        self, environ: Mapping[str, str], *, others: Collection[str] = ()
    ) -> dict[str, str]:
        """What this agent gets on top of the allow-list that every agent gets.

        It inherits none of the secrets that are meant for `others`, unless its model needs one too.
        """
        inherited = {
            name: value
            for name, value in pick(environ, self.traits.variables).items()
            if value not in others or _MODEL_KEY.fullmatch(name) or not secrets_among({name: value})
        }
        return {**inherited, **pick(environ, self.pass_env), **self.env}

    def is_installed(self, environ: Mapping[str, str]) -> bool:
        path = self.env.get("PATH") or environ.get("PATH")
        return shutil.which(self.command[0], path=path) is not None


def option_types() -> list[type]:
    return [driver.options for driver in drivers().values()]


def presets() -> dict[str, Preset]:
    """Every driver's presets by name, coding agents first. Their settings name the driver."""
    found = {
        name: dataclasses.replace(preset, settings={"driver": driver_name, **preset.settings})
        for driver_name, driver in drivers().items()
        for name, preset in driver.presets.items()
    }
    return dict(sorted(found.items(), key=lambda item: (not item[1].install, item[0])))


def with_presets(agents: Any) -> Any:
    """Fill in the agents that have a known name. With no agents at all, there are all of those."""
    if not isinstance(agents, dict):
        return agents
    known = presets()
    filled = dict(agents or dict.fromkeys(known))
    for name in filled.keys() & known:
        given, preset = filled[name] or {}, known[name].settings
        if isinstance(given, dict) and given.get("driver", preset["driver"]) == preset["driver"]:
            filled[name] = {**preset, **given}
    return filled
