"""Storms of faults under traffic, each followed by a calm in which everything must come right.

Nothing is killed or restarted in a calm, so a restart cannot hide that something was stuck.
"""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from bench.chaos import configuration, release, report, weather
from bench.chaos.checker import check
from bench.chaos.configuration import Configuration
from bench.chaos.evidence import Violation
from bench.chaos.forge import checker as forge_checker
from bench.chaos.forge import contributor
from bench.chaos.forge.project import EXPECTED as FORGE_EXPECTED
from bench.chaos.forge.project import Project
from bench.chaos.history import Blow, History, Rate, Section, Span
from bench.chaos.lasting import LastingFaults
from bench.chaos.ledger import Ledger
from bench.chaos.timing import FLOOD_OUTCOME_WITHIN, OUTCOME_WITHIN
from bench.chaos.topology import Fault, Topology
from bench.chaos.traffic import HABITS, SPARE_HABITS, Traffic
from bot.testing.lark import LarkSimulator
from bot.testing.platform import Simulator
from bot.testing.slack import SlackSimulator

SLACK_APPS = 4
"""Share the people under real rates, since each app may make only 50 edits a minute."""
SPARE_STORMS = 6
"""Beyond the goal, for a kind of fault or traffic that has not happened yet."""
CHECK_EVERY = 2.0
LONGEST_WINDOW = 60.0
"""Seconds for which a platform counts a call against a rate."""
_OVER_RATE = "ratelimited"

MakeTopology = Callable[[Path, Ledger, History, Counter[str], int], Topology]


@dataclass(frozen=True, slots=True)
class Plan:
    seed: int
    kills: int
    messages: int
    has_real_rates: bool
    is_brief: bool
    """Leaves out lasting faults, floods, changes of bot.yaml, the restore and the upgrade."""
    is_confined: bool = False


class Campaign:
    def __init__(self, folder: Path, plan: Plan, make_topology: MakeTopology) -> None:
        self.history = History()
        self._tally = Counter[str]()
        self._folder = folder
        self._plan = plan
        self._jobs = itertools.count(1)
        self._ledger = Ledger(folder / "agent", is_confined=plan.is_confined)
        self._topology = make_topology(folder, self._ledger, self.history, self._tally, plan.seed)
        apps = SLACK_APPS if plan.has_real_rates else 1
        self._traffic = [self._app(f"slack{n}", HABITS[n::apps]) for n in range(apps)]
        self._traffic.append(self._app("lark", HABITS))
        names = () if plan.is_brief else ("slack-troubled", "lark-troubled")
        troubled = [self._app(name, SPARE_HABITS) for name in names]
        self._lasting = [LastingFaults(traffic, plan.seed) for traffic in troubled]
        self._traffic += Random(plan.seed).sample(troubled, len(troubled))  # The last is the spare.
        # The checker of chats knows nothing of pull requests, so their app has its own history.
        apart = self._app("slack-forge", (), History())
        self._project = project = Project(folder, self._ledger, apart, self._tally, plan.seed)
        self._apps = [*self._traffic, apart]
        self._stages = [traffic.stage for traffic in self._apps]
        bots = {traffic.name: traffic.bot for traffic in self._traffic}
        others: dict[Section, dict[str, Callable[[], object]]] = {
            "bots": {apart.name: apart.bot},
            "agents": {contributor.AGENT: project.agent},
            "workspaces": {contributor.WORKSPACE: project.workspace},
        }
        self._configuration = Configuration(
            folder, self._ledger, bots, others, self.history, plan.seed
        )

    def histories(self) -> dict[str, object]:
        """By the name of the file that each is kept in."""
        chat = [shown.history for shown in self._project.traffic.stage.shown]
        return {"history.json": self.history, "forge.json": (self._project.history, chat)}

    def figures(self) -> Counter[str]:
        met = sum((stage.faults_met for stage in self._stages), Counter())
        faults = Counter({weather.FAULTS[fault]: count for fault, count in met.items()})
        refusals = (refusal for stage in self._stages for refusal in stage.refusals)
        faults["calls turned away by a real rate limit"] = sum(_OVER_RATE in x for x in refusals)
        return report.count(self.history) + self._tally + faults

    async def run(self) -> list[Violation]:
        old = None if self._plan.is_brief else self._unpack_release()
        async with contextlib.AsyncExitStack() as stack:
            for stage in self._stages:
                stage.ack_patience = 3
                await stack.enter_async_context(stage)
            await stack.enter_async_context(self._project.forge)
            await self._project.clone()
            self._project.has_forge = not old
            async with asyncio.TaskGroup() as tasks:
                product = self._topology.run(self._configuration.settings(), old)
                people = self._project.run(), *(traffic.watch() for traffic in self._traffic)
                running = list(map(tasks.create_task, (product, *people)))
                violations = (
                    await self._set_up()
                    or (await self._upgrade() if old else [])
                    or await self._storms()
                    or await self._finish()
                )
                for task in running:
                    task.cancel()
        return violations

    def _app(self, name: str, habits: Sequence[str], history: History | None = None) -> Traffic:
        stage: Simulator = SlackSimulator() if name.startswith("slack") else LarkSimulator()
        stage.enforce_rates = self._plan.has_real_rates
        if isinstance(stage, LarkSimulator):
            stage.push.ping_interval = 3
        return Traffic(
            name, stage, habits, history or self.history, self._tally, self._jobs, self._plan.seed
        )

    def _unpack_release(self) -> Path | None:
        if source := release.unpack(self._folder / "release"):
            self.history.blows.append(Blow(victim="upgrade"))
        else:
            print(f"The upgrade is skipped, because git's history here lacks {release.COMMIT}.")
        return source

    async def _set_up(self) -> list[Violation]:
        await self._topology.until_ready()
        chats = (traffic.set_up() for traffic in self._traffic)
        return await self._calm(asyncio.gather(*chats, self._project.set_up()))

    async def _upgrade(self) -> list[Violation]:
        """The old release meets no fault, so that none of its known failings can show."""
        violations = await self._under_traffic("The upgrade", self._later(self._topology.upgrade))
        self._project.has_forge = True
        await self._topology.reload(self._configuration.settings())
        if self._plan.has_real_rates and not violations:
            # Or a bystander would wait for the old gateway's calls, and not for another chat's.
            await asyncio.sleep(self.history.calms[-1].began + LONGEST_WINDOW - time.monotonic())
        return violations

    async def _later(self, fault: Fault) -> None:
        """With turns running before it, and new ones after it."""
        await asyncio.sleep(6)
        await fault()
        await asyncio.sleep(2)

    async def _storms(self) -> list[Violation]:
        await asyncio.gather(*(faults.besiege() for faults in self._lasting))
        await self._project.get_ahead()
        restores = [] if self._plan.is_brief else [*self._topology.restores]
        spare = SPARE_STORMS
        for number in itertools.count(1):
            storm = self._storm(number, restores.pop() if number > 1 and restores else None)
            if violations := await self._under_traffic(f"Storm {number}", storm, number == 1):
                break
            figures = self.figures()
            if figures["kills"] >= self._plan.kills and figures["messages"] >= self._plan.messages:
                violations = [
                    Violation("never happened", "", e) for e in self._expected() if not figures[e]
                ]
                if not (violations or restores) or (spare := spare - 1) < 0:
                    break
                if violations:
                    print(f"Yet to happen: {'; '.join(v.detail for v in violations)}.", flush=True)
        return violations

    def _expected(self) -> list[str]:
        slow = () if self._plan.is_brief else (*configuration.EXPECTED, *report.LASTING)
        faults = *weather.FAULTS.values(), *self._topology.expected
        return [*report.EXPECTED, *FORGE_EXPECTED, *faults, *slow]

    async def _storm(self, number: int, restore: Fault | None) -> None:
        if restore:
            await self._later(restore)
        is_over, random = asyncio.Event(), Random(f"{self._plan.seed} storm {number}")
        decks = [self._topology.kills, self._topology.troubles]
        if not self._plan.is_brief:
            changes = self._configuration.changes(self._topology.reload, self._tally)
            decks = [[*decks[0]] * 2, decks[1], changes]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._project.join_storm(is_over))
            for traffic in self._apps:
                seed = f"{self._plan.seed + number} {traffic.name}"
                tasks.create_task(weather.blow(traffic.stage, self._tally, seed, is_over))
            dealt = [_deal(deck, Random(random.random())) for deck in decks]
            await asyncio.gather(*dealt, *(faults.join_storm() for faults in self._lasting))
            is_over.set()
        for faults in self._lasting:
            faults.relent()

    async def _under_traffic(
        self, name: str, faults: Awaitable[None], with_silence: bool = False
    ) -> list[Violation]:
        """Have people write until the faults are over, and then wait for every outcome."""

        async def talk(traffic: Traffic) -> None:
            await traffic.talk(is_over)
            if with_silence:  # In a storm, it is mostly a kill that ends a half-open socket.
                weather.half_open(traffic.stage, self._tally)
            await traffic.probe()

        is_over = asyncio.Event()
        talking = asyncio.gather(*map(talk, self._traffic))
        await faults
        is_over.set()
        violations = await self._calm(talking)
        figures, seconds = self.figures(), time.monotonic() - self.history.calms[-1].began
        so_far = f"{figures['kills']} kills and {figures['messages']} messages so far"
        print(
            f"{name} {'failed' if violations else 'settled'} in {seconds:.0f} s: {so_far}.",
            flush=True,
        )
        return violations

    async def _calm(self, talking: asyncio.Future[Any]) -> list[Violation]:
        """It ends as soon as the checker is content, or when an outcome is certain to be late."""
        flooded = {message.session for message in self.history.messages if message.part == "flood"}

        def is_final(violation: Violation) -> bool:
            limit = FLOOD_OUTCOME_WITHIN if violation.session in flooded else OUTCOME_WITHIN
            return not violation.may_pass or time.monotonic() > calm.began + limit

        self.history.calms.append(calm := Span())
        await asyncio.wait([talking], timeout=OUTCOME_WITHIN)
        while (pending := await self._check()) and not any(map(is_final, pending)):  # noqa: ASYNC110
            await asyncio.sleep(CHECK_EVERY)
        if not talking.cancel():
            talking.result()
        calm.end()
        return list(filter(is_final, pending))

    async def _finish(self) -> list[Violation]:
        self.history.orphans += await self._topology.stop()
        self.history.orphans += (f"of the conversation {x}" for x in self._ledger.survivors())
        return await self._check()

    async def _check(self) -> list[Violation]:
        for traffic in self._traffic:
            traffic.look()
        self.history.deeds = self._ledger.deeds()
        self.history.rates = [
            Rate(pool=f"{traffic.name} {x.pool}", calls=x.calls, seconds=x.seconds, times=times)
            for traffic in self._apps
            for x, times in traffic.stage.meter.attempts.items()
            if len(times) > x.calls
        ]
        refusals = (refusal for stage in self._stages for refusal in stage.refusals)
        self.history.refusals = [refusal for refusal in refusals if _OVER_RATE not in refusal]
        # A long history takes long to check, and the simulators must go on answering meanwhile.
        snapshot = msgspec.json.decode(msgspec.json.encode(self.history), type=History)
        of_forge = forge_checker.check(await self._project.look())
        return await asyncio.to_thread(check, snapshot) + of_forge


async def _deal(deck: Sequence[Fault], random: Random) -> None:
    for fault in random.sample(deck, len(deck)):
        await asyncio.sleep(random.uniform(0.5, 3))
        await fault()
