"""One `codex app-server` process with one thread, which serves a session's turns."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from bot.base.release import version
from bot.host.drivers.base import Decision, Image, Json, Launch, Process, Turn, verdict
from bot.host.drivers.codex import confinement, failures, hooks, isolation, placeholders
from bot.host.drivers.codex.answer import CodexAnswer
from bot.host.drivers.codex.catalogue import catalogue
from bot.host.drivers.codex.furnishing import furnished, with_linked_skills
from bot.host.drivers.codex.gate import CodexGate
from bot.host.drivers.codex.options import Options
from bot.host.drivers.codex.requests import respond
from bot.host.drivers.codex.settings import collaboration_mode, reminder, thread_settings
from bot.host.drivers.codex.terminals import BackgroundTerminals
from bot.host.drivers.codex.usage import Meter
from bot.host.drivers.jsonrpc import INTERNAL_ERROR, RpcConnection, RpcError
from bot.link import reasons
from bot.link.messages import Catalogue, Failed, Failure
from bot.link.rules import Kind

INTERRUPT_DEADLINE = 1.0


class CodexRunner:
    def __init__(self, launch: Launch, options: Options) -> None:
        self._launch = launch
        self._options = options
        self._peer: RpcConnection | None = None
        self._thread = ""
        self._model = ""
        self._effort: str | None = None
        self._is_in_plan_mode: bool | None = False
        """None for a thread that was resumed, which may be in either mode."""
        self._unsandboxed: set[Kind] = set()
        self._meter = Meter()
        self._terminals = BackgroundTerminals(launch)
        self._placeholders = placeholders.expected(launch.site.folder)
        self._answer: CodexAnswer | None = None
        self._questions: list[asyncio.Task[str]] = []
        """The questions that Codex does not wait for. Each gives the reply that it must hear."""

    async def run(self, turn: Turn) -> None:
        news = self._terminals.show_ended(turn)
        if turn.start.is_listening and not turn.prompt:
            if not news:
                return
            turn.prompt = news
        try:
            failure = await self._converse(await self._open(turn), turn)
        except RpcError as error:
            failure = failures.of_call(error)
            await self.close()
        finally:
            self._answer = None
            for question in self._questions:
                question.cancel()
            await asyncio.gather(*self._questions, return_exceptions=True)
            self._questions.clear()
        if failure:
            if failure.kind == "conversation_lost":
                await turn.remember(None)
            raise Failed.of(failure)

    async def describe(self, turn: Turn) -> Catalogue:
        try:
            peer, theirs = await self._connect(turn)
            return await catalogue(peer, theirs["config"], self._launch.agent.model)
        except RpcError as error:
            failure = failures.of_call(error)
            raise Failed.of(failure) from error

    async def start_in_terminal(self, turn: Turn, arguments: Sequence[str]) -> Process:
        launch, files = await furnished(self._launch, turn.start.workspace.path)
        return await with_linked_skills(launch).start(arguments, files=files)

    async def steer(self, text: str) -> bool:
        if not (self._answer and self._answer.active):
            return False
        try:
            await self._call("turn/steer", expectedTurnId=self._answer.active, input=_input(text))
        except RpcError:
            return False
        return True

    async def interrupt(self) -> None:
        if not (answer := self._answer):
            return
        turns = {self._thread: answer.active, **answer.subagents.running}
        calls = (
            self._call("turn/interrupt", threadId=thread, turnId=turn)
            for thread, turn in turns.items()
            if turn
        )
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(INTERRUPT_DEADLINE):
                await asyncio.gather(*calls, return_exceptions=True)

    async def close(self) -> None:
        if self._peer:
            await self._peer.close()
            await self._terminals.close()
            placeholders.remove(self._placeholders)

    async def _connect(self, turn: Turn) -> tuple[RpcConnection, Json]:
        """Start a new process, and read its user's configuration."""
        await self.close()
        self._thread = ""
        launch, files = await furnished(self._launch, turn.start.workspace.path)
        arguments = *(hooks.ARGUMENTS if launch.tools else ()), *isolation.arguments(launch)
        environment = await isolation.environment(launch)
        process = await launch.start(["app-server", *arguments], environment, files)
        peer = self._peer = RpcConnection(
            process, on_notification=self._on_notification, on_request=self._respond
        )
        client = {"name": "crewline", "version": version()}
        self._terminals.watch(peer)
        # For stopping a command that was left running, and to be shown all that a command asks for.
        capabilities = {"experimentalApi": True}
        await peer.call("initialize", {"clientInfo": client, "capabilities": capabilities})
        peer.notify("initialized", {})
        if skills := launch.site.skills:
            await peer.call("skills/extraRoots/set", {"extraRoots": [str(skills.folder)]})
        wanted = {"cwd": str(launch.site.folder), "includeLayers": True}
        return peer, await peer.call("config/read", wanted)

    async def _open(self, turn: Turn) -> RpcConnection:
        if self._peer and self._peer.process.is_running and self._thread:
            return self._peer
        launch, (peer, theirs) = self._launch, await self._connect(turn)
        chosen = await confinement.choose(peer, launch, theirs["config"])
        settings = thread_settings(launch, self._options, theirs["config"], chosen)
        settings["config"] |= await isolation.settings(peer, launch, theirs["config"])
        if launch.tools:
            launch.tools.hook.handler = self._screen
            settings["config"] |= await hooks.activate(peer, launch, theirs["layers"])
        if turn.resume:
            settings |= {"threadId": turn.resume, "excludeTurns": True}
            # Given no model, the thread would keep one that the session has since given up.
            settings["model"] = settings["model"] or await _default_model(peer)
            opened = await _resume(peer, turn, settings)
        else:
            opened = await peer.call("thread/start", settings | {"ephemeral": launch.is_aside})
        self._thread, self._model = opened["thread"]["id"], opened["model"]
        self._effort = settings["config"].get("model_reasoning_effort")
        self._is_in_plan_mode = None if turn.resume else False
        self._unsandboxed = {"run"} if chosen.is_missing else set()
        if opened["sandbox"]["type"] == "readOnly":
            self._unsandboxed.add("edit")
        if turn.resume and (instructions := launch.agent.instructions):
            await self._call("thread/inject_items", items=[reminder(instructions)])
        return peer

    async def _converse(self, peer: RpcConnection, turn: Turn) -> Failure | None:
        await turn.use_model(self._model)
        if turn.ending.done():
            return None
        gate = CodexGate(turn, peer, self._thread, self._unsandboxed)
        answer = CodexAnswer(turn, self._thread, gate, lambda asked: self._ask(turn, asked))
        self._answer = answer
        work = asyncio.create_task(self._prompt(answer))
        try:
            await peer.unless_crashed(work, answer.unseen)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        failure = answer.unseen.result() if answer.unseen.done() else work.result()
        if answer.unseen.done() or answer.is_given_up or answer.subagents.running:
            await self.close()
        elif not turn.ending.done():
            self._answer = None
            await self._terminals.adopt(peer, turn, answer.running.values())
            await peer.drop_requests()
        return failure

    async def _prompt(self, answer: CodexAnswer) -> Failure | None:
        """Prompt Codex, and again for a person's reply or a subagent's end that comes later."""
        turn = answer.turn
        if turn.start.is_command and turn.prompt.split()[:1] == ["/compact"]:
            await self._call("thread/compact/start")
        else:
            await self._call(
                "turn/start", input=_input(turn.prompt, turn.images), **self._mode(turn)
            )
        # Only a thread that has begun a turn is on disk.
        if turn.resume != self._thread:
            await asyncio.shield(turn.remember(self._thread))
        while not (failure := await answer.end):
            reports = await answer.subagents.reports()
            news = "\n\n".join(filter(None, (reports, *await asyncio.gather(*self._questions))))
            self._questions.clear()
            if not news or turn.ending.done():
                return None
            answer.expect()
            await self._call("turn/start", input=_input(news))
        return failure

    def _mode(self, turn: Turn) -> Json:
        """The parameter that puts Codex into its plan mode or out of it, if one is needed."""
        was_planning, self._is_in_plan_mode = self._is_in_plan_mode, turn.is_planning
        mode = collaboration_mode(self._model, self._effort, is_planning=turn.is_planning)
        return {} if was_planning == turn.is_planning else {"collaborationMode": mode}

    def _ask(self, turn: Turn, question: Json) -> None:
        async def relay() -> str:
            chosen = await turn.question(question["title"], question.get("options") or ())
            reply = f"You asked: {question['title']}\nThe answer: {', '.join(chosen)}"
            return reply if chosen and not await self.steer(reply) else ""

        self._questions.append(asyncio.create_task(relay()))

    async def _call(self, method: str, **params: Any) -> None:
        assert self._peer
        await self._peer.call(method, {"threadId": self._thread, **params})

    def _on_notification(self, method: str, params: Json) -> None:
        answer = self._answer
        usage = self._meter.spent(method, params, answer.turn.model if answer else self._model)
        self._terminals.read(method, params, answer.turn if answer else None)
        if answer:
            if usage:
                answer.turn.count(usage)
            answer.read(method, params)

    async def _screen(self, turn: Turn, call: Json) -> Json:
        if not self._answer or self._answer.turn is not turn:
            return verdict(Decision(allow=False, reason="No turn is running."))
        decision = await (answer := self._answer).screen(call)
        return verdict(decision, command=answer.gate.replays.get(call["tool_use_id"]))

    async def _respond(self, method: str, params: Json) -> Json:
        if not (answer := self._answer) or answer.unseen.done():
            raise RpcError(INTERNAL_ERROR, "Nobody is there to ask between turns.")
        answer.turn.touch()
        match method:
            case "item/commandExecution/requestApproval":
                decision = await answer.gate.approve_command(params)
            case "item/fileChange/requestApproval":
                decision = await answer.gate.approve_patch(answer.running[params["itemId"]])
            case _:
                return await respond(answer.turn, method, params, self._allows)
        return {"decision": "accept" if await self._allows(decision) else "decline"}

    async def _allows(self, decision: Decision) -> bool:
        """Only the hook's answer has a place for a reason, so here the reason steers the turn."""
        if reasons.must_be_told(decision.reason):
            await self.steer(decision.reason)
        return decision.allow


async def _resume(peer: RpcConnection, turn: Turn, settings: Json) -> Any:
    if turn.resume_at:
        try:
            return await peer.call("thread/fork", settings | {"lastTurnId": turn.resume_at})
        except RpcError:
            turn.give_up_rewinding()
    return await peer.call("thread/fork" if turn.is_fork else "thread/resume", settings)


async def _default_model(peer: RpcConnection) -> str | None:
    models = await peer.call_paged("model/list", {}, "data")
    return next((model["model"] for model in models if model["isDefault"]), None)


def _input(text: str, images: Sequence[Image] = ()) -> list[Json]:
    urls = (f"data:{image.media_type};base64,{image.base64}" for image in images)
    return [*({"type": "image", "url": url} for url in urls), {"type": "text", "text": text}]
