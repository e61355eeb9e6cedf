"""The `plugins` section."""

import re
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from bot.config.fields import ConfigPath, Duration, Section, problems_at


class PluginSection(Section):
    file: ConfigPath | None = None
    package: str | None = None
    """The name of an entry point in the group `crewline.plugins`."""
    settings: dict[str, Any] = Field(default={}, repr=False)
    load_timeout: Annotated[Duration, Field(gt=0)] = 15

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.package:
            raise ValueError("give either `file` or `package`")
        return self


def _in_full(given: Any) -> Any:
    """Expand the short forms of `plugins`: a file, a package's name, or a list of them."""
    given = [given] if isinstance(given, str) else given
    if isinstance(given, list) and all(isinstance(item, str) for item in given):
        listed, given = given, {PurePath(item.removesuffix(".py")).name: item for item in given}
        if len(given) < len(listed):
            raise ValueError("two of these have one name; write `NAME: FILE` lines instead")
    if not isinstance(given, dict):
        return given
    if wrong := [name for name in given if not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name)]:
        fix = "a plugin's name is up to 40 of a-z, 0-9, - and _; write `NAME: FILE`"
        raise problems_at(((name,), fix) for name in wrong)
    return {name: _section(name, section) for name, section in given.items()}


def _section(name: str, given: Any) -> Any:
    if isinstance(given, str):
        return {"file" if given.endswith(".py") or "/" in given else "package": given}
    if given is None or (isinstance(given, dict) and not given.get("file")):
        return {"package": name, **{k: v for k, v in (given or {}).items() if v is not None}}
    return given


Plugins = Annotated[dict[str, PluginSection], BeforeValidator(_in_full)]
