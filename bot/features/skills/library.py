"""The skills of every source, in memory, so that a transaction can give them to a turn."""

import asyncio
import contextlib
import logging
import shutil
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from bot.base.deadlines import wait_up_to, within
from bot.base.translations import Translator
from bot.config.model import Config
from bot.config.skills import FolderSource, GitSource, SkillSource
from bot.core import alerts
from bot.core.gateway import Gateway
from bot.core.supervision import supervise
from bot.core.transaction import Transaction
from bot.features.skills import discovery, fetching, pins
from bot.features.skills.fetching import FetchFailed
from bot.features.skills.folder_tree import Bounds
from bot.features.skills.reading import Reading
from bot.features.skills.selection import prefix_of
from connectors.worker import Worker
from storage import skill_pins
from storage.skill_pins import Shelf

log = logging.getLogger(__name__)

FOLDER_DEADLINE = 10.0
FIRST_FETCH_WAIT = 20.0
"""Seconds after the start for which turns wait for a source that has never been fetched."""
READY_WAIT = 2.0
WATCH_EVERY = 5.0
MIN_PAUSE, MAX_PAUSE = 2.0, 300.0

_READER = Worker("skills")


class Library:
    """Only the event loop changes it, and replaces each value whole."""

    def __init__(self) -> None:
        self.readings: dict[SkillSource, Reading] = {}
        self.failures: dict[SkillSource, str] = {}
        """Why a git source that has no pin could not be fetched."""
        self.is_stale = asyncio.Event()
        self._loaded = defaultdict[FolderSource, discovery.Loaded](dict)
        self._has_tried = defaultdict[GitSource, asyncio.Event](asyncio.Event)
        self._storing = asyncio.Lock()

    async def open(self, gateway: Gateway) -> None:
        """Read what needs no network. A turn that was under way at the start may be sent again."""
        await asyncio.to_thread(_empty, _scratch(gateway.config))
        await asyncio.gather(*(self.read(gateway, it) for it in gateway.config.skill_sources))

    async def refresh(self, gateway: Gateway, sources: Iterable[SkillSource]) -> None:
        for source in sources:
            if isinstance(source, GitSource) and source not in self.readings:
                await wait_up_to(FIRST_FETCH_WAIT, self._has_tried[source])
            await self.read(gateway, source)

    async def until_fetched(self, gateway: Gateway) -> None:
        """Give new git sources a moment, since the first message may be a skill's `/NAME`."""
        with contextlib.suppress(TimeoutError):
            await within(READY_WAIT, self.refresh(gateway, gateway.config.skill_sources))

    async def watch(self, gateway: Gateway) -> None:
        """Read the sources between turns too, so that a new skill can be typed as `/NAME`."""

        async def keep_reading() -> None:
            while True:
                await wait_up_to(WATCH_EVERY, self.is_stale)
                self.is_stale.clear()
                for source in gateway.config.skill_sources:
                    await self.read(gateway, source)

        await supervise(gateway, "Reading skills", keep_reading)

    async def fetch_new(self, gateway: Gateway) -> None:
        """Pin each git source that has no pin, and then forget those that have left bot.yaml."""
        sources = [it for it in gateway.config.skill_sources if isinstance(it, GitSource)]
        async with asyncio.TaskGroup() as tasks:
            for source in sources:
                tasks.create_task(
                    supervise(gateway, "Fetching skills", partial(self._pin, gateway, source))
                )
        if sources:
            ids = [source.id for source in sources]
            await gateway.transact(lambda tx: skill_pins.remove_all_but(tx.db, ids))
            async with self._storing:
                await pins.sweep(gateway)

    async def fetch(self, gateway: Gateway, source: GitSource) -> Reading:
        """Raises `FetchFailed`."""
        return await fetching.fetch(gateway.config, source, _scratch(gateway.config))

    async def store(
        self, gateway: Gateway, shelf: Shelf, source: GitSource, reading: Reading
    ) -> None:
        """Store an offer in the last one's place, or a pin unless the source has one."""

        def put(pin: pins.Pin, tx: Transaction) -> None:
            if shelf == "offers" or not pins.get(tx, shelf, source.id):
                pins.put(tx, shelf, source.id, pin)
            alerts.clear(tx, "skills_unavailable", source.label)

        async with self._storing:
            await gateway.transact(partial(put, await pins.write(gateway, reading)))
            await pins.sweep(gateway)

    async def _pin(self, gateway: Gateway, source: GitSource) -> None:
        has_tried, pause = self._has_tried[source], MIN_PAUSE
        asyncio.get_running_loop().call_later(FIRST_FETCH_WAIT, has_tried.set)
        while source not in self.readings:
            try:
                await self.store(gateway, "pins", source, await self.fetch(gateway, source))
            except FetchFailed as error:
                if self.failures.get(source) != str(error):
                    log.warning("The skills of %s could not be fetched: %s", source.label, error)
                self.failures[source] = str(error)
                has_tried.set()
                await gateway.transact(partial(_alert, source, str(error)))
                await asyncio.sleep(pause)
                pause = min(2 * pause, MAX_PAUSE)
            await self.read(gateway, source)
        has_tried.set()

    async def read(self, gateway: Gateway, source: SkillSource) -> None:
        if isinstance(source, FolderSource):
            await self._read_folder(gateway.config, source)
            return
        async with self._storing:
            pin = await gateway.transact(lambda tx: pins.get(tx, "pins", source.id))
            if pin and pin.commit != self.readings.get(source, Reading()).commit:
                self._keep(source, await pins.read(gateway, pin))

    async def _read_folder(self, config: Config, source: FolderSource) -> None:
        loaded = self._loaded[source]

        def read() -> Reading:
            return discovery.read_folder(source.path, Bounds.of(config), loaded).with_digests()

        try:
            self._keep(source, await within(FOLDER_DEADLINE, _READER.run(read)))
        except TimeoutError:
            log.warning("Reading %s takes too long, so its skills stay as they were", source.path)

    def _keep(self, source: SkillSource, reading: Reading) -> None:
        known = self.readings.get(source, Reading()).problems
        self.readings[source] = reading
        for problem in reading.problems:
            if problem not in known:
                log.warning("Skills: %s", problem.text(Translator("en"), prefix_of(source)))


def _alert(source: GitSource, why: str, tx: Transaction) -> None:
    if not pins.get(tx, "pins", source.id):  # `/skills update` may have got through meanwhile.
        alerts.raise_alert(tx, "skills_unavailable", source.label, details=why)


def _scratch(config: Config) -> Path:
    return config.state_dir / "skill-downloads"


def _empty(folder: Path) -> None:
    """Delete what a gateway that was killed has left."""
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):  # The fetch will say so.
        folder.mkdir(exist_ok=True)
