"""One Claude Code process, which serves a session's turns one after another."""

import asyncio
import contextlib
import itertools
import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import structs

from bot.host.drivers import lines
from bot.host.drivers.base import Json, Launch, Process, Turn
from bot.host.drivers.claude.answer import SUBAGENTS, ClaudeAnswer
from bot.host.drivers.claude.arguments import (
    arguments,
    environment,
    for_skills,
    is_bound,
    settings,
)
from bot.host.drivers.claude.catalogue import catalogue
from bot.host.drivers.claude.context import ContextMeter
from bot.host.drivers.claude.failures import Failures
from bot.host.drivers.claude.furnishing import furnished
from bot.host.drivers.claude.gate import HOOKS
from bot.host.drivers.claude.options import Options
from bot.host.drivers.claude.plan import Plan
from bot.link.messages import Catalogue, Failed, Failure

log = logging.getLogger(__name__)

MAX_BUFFERED = 50_000

_UNHOOKED = "It cannot show Crewline its tool calls. Update it, and start it without --bare."
_REPORT = "You were restarted just as a background task had news. Look at its output, and report."
# It looks at git once, as it starts, and a spare worktree has no branch then.
_ON_BRANCH = "\n\nThe branch {branch} has been checked out here since your git status was taken."


class ClaudeRunner:
    def __init__(self, launch: Launch, options: Options) -> None:
        self._launch = launch
        self._options = options
        self._process: Process | None = None
        self._reader: asyncio.Task[None] | None = None
        self._answer: ClaudeAnswer | None = None
        self._last: Turn | None = None
        self._commands: set[str] = set()
        """The ids of the commands that run in the background."""
        self._is_hooked = "--bare" not in launch.agent.command
        """Whether it shows us its tool calls. One that is too old says so only as it starts."""
        self._is_in_plan_mode = False
        self._greeting: Json = {}
        """Its reply to `initialize`."""
        self._context = ContextMeter(self._request)
        self._plan = Plan()
        self._failures = Failures()
        self._buffered: deque[Json] = deque(maxlen=MAX_BUFFERED)
        """What Claude has said by itself since the last turn, kept for the next one."""
        self._questions: dict[str, asyncio.Task[None]] = {}
        self._numbers = itertools.count(1)
        self._replies: dict[str, asyncio.Future[Json]] = {}
        self._early: Json = {}
        """The result with which it gave up while starting."""

    async def run(self, turn: Turn) -> None:
        try:
            await self._run(turn)
            if not (self._launch.is_aside or turn.ending.done()):
                await self._context.complete(turn)
        except Failed as error:
            if error.failure.kind == "conversation_lost":
                await turn.remember(None)
                await self.close()
            raise

    async def prestart(self, turn: Turn) -> None:
        await self._start(turn)
        await self._context.complete(turn)

    async def describe(self, turn: Turn) -> Catalogue:
        agent = self._launch.agent
        self._launch = replace(self._launch, agent=structs.replace(agent, model=None))
        await self._start(turn)
        return await catalogue(self._request, self._greeting.get("models", []), agent.model)

    async def _run(self, turn: Turn) -> None:
        is_running = self._process and self._process.is_running
        is_listening = bool(turn.start.is_listening and not turn.prompt and is_running)
        if is_listening and not self._buffered:
            return
        is_prestarted, self._last = bool(is_running and not self._last), turn
        if not is_running or (is_prestarted and turn.resume):
            await self._start_where_possible(turn)
        elif is_prestarted and turn.checkout and not turn.start.is_command:
            turn.prompt += _ON_BRANCH.format(branch=turn.checkout.branch)
        await self._set_plan_mode(turn)
        if turn.ending.done():  # An interrupt that came while it started has stopped nothing.
            return
        answer = self._answer = ClaudeAnswer(
            turn, self._plan, self._failures, self._context, is_hooked=self._is_hooked
        )
        try:
            if not is_listening:
                self._prompt(answer, turn.prompt or _REPORT, is_first=True)
            while self._buffered and not answer.end.done():
                self._receive(answer, self._buffered.popleft())
            failure = await answer.end
        finally:
            self._answer = None
            for question in self._questions.values():
                question.cancel()
            await asyncio.gather(*self._questions.values(), return_exceptions=True)
        await self._wake_again()
        if failure:
            if answer.is_given_up:
                await self.close()
            raise Failed.of(failure)

    async def start_in_terminal(self, turn: Turn, arguments: Sequence[str]) -> Process:
        launch, files = await furnished(self._launch, turn.start.workspace.path)
        return await launch.start([*arguments, *for_skills(launch)], files=files)

    async def steer(self, text: str) -> bool:
        if not self._answer or self._answer.end.done():
            return False
        self._prompt(self._answer, text, is_first=False)
        return True

    async def interrupt(self) -> None:
        self._tell(subtype="interrupt")

    async def close(self) -> None:
        if self._process and self._reader:
            await self._process.end()
            await self._reader
        self._buffered.clear()

    async def _start_where_possible(self, turn: Turn) -> None:
        try:
            await self._start(turn)
        except Failed as error:
            if not (turn.resume_at and turn.resume_at in error.failure.output):
                raise
            turn.give_up_rewinding()
            await self._start(turn)

    async def _start(self, turn: Turn) -> None:
        await self.close()
        launch, was_hooked = self._launch, self._is_hooked
        is_fork = turn.is_fork or bool(turn.resume_at)
        argv = arguments(launch, self._options, turn.resume, is_fork=is_fork, is_hooked=was_hooked)
        argv += [f"--resume-session-at={turn.resume_at}"] if turn.resume_at else []
        # Under confinement it reads no CLAUDE.md.
        argv.append(settings(launch, [] if launch.is_confined else await turn.unreadable()))
        self._failures, self._early, self._is_in_plan_mode = Failures(), {}, False
        launch, files = await furnished(launch, turn.start.workspace.path)
        self._process = await launch.start(argv, environment(launch), files)
        self._reader = asyncio.create_task(self._read(self._process))
        try:
            await self._install_hooks()
            if turn.resume and not launch.agent.model:
                await self._restore_default_model()
        except BaseException:
            await self.close()
            raise
        if launch.permissions == "read" and was_hooked and not (self._is_hooked or launch.is_aside):
            await self._start(turn)  # Without its shell, which nothing would hold to reading.

    async def _install_hooks(self) -> None:
        launch, reply = self._launch, await self._request(subtype="initialize", hooks=HOOKS)
        self._greeting = reply
        is_applied = reply.get("hooks_applied") and reply.get("hook_on_failure_supported")
        self._is_hooked = bool(is_applied) and "--bare" not in launch.agent.command
        if is_bound(launch) and not self._is_hooked:
            if launch.deny:
                raise Failed("rule_unenforceable", launch.deny[0])
            raise Failed("cannot_start", launch.agent.command[0], _UNHOOKED)

    async def _set_plan_mode(self, turn: Turn) -> None:
        if turn.is_planning and not self._is_hooked:
            raise Failed("cannot_start", self._launch.agent.command[0], _UNHOOKED)
        # Under confinement it lacks the tools that its plan mode tells it to use.
        is_wanted = turn.is_planning and not self._launch.is_confined
        if is_wanted != self._is_in_plan_mode:
            mode = "plan" if is_wanted else "manual"
            await self._request(subtype="set_permission_mode", mode=mode)
            self._is_in_plan_mode = is_wanted

    async def _restore_default_model(self) -> None:
        """Put a resumed conversation back on the user's model, as it would keep its last one."""
        saved = (await self._request(subtype="get_settings")).get("effective", {})
        if "ANTHROPIC_MODEL" not in {**self._launch.agent.env, **saved.get("env", {})}:
            # Unlike `set_model`, this spends no request on checking the name.
            chosen = {"model": saved.get("model") or "default"}
            await self._request(subtype="apply_flag_settings", settings=chosen)

    async def _request(self, **request: object) -> Json:
        """Make a control request. The reply is empty if refused. Raises `Failed` if Claude ends."""
        assert self._reader
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._replies[name := self._tell(**request)] = reply
        either: list[asyncio.Future[Any]] = [reply, self._reader]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._replies[name]
        if not self._reader.done():
            return reply.result()
        failure = self._failures.of_result(self._early) if self._early else await self._crash()
        raise Failed.of(failure)

    def _tell(self, **request: object) -> str:
        name = f"request-{next(self._numbers)}"
        self._send(type="control_request", request_id=name, request=request)
        return name

    async def _crash(self) -> Failure:
        assert self._process
        status = str(await self._process.wait())
        return Failure(kind="crash", subject=status, output=self._process.errors)

    def _prompt(self, answer: ClaudeAnswer, text: str, *, is_first: bool) -> None:
        content: list[Json] = [
            {
                "type": "image",
                "source": {"type": "base64", "media_type": i.media_type, "data": i.base64},
            }
            for i in (answer.turn.images if is_first else ())
        ]
        content.append({"type": "text", "text": text})
        # Without this mark, `@/any/path` puts that file before the model, and `/x` is a command.
        needs_mark = text.lstrip().startswith("/") or self._launch.is_confined
        self._send(
            type="user",
            uuid=answer.expect(),
            message={"role": "user", "content": content if len(content) > 1 else text},
            client_composed=needs_mark and not (is_first and answer.turn.start.is_command),
        )

    def _send(self, **message: object) -> None:
        if self._process:
            lines.send(self._process, message)

    async def _read(self, process: Process) -> None:
        async for event in lines.receive(process):
            with _skipping_faults():
                await self._keep_track(event)
            answer = self._answer
            if not answer or answer.end.done():
                await self._buffer_between_turns(event)
                continue
            self._receive(answer, event)
            match event:
                case {"subtype": "init", "session_id": str(name)} if name != answer.turn.resume:
                    await answer.turn.remember(name)
        await process.end()
        await self._launch.background.end_all("agent_ended")
        crash = await self._crash()
        if self._answer:
            self._answer.finish(crash)

    async def _keep_track(self, event: Json) -> None:
        """Take from an event what belongs to the process, and not to one turn."""
        self._failures.read(event)
        match event:
            case {"type": "control_response", "response": {"request_id": str(name)} as reply}:
                if (waiting := self._replies.get(name)) and not waiting.done():
                    waiting.set_result(reply.get("response") or {})
            case {"type": "system", "permissionMode": str(mode)}:
                self._is_in_plan_mode = mode == "plan"
            case {"type": "result"} if not self._answer:
                self._early = event
            case {"subtype": "background_tasks_changed", "tasks": list(tasks)} if self._last:
                background = self._launch.background
                running = {t["task_id"]: t for t in tasks if t.get("task_type") not in SUBAGENTS}
                known, self._commands = self._commands, set(running)
                for name in known - running.keys():
                    await background.end(name)
                for name in running.keys() - known:
                    stop = partial(self._tell, subtype="stop_task", task_id=name)
                    title = str(running[name].get("description") or name)
                    await background.begin(self._last, name, title, stop)

    async def _buffer_between_turns(self, event: Json) -> None:
        """Keep the events of a turn that Claude starts by itself, which begins with an `init`."""
        is_beginning = event.get("subtype") == "init" and not self._buffered
        if is_beginning or self._buffered:
            self._buffered.append(event)
        elif event.get("type") == "control_request":
            self._reply(event["request_id"], subtype="error", error="No turn is running.")
        if is_beginning and self._launch.wake:
            await self._launch.wake()

    async def _wake_again(self) -> None:
        """Wake the gateway if Claude began another turn of its own behind the one just read."""
        while self._buffered and self._buffered[0].get("subtype") != "init":
            self._buffered.popleft()
        if self._buffered and self._launch.wake:
            await self._launch.wake()

    def _receive(self, answer: ClaudeAnswer, event: Json) -> None:
        match event:
            case {"type": "control_request", "request_id": str(name), "request": dict(request)}:
                task = asyncio.create_task(self._respond(answer, name, request))
                self._questions[name] = task
                task.add_done_callback(lambda _: self._questions.pop(name, None))
            case {"type": "control_cancel_request", "request_id": str(name)}:
                if name in self._questions:
                    self._questions[name].cancel()
            case _:
                with _skipping_faults():
                    answer.read(event)

    async def _respond(self, answer: ClaudeAnswer, name: str, request: Json) -> None:
        """Answer a request of Claude's. It takes an error for a denial."""
        try:
            response = await answer.gate.respond(request)
        except Exception:
            log.exception("Denied a request of Claude Code's")
            self._reply(name, subtype="error", error="Crewline could not allow this.")
        else:
            self._reply(name, subtype="success", response=response)

    def _reply(self, name: str, **response: object) -> None:
        self._send(type="control_response", response={**response, "request_id": name})


@contextlib.contextmanager
def _skipping_faults() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, AttributeError):
        log.exception("Skipped an event of Claude Code's")
