"""Kimi Code shows each call to our hook. It edits unasked, so we write its files, and ask then."""

import asyncio
import contextlib
import os
import re
import sys
import time
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.host.drivers.acp.flavours import kimi_home, kimi_hook, kimi_runtimes
from bot.host.drivers.acp.flavours.kimi_calls import KimiCalls
from bot.host.drivers.acp.flavours.plain import Flavour
from bot.host.drivers.acp.protocol import files
from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.acp.protocol.calls import AcpCall, text_of
from bot.host.drivers.acp.protocol.edits import FileEdit
from bot.host.drivers.acp.protocol.session import AcpSession
from bot.host.drivers.acp.protocol.transcripts import TranscriptFiles
from bot.host.drivers.acp.sandboxed import kimi as sandboxed
from bot.host.drivers.acp.sandboxed.documents import trusted
from bot.host.drivers.acp.traits import KIMI, KIMI_FOLDER
from bot.host.drivers.base import Decision, Json, Launch, Place, Process, Request, Turn, verdict
from bot.host.drivers.diagnosis import diagnose
from bot.host.drivers.jsonrpc import INTERNAL_ERROR, RpcError
from bot.host.home.furnishing import shared
from bot.host.system import programs
from bot.host.system.symlinks import real
from bot.link.messages import Failed, Usage

RECORD_DEADLINE = 2.0

_DEFAULTS = {
    # Its own retries are silent and take minutes. Ours show in the card.
    "KIMI_LOOP_MAX_ATTEMPTS_PER_STEP": "2",
    "KIMI_MCP_TOOL_TIMEOUT_MS": str(24 * 3600 * 1000),
}
_UNHOOKED = "Kimi did not run Crewline's hook. Check the [[hooks]] of its config.toml."
_PYTHON = str(Path(sys.executable).resolve())
_COMPACTING = "Context compaction started"
_COMPACTED = re.compile(r"Tokens after: ([\d,]+)")


class Kimi(Flavour):
    traits = KIMI
    has_files_served = True

    def __init__(self, launch: Launch) -> None:
        super().__init__(replace(launch, site=shared(launch.site, is_first=True)))
        self._calls = KimiCalls(launch)
        self._site = launch.site
        """Where we read files for it, and see what it sees."""
        self._config: Json = {}
        self._context_size = 0
        self._sessions = Path(os.devnull)
        self._records: TranscriptFiles | None = None
        self._is_hooked = self._is_in_plan_mode = False
        self._compacted: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._ending: Json | None = None
        """Its own record of how the latest prompt ended."""

    async def start(self, turn: Turn) -> Process:
        site, place = self.launch.site, self.launch.locate(KIMI_FOLDER)
        try:
            home = await self._make_home(place)
        except (RpcError, tomllib.TOMLDecodeError, AttributeError, TypeError) as error:
            problem = f"{place.source}/config.toml could not be copied: {error}"
            raise self._cannot_start(problem) from error
        if turn.resume:
            bind = kimi_runtimes.bind_subagents_to_acp
            await asyncio.to_thread(bind, turn.resume, site, self.launch.agent)
        furnished = await replace(self.launch, site=self._furnishings.added_to(site)).furnished()
        self._site = shared(furnished, is_first=False)
        self._is_hooked, self._sessions = False, place.inside / "sessions"
        env = {**self._hook_variables(), KIMI_FOLDER.variable: str(home)}
        env |= {"CREWLINE_PYTHON": _PYTHON, "CREWLINE_HOOK": kimi_hook.__file__}
        env["KIMI_DISABLE_CRON"] = "1"  # A resumed conversation may have schedules already.
        needed = await asyncio.to_thread(
            programs.needs, (_PYTHON, kimi_hook.__file__), cwd=site.folder, search="", writable=()
        )
        return await self._start_with(needed, defaults=_DEFAULTS, env=env)

    async def _make_home(self, place: Place) -> Path:
        """Give Kimi a home whose config.toml has our hook, without changing its user's."""
        if place.is_replaced:
            self._config = await asyncio.to_thread(trusted, place, sandboxed.CONFIG, tomllib.loads)
            await self._furnish_with(kimi_home.ours(self._config))
            return place.inside
        self._config = await kimi_home.read_config(self.launch.site, place.inside)
        return await kimi_home.build(self.launch.site, place.inside, self._config)

    async def start_in_terminal(self, arguments: Sequence[str]) -> Process:
        place = self.launch.locate(KIMI_FOLDER)
        config = await asyncio.to_thread(trusted, place, sandboxed.CONFIG, tomllib.loads)
        await self._furnish_with(config)
        return await super().start_in_terminal(arguments)

    async def _furnish_with(self, config: Json) -> None:
        config = kimi_home.with_skills(config, self.launch.site)
        await self._furnish(partial(sandboxed.furnishings, config=config))

    def lists_skills(self, turn: Turn) -> bool:
        return not turn.resume  # A conversation keeps the list that it began with.

    async def prepare(self, session: AcpSession) -> None:
        await session.set_mode("default")  # It reports this mode even when it is in another.
        if self.launch.deny and not self._is_hooked:
            raise Failed("rule_unenforceable", self.launch.deny[0], _UNHOOKED)
        place = self.launch.locate(KIMI_FOLDER)
        self._records = TranscriptFiles(place, f"sessions/*/{session.id}/agents/*/wire.jsonl")
        await self._records.new_records()

    async def begin_turn(self, turn: Turn, session: AcpSession) -> None:
        if turn.is_planning and not self._is_hooked:
            raise self._cannot_start(_UNHOOKED)
        if self._is_in_plan_mode:
            await session.set_mode("default")
            self._is_in_plan_mode = False

    async def announce_model(self, turn: Turn, model: str) -> None:
        self._ending, self._compacted = None, asyncio.get_running_loop().create_future()
        self._context_size = (
            self._config.get("models", {}).get(model, {}).get("max_context_size", 0)
        )
        await turn.use_model(self._model_behind(model))

    async def screen(self, answer: AcpAnswer | None, sent: Json) -> Json:
        self._is_hooked = True
        if sent["hook_event_name"] == "SessionStart":
            return verdict(Decision(allow=True))
        if not answer:
            return await super().screen(answer, sent)
        decision = await self._calls.screen(answer, sent)
        self._is_in_plan_mode |= sent["tool_name"] == "EnterPlanMode"
        answer.was_denied = not decision.allow
        return verdict(decision)

    async def judge(self, answer: AcpAnswer, call: AcpCall, asked: Json) -> Request | bool:
        if asked["title"] == "ExitPlanMode":
            answer.turn.propose(AcpCall(asked).text)
            return False
        return self._calls.judge(answer.turn, call, asked)

    async def serve(self, answer: AcpAnswer | None, method: str, params: Json) -> Json:
        site, path = self._site, params.get("path", "")
        if self._is_plan_file(path):
            return await self._serve_plan_file(method, params)
        if method == "fs/read_text_file":
            if answer and not await answer.turn.may_read(path):
                raise RpcError(INTERNAL_ERROR, f"This workspace's rules forbid reading {path}.")
            return await files.serve_read(site, params)
        if method != "fs/write_text_file":
            return await super().serve(answer, method, params)
        if not answer:
            raise RpcError(INTERNAL_ERROR, "Nobody is there to ask between turns.")
        tool, is_partial = self._calls.writes.get(Path(path), ("Write", False))
        old = None
        if is_partial:
            with contextlib.suppress(RpcError):
                old = await files.read(site, path)
        await files.write(answer.turn, site, FileEdit(path, old, params["content"]), tool)
        return {}

    def on_update(self, answer: AcpAnswer, update: Json, call: AcpCall | None) -> None:
        if call:
            self._calls.on_update(answer, update, call)
        elif text_of(update).startswith("Compaction ") and not self._compacted.done():
            self._compacted.set_result(None)
            if after := _COMPACTED.search(text_of(update)):
                answer.turn.measure_context(int(after[1].replace(",", "")), self._context_size)

    async def end_turn(self) -> None:
        calls, self._calls = self._calls, KimiCalls(self.launch)
        await calls.close()

    async def count_usage(self, answer: AcpAnswer) -> None:
        for record in await self._records.new_records() if self._records else ():
            match record:
                case {"type": "usage.record", "model": str(model), "usage": dict(used)}:
                    counts = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
                    answer.count(Usage(self._model_behind(model), *(used[key] for key in counts)))
                case {"type": "turn.step.retrying", "errorMessage": str(said)}:
                    at = time.time() + record["delayMs"] / 1000
                    answer.retrying(said, record["failedAttempt"], record.get("statusCode"), at=at)
                case {"type": "turn.ended", "agentId": "main"}:
                    self._ending = record

    async def finish(self, answer: AcpAnswer, session: AcpSession) -> None:
        # It replies to `/compact` at once, and says later how that went.
        if answer.turn.start.is_command and answer.last_words.startswith(_COMPACTING):
            answer.turn.new_paragraph()
            await session.peer.unless_crashed(self._compacted)
        # It writes its records a moment after it replies.
        loop = asyncio.get_running_loop()
        deadline = loop.time() + RECORD_DEADLINE
        while not self._ending and loop.time() < deadline:
            await asyncio.sleep(0.05)
            await self.count_usage(answer)

    def check(self, answer: AcpAnswer, stop_reason: str) -> None:
        super().check(answer, stop_reason)
        if answer.last_words.endswith("Compaction cancelled."):
            raise Failed("context_full")
        # When its provider fails, it ends the turn as if all were well.
        if self._ending and self._ending["reason"] == "failed":
            error = self._ending.get("error") or {}
            said, status = error.get("message", ""), (error.get("details") or {}).get("statusCode")
            raise Failed(diagnose(said, status), output=said)
        if not (self._ending or answer.last_words or answer.was_denied):
            raise Failed("provider_down", output="Kimi ended its turn without a word.")

    def _is_plan_file(self, path: str) -> bool:
        """Whether a path is the draft of a plan, which Kimi keeps with its conversation."""
        file = real(Path(path))
        return file.is_relative_to(real(self._sessions)) and file.match("agents/*/plans/*.md")

    async def _serve_plan_file(self, method: str, params: Json) -> Json:
        site, path = self._site, params["path"]
        if method == "fs/write_text_file":
            await files.save(site, path, params["content"])
            return {}
        with contextlib.suppress(RpcError):
            return await files.serve_read(site, params)
        return {"content": ""}  # Its plan mode fails on being told that there is no draft yet.

    def _model_behind(self, alias: str) -> str:
        named = self._config.get("models", {}).get(alias, {}).get("model")
        return str(named or self.launch.agent.env.get("KIMI_MODEL_NAME") or alias)
