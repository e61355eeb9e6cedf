"""Writes the TOML that agents are configured with."""

import json
from collections.abc import Mapping
from datetime import date, time
from typing import Any


def dumps(table: Mapping[str, Any]) -> str:
    return "".join(f"{_value(key)} = {_value(value)}\n" for key, value in table.items())


def _value(value: Any) -> str:
    match value:
        case dict():
            return "{" + ", ".join(f"{_value(k)} = {_value(v)}" for k, v in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(_value, value))}]"
        case float() | date() | time():
            return str(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
