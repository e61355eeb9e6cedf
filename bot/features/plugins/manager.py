"""The plugins of one gateway's run, behind the doors that the rest of the gateway knows."""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.base.translations import Markdown, bullets, code, one_line
from bot.config.model import Config
from bot.core import posts
from bot.core.commands import Action, Command, Needs, Reach
from bot.core.extensions import Extensions
from bot.core.tools import Tool
from bot.core.transaction import Gateway, Refusal, Transaction
from bot.features.plugins import calls, requests, scheduled_jobs, turn_hooks, validation, wire
from bot.features.plugins.supervisor import PluginSupervisor
from bot.link import messages as link
from bot.router.arguments import recognise
from bot.router.call import Call
from bot.sessions import hooks as signals
from connectors.model import Message
from storage import turns
from storage.tables import Turn
from storage.tables.plugins import PluginCall, PluginRecord

LAST_MOMENT = 1.0
"""Seconds that calls get when the gateway must end at once."""


class Plugins(Extensions):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._supervisors = {
            name: PluginSupervisor(name, self._register) for name in config.plugins
        }

    def pick_up(self, tx: Transaction) -> None:
        for supervisor in self._supervisors.values():
            supervisor.recall(tx)
        self._register()
        calls.recover(tx)

    async def run(self, gateway: Gateway) -> None:
        async with asyncio.TaskGroup() as tasks:
            for supervisor in self._supervisors.values():
                tasks.create_task(supervisor.run(gateway))
            await self.until_loaded()
            await gateway.transact(self._check)

    async def until_loaded(self) -> None:
        for supervisor in self._supervisors.values():
            await supervisor.was_tried.wait()

    def close(self) -> bool:
        for supervisor in self._supervisors.values():
            supervisor.is_closing = True
        return not any(supervisor.running for supervisor in self._supervisors.values())

    async def stop(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._until_idle(), LAST_MOMENT)
        for supervisor in self._supervisors.values():
            supervisor.stop()
        await self._until_idle()
        # Cancelling a keeper while it waits for a killed process would leave that unreaped.
        while any(each.has_process for each in self._supervisors.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    def overhear(self, tx: Transaction, bot: str, message: Message) -> None:
        listeners = list(self._handlers("listener"))
        if listeners and not (message.sender.is_bot or recognise(message.text)):
            call = Call.of(tx, bot, message)
            for plugin, handler in listeners:
                if call.role >= handler.role:
                    requests.overhear(plugin, handler.name, call)

    def holds(self, tx: Transaction, turn: Turn) -> bool:
        later = self._perhaps_having("before_turn")
        if not later or turn.is_hooked or turn.origin == "agent":
            return False
        # What they are shown is what runs, so its message can no longer be edited.
        turns.move(tx.db, turn, "preparing", is_hooked=True, is_editable=False)
        turn_hooks.BeforeTurn(turn.id, later).go_on(tx, turn)
        return True

    @property
    def has_policy(self) -> bool:
        return bool(self._perhaps_having("policy"))

    def vets(self, tx: Transaction, turn: Turn, asked: link.Asked) -> bool:
        if asked.facts:
            turn_hooks.Vetting(turn.id, asked, self._perhaps_having("policy")).go_on(tx, turn)
        return bool(asked.facts)

    def after_turn(self, tx: Transaction, turn: Turn) -> None:
        for plugin, _ in self._handlers("after_turn"):
            turn_hooks.after_turn(tx, plugin, turn)

    def answer(self, call: Call, job: str | None) -> str | None:
        if job is None:
            return bullets(
                self._line(call, supervisor) for supervisor in self._supervisors.values()
            )
        self._run_job(call, job)
        return None

    def _run_job(self, call: Call, name: str) -> None:
        jobs = [f"{plugin}.{each.name}" for plugin, each in self._handlers("job")]
        if name not in jobs:
            raise Refusal("no_such_job", names=", ".join(jobs) or "-")
        plugin, _, job = name.partition(".")
        if not scheduled_jobs.start(call.tx, plugin, job, ByHand(call.place, call.sender.id)):
            raise Refusal("job_running")

    async def _until_idle(self) -> None:
        while not self.close():  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    def _handlers(self, kind: wire.Kind) -> Iterator[tuple[str, wire.Handler]]:
        for name, supervisor in self._supervisors.items():
            yield from ((name, each) for each in supervisor.handlers(kind))

    def _perhaps_having(self, kind: wire.Kind) -> tuple[str, ...]:
        """One that is still being imported may turn out to."""
        return tuple(
            name
            for name, each in self._supervisors.items()
            if each.has(kind) or not each.was_tried.is_set()
        )

    def _register(self) -> None:
        """Of two plugins with one name, the first in bot.yaml has it."""
        self.commands = {
            each.name: Command(
                name=each.name,
                role=each.role,
                needs=Needs.NOTHING,
                reach=Reach.PLACE,
                handler=partial(requests.command, plugin, each.name),
                parameters=each.parameters,
                about=each.help,
            )
            for plugin, each in reversed([*self._handlers("command")])
        }
        self.actions = {
            validation.public_name(plugin, each): Action(
                role=each.role, handler=partial(requests.press, plugin, each.name)
            )
            for plugin, each in self._handlers("button")
        }
        self.tools = {
            each.name: _tool(plugin, each) for plugin, each in reversed([*self._handlers("tool")])
        }

    def _check(self, tx: Transaction) -> None:
        manifests = {name: each.manifest for name, each in self._supervisors.items()}
        if problems := "\n".join(validation.misfits(tx.config, manifests)):
            calls.report_failure(tx, tx.config.path.name, "plugins", problems)

    def _line(self, call: Call, supervisor: PluginSupervisor) -> str:
        i18n, record = call.i18n, call.tx.db.get(PluginRecord, supervisor.name)
        if supervisor.problem:
            problem = one_line(supervisor.problem.partition("\n")[0])
            return i18n.markdown("plugin.is_down", plugin=supervisor.name, problem=problem)
        dues, parts = scheduled_jobs.dues_of(record) if record else {}, []
        for each in supervisor.manifest.handlers:
            if each.kind == "job" and (due := dues.get(each.name)) and due.next_at:
                job, at = f"{supervisor.name}.{each.name}", due.timing.local(due.next_at)
                parts.append(i18n.markdown("plugin.job", job=code(job), at=f"{at:%F %R %Z}"))
            else:
                parts.append(code(calls.label(each.kind, each.name)))
        has = Markdown(", ".join(parts) or "-")
        return i18n.markdown("plugin.is_up", plugin=supervisor.name, has=has)


class ByHand(requests.Reply, frozen=True):
    """A job's run that an owner asked for."""

    def done(self, tx: Transaction, call: PluginCall, outcome: wire.Outcome) -> None:
        super().done(tx, call, outcome)
        if outcome.state == "done":
            job = code(f"{call.plugin}.{call.handler}")
            posts.say(tx, self.place, tx.i18n(self.place).markdown("plugin.ran", job=job))


@dataclass(frozen=True, slots=True)
class _Described:
    """Its types are in the plugin's process, which checks the arguments."""

    spec: link.ToolSpec

    def bind(self, given: Any) -> dict[str, Any]:
        return dict(given)


def _tool(plugin: str, handler: wire.Handler) -> Tool:
    assert handler.tool
    return Tool(
        _Described(handler.tool),
        partial(turn_hooks.use_tool, plugin, handler),
        posts=False,
        is_offered=lambda _work, _session, turn: turn_hooks.is_offered(handler, turn),
    )


@signals.TURN_ENDED.listen
def _after_turn(tx: Transaction, ended: signals.Ended) -> None:
    if isinstance(tx.gateway.plugins, Plugins):
        tx.gateway.plugins.after_turn(tx, ended.turn)
