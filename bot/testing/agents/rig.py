"""What a test needs to know of a real agent CLI."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.testing.model import ScriptedModel, Use


@dataclass(frozen=True, slots=True, kw_only=True)
class Rig:
    section: Callable[[Path, Path, ScriptedModel], dict[str, Any]]
    """Given its program and a scratch home, which it may write to: its section of bot.yaml."""
    shell: Callable[[str], Use]
    """The tool call that runs a command."""
    write: Callable[[Path, str], Use]
    """The one that makes a file."""
    ours: Callable[[str, dict[str, Any]], Use]
    """The one that calls a tool of ours."""
    other_model: str
    """A name for `/model`."""
    other_model_as_sent: str
    """What the model server then sees in a request."""
