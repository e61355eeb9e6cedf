"""Fills a plugin's own class of settings from its section of bot.yaml."""

import dataclasses
from typing import Any


class BadSettings(Exception):
    def __init__(self, problems: list[tuple[tuple[str | int, ...], str]]) -> None:
        super().__init__("; ".join(f"{'.'.join(map(str, key))}: {fix}" for key, fix in problems))
        self.problems = problems


def read_settings(shape: Any, given: dict[str, Any]) -> Any:
    if shape is None:
        if given:
            raise BadSettings([((), "this plugin takes no settings")])
        return None
    from pydantic import TypeAdapter, ValidationError  # Slow, and many plugins have no settings.

    from bot.config.fields import fix_for, suggest

    if dataclasses.is_dataclass(shape):
        known = [field.name for field in dataclasses.fields(shape)]
    else:
        known = [field.alias or name for name, field in shape.model_fields.items()]
    if unknown := [key for key in given if key not in known]:
        raise BadSettings([((key,), f"unknown key; {suggest(key, known)}") for key in unknown])
    try:
        return TypeAdapter(shape).validate_python({k: v for k, v in given.items() if v is not None})
    except ValidationError as error:
        raise BadSettings([(flaw["loc"], fix_for(flaw)) for flaw in error.errors()]) from None
