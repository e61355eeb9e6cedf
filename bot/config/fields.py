"""The building blocks of bot.yaml's sections."""

import difflib
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from bot.config.source import KeyPath

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "": 1}
_SPAN = r"(\d+(?:\.\d+)?) *([dhms]|$) *"
_FIXES = {
    "missing": "missing; add it",
    "model_type": "write a section of `key: value` lines here",
    "dict_type": "write a section of `key: value` lines here",
    "tuple_type": "write a list here, such as [a, b]",
    "string_type": "write one value here",
    "path_type": "write one path here",
    "int_parsing": "write a whole number here",
    "bool_parsing": "write true or false here",
    "too_short": "this is empty; give it a value",
    "zoneinfo_str": "unknown time zone; write one such as Europe/Berlin or Asia/Shanghai",
}


def fix_for(error: ErrorDetails) -> str:
    said = error["msg"].removeprefix("Value error, ").replace("Input should be", "this must be")
    return _FIXES.get(error["type"], said)


def problems_at(problems: Iterable[tuple[KeyPath, str]]) -> ValidationError:
    """Build the error with which a section's validator points at keys inside the section."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError("config", "{text}", {"text": text}), loc=key, input=None
        )
        for key, text in problems
    ]
    return ValidationError.from_exception_data("bot.yaml", details)


def suggest(wrong: str, known: Collection[str]) -> str:
    if close := difflib.get_close_matches(wrong.lower(), known, n=1):
        return f"did you mean {close[0]}?"
    return f"use one of: {', '.join(sorted(known))}" if known else "there are none"


def refuse_unknown(values: Iterable[str], known: Collection[str]) -> None:
    if unknown := [name for name in values if name not in known]:
        raise problems_at(((name,), f"unknown key; {suggest(name, known)}") for name in unknown)


def seconds(text: Any) -> float:
    """Parse a duration such as `90`, `90s` or `1h30m`."""
    text = str(text).strip().lower()
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise ValueError("write a length of time such as 90s, 15m or 1h30m")
    return sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_SPAN, text))


def from_config_folder(path: Path, info: ValidationInfo) -> Path:
    assert info.context
    if path.parts[:1] == ("~",) and "HOME" in info.context.environ:
        path = Path(info.context.environ["HOME"], *path.parts[1:])
    folder: Path = info.context.path.parent
    return folder / path


def is_person_id(entry: str) -> bool:
    """Whether this is an id, not an e-mail address, chat or user group. Ids may hold colons."""
    return bool(re.fullmatch(r"(?i)(?!chat:|group:)(@(?=.*:))?[^@,\s]+(?<!:)", entry))


def _plain_ids(names: tuple[str, ...]) -> tuple[str, ...]:
    if wrong := [name for name in names if not is_person_id(name)]:
        raise ValueError(
            f"{wrong[0]!r} is not a person's id; write ids only, as a list: [ID1, ID2]"
        )
    return names


Duration = Annotated[float, BeforeValidator(seconds), Field(ge=0)]
ConfigPath = Annotated[
    Path, AfterValidator(from_config_folder), AfterValidator(lambda path: path.resolve())
]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Names = Annotated[tuple[str, ...], OneOrMany]
Ids = Annotated[Names, AfterValidator(_plain_ids)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Section(BaseModel):
    """An empty key takes its default, and an unknown one is refused with a suggestion."""

    model_config = ConfigDict(frozen=True, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, values: Any, info: ValidationInfo) -> Any:
        if values is None or isinstance(values, dict):
            given = {key: value for key, value in (values or {}).items() if value is not None}
            return cls.complete(given, info)
        return values

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """Check and fill in a section's keys, before their values are validated."""
        refuse_unknown(values, [field.alias or name for name, field in cls.model_fields.items()])
        return values
