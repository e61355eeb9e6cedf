"""What a check has to say."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "note", "warn", "fail"]
"""A note is something that is not wrong, or that cannot be told."""


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    text: str
    fix: str = ""
