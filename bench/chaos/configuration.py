"""The campaign's bot.yaml, and what an operator does to it while the bot runs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

from bench.chaos.history import AGENT, Blow, History, Section
from bench.chaos.ledger import Ledger
from bench.chaos.topology import Fault

Reload = Callable[[Mapping[str, Any]], Awaitable[None]]

SECTIONS: tuple[Section, ...] = ("bots", "agents", "workspaces")
SPARE_AGENT = f"{AGENT}-spare"
SPARE_WORKSPACE = "spare"
EXPECTED = tuple(f"{section} {how}" for section in SECTIONS for how in ("renamed", "removed"))
_RENAMED = "-renamed"


class Configuration:
    """Every entry can be renamed, and the last of each section is a spare that can be removed."""

    def __init__(
        self,
        folder: Path,
        ledger: Ledger,
        bots: Mapping[str, Callable[[], object]],
        others: Mapping[Section, Mapping[str, Callable[[], object]]],
        history: History,
        seed: int,
    ) -> None:
        """Entries are asked for late, because their simulators have no ports yet.

        `others` go between the first entry of their section, which is the default, and its spare.
        """
        workspaces = {name: folder / name for name in ("work", SPARE_WORKSPACE)}
        for path in workspaces.values():
            path.mkdir()
        self._sections: dict[Section, Mapping[str, Any]] = {
            "bots": bots,
            "agents": {AGENT: ledger.agent(), SPARE_AGENT: ledger.agent("--spare")},
            "workspaces": {n: {"path": path, "exclusive": False} for n, path in workspaces.items()},
        }
        for section, entries in others.items():
            first, *rest = self._sections[section].items()
            self._sections[section] = dict((first, *entries.items(), *rest))
        self._suffixes = dict.fromkeys(SECTIONS, "")
        self._removed: Section | None = None
        self._history = history
        self._random = Random(f"{seed} configuration")

    def settings(self) -> dict[str, Any]:
        sections = {section: self._entries(section) for section in SECTIONS}
        return {
            "web": False,
            **{str(section): entries for section, entries in sections.items()},
            "default_agent": next(iter(sections["agents"])),
            "default_workspace": next(iter(sections["workspaces"])),
            "shutdown_grace": 1,
            "cards": {"mention_after": 8},
            "alerts": {"mute": "all", "host_silent_after": "10m"},
        }

    def changes(self, reload: Reload, tally: Counter[str]) -> Sequence[Fault]:
        ways = self._rename, self._remove
        return [partial(way, section, reload, tally) for way in ways for section in SECTIONS]

    def _entries(self, section: Section) -> dict[str, Any]:
        entries = list(self._sections[section].items())
        if section == self._removed:
            entries.pop()
        return {
            name + self._suffixes[section]: entry() if callable(entry) else entry
            for name, entry in entries
        }

    async def _rename(self, section: Section, reload: Reload, tally: Counter[str]) -> None:
        self._suffixes[section] = "" if self._suffixes[section] else _RENAMED
        await reload(self.settings())
        tally[f"{section} renamed"] += 1

    async def _remove(self, section: Section, reload: Reload, tally: Counter[str]) -> None:
        """And put it back after a while."""
        *_, bot = self._sections["bots"]
        self._history.blows.append(blow := Blow(victim=section, bot=bot))
        self._removed = section
        await reload(self.settings())
        await asyncio.sleep(self._random.uniform(1, 5))
        self._removed = None
        await reload(self.settings())
        blow.end()
        tally[f"{section} removed"] += 1


def under_every_name(entries: Mapping[str, Any]) -> dict[str, Any]:
    """A section of a host's own file, which then needs no change when bot.yaml renames."""
    return {name + suffix: entry for name, entry in entries.items() for suffix in ("", _RENAMED)}
