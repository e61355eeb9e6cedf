"""A page that the platform keeps for one person and our bot. All of its text is plain."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, slots=True, kw_only=True)
class HomeEntry:
    title: str
    link: str
    """Empty if there is none."""
    details: str


@dataclass(frozen=True, slots=True, kw_only=True)
class HomeSection:
    heading: str
    entries: tuple[HomeEntry, ...] = ()
    note: str = ""


@runtime_checkable
class Home(Protocol):
    """A connector that reports `HomeOpened`."""

    async def publish_home(self, person: str, sections: tuple[HomeSection, ...]) -> None:
        """Replace what the person's page shows."""
