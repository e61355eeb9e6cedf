"""The folders in which an agent keeps the files of its user, as its driver declares them."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True, slots=True, kw_only=True)
class UserFolder:
    """A folder in which a program keeps its user's files.

    In a sandbox the session has a folder of its own in that place, which starts out empty.
    """

    path: str
    """Where it usually is, from the home."""
    variable: str = ""
    """The environment variable that moves it."""
    below: str = ""
    """Its name inside the folder that the variable names, if that is not the folder itself."""
    shown: tuple[str, ...] = ()
    """Glob patterns of what the session can read in the user's folder. None may hold a secret."""
    extensions: tuple[str, ...] = ()
    """Patterns like `shown`, for what neither a guest nor the `read` mode may load."""

    def without_extensions(self) -> Self:
        return replace(self, extensions=())
