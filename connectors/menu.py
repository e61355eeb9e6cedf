"""The list of commands that a platform shows when someone types a slash."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

Menu = Mapping[str, str]
"""By each command's name, one line of plain text about it. The most useful come first."""


@runtime_checkable
class CommandMenu(Protocol):
    """A connector whose platform lets a bot list its commands."""

    async def set_menu(self, default: Menu, by_language: Mapping[str, Menu]) -> None:
        """Show as much of these as the platform can, unless the operator has set their own."""
