"""An agent's `max_memory` and `max_processes`. A limit that is lifted is zero."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

MAX_PROCESSES = 2**22
"""Linux has no more process ids than this."""
_LIFTED = "unlimited", "none", "false", "off"
_UNITS = {"m": 2**20, "g": 2**30, "t": 2**40}


def _memory(written: Any) -> int | None:
    if written is None:
        return None
    if (text := str(written).strip().lower()) in _LIFTED:
        return 0
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([mgt])i?b?", text)
    if not found or (size := int(float(found[1]) * _UNITS[found[2]])) < _UNITS["m"]:
        raise ValueError("write an amount of memory such as 512MB or 8GB, or unlimited")
    return size


def _processes(written: Any) -> int:
    if (text := str(written).strip().lower()) in _LIFTED:
        return 0
    if not (re.fullmatch(r"\d{1,7}", text) and 0 < int(text) <= MAX_PROCESSES):
        raise ValueError(f"write a whole number from 1 to {MAX_PROCESSES}, or unlimited")
    return int(text)


MemoryLimit = Annotated[int | None, BeforeValidator(_memory)]
ProcessLimit = Annotated[int, BeforeValidator(_processes)]
