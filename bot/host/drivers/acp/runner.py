"""One ACP process, which serves a session's turns one after another."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from bot.base.deadlines import wait_up_to
from bot.host.drivers.acp.flavours.plain import Flavour
from bot.host.drivers.acp.protocol import edits, forms
from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.acp.protocol.session import AcpSession, failure_of, usage_of
from bot.host.drivers.base import Json, Launch, Process, Request, Turn
from bot.host.drivers.jsonrpc import RpcError
from bot.link import reasons
from bot.link.messages import AgentCommand, Catalogue, Failed, Model

COUNT_EVERY = 1.0
ADVERTISING_DEADLINE = 2.0
"""Seconds. An agent that has no commands does not say so."""

_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_WHY_DENIED = "About the request of yours that was denied:"
_LIKE_A_COMMAND = re.compile(r"[\s\ufeff]*[/$]")


class AcpRunner:
    def __init__(self, launch: Launch, flavour: Flavour) -> None:
        self._launch = launch
        self._flavour = flavour
        self._session: AcpSession | None = None
        self._answer: AcpAnswer | None = None
        self._prompts: list[asyncio.Task[Json]] = []
        """The turn's own prompt, and the prompts that steer it."""
        self._instructions = ""
        """The instructions that this process has yet to be given. ACP has no system prompt."""

    async def run(self, turn: Turn) -> None:
        try:
            session = self._session
            if not (session and session.peer.process.is_running):
                session = await self._start(turn)
            if not turn.ending.done():
                await self._take(session, turn)
            if self._launch.is_aside:
                await session.delete()
        except RpcError as error:
            raise failure_of(error) from error

    async def describe(self, turn: Turn) -> Catalogue:
        try:
            session = await self._open(turn)
            offered = session.models
            if wanted := self._launch.agent.model:
                with contextlib.suppress(Failed):
                    await session.set_model(wanted)
            await session.delete()
        except RpcError as error:
            raise failure_of(error) from error
        named = {**offered.values, offered.current: offered.values.get(offered.current, "")}
        models = tuple(Model(*entry) for entry in named.items()) if offered.values else ()
        efforts = session.efforts
        return Catalogue(models, session.model, tuple(efforts.values), efforts.current)

    async def list_commands(self, turn: Turn) -> list[AgentCommand]:
        try:
            session = await self._open(turn)
            await wait_up_to(ADVERTISING_DEADLINE, session.has_advertised)
            await session.delete()
        except RpcError as error:
            raise failure_of(error) from error
        return [
            AgentCommand(
                str(command.get("name")).removeprefix("/"),
                str(command.get("description") or ""),
                str((command.get("input") or {}).get("hint") or ""),
            )
            for command in session.commands
        ]

    async def start_in_terminal(self, turn: Turn, arguments: Sequence[str]) -> Process:
        return await self._flavour.start_in_terminal(arguments)

    async def steer(self, text: str) -> bool:
        is_running = not all(prompt.done() for prompt in self._prompts)
        if not (self._flavour.traits.steers and self._session and is_running):
            return False
        self._prompts.append(asyncio.create_task(self._session.prompt(_as_text(text))))
        return True

    async def interrupt(self) -> None:
        if self._session:
            self._session.cancel()

    async def close(self) -> None:
        if self._session:
            await self._session.peer.close()
        self._flavour.close()

    async def _start(self, turn: Turn) -> AcpSession:
        await self.close()
        agent, skills = self._launch.agent, self._launch.site.skills
        listing = skills.listing() if skills and not self._flavour.lists_skills(turn) else ""
        if tools := self._launch.tools:
            tools.hook.handler = self._screen
        try:
            session = await self._open(turn)
            turn.touch()
            await self._flavour.prepare(session)
            if agent.model:
                await session.set_model(agent.model)
            if agent.effort:
                await session.set_effort(agent.effort)
        except Exception:
            await self.close()  # Half prepared, it might not ask.
            raise
        self._instructions = "\n\n".join(filter(None, (agent.instructions, listing)))
        return session

    async def _open(self, turn: Turn) -> AcpSession:
        flavour = self._flavour
        resets_model = flavour.resumes_with_last_model and not self._launch.agent.model
        session = self._session = AcpSession(self._launch, await flavour.start(turn), self._serve)
        await session.open(turn, serves_files=flavour.has_files_served, resets_model=resets_model)
        return session

    async def _take(self, session: AcpSession, turn: Turn) -> None:
        await self._flavour.begin_turn(turn, session)
        await self._flavour.announce_model(turn, session.model)
        answer, cost = AcpAnswer(turn), session.cost
        try:
            reply = await self._converse(session, answer)
        finally:
            await self._flavour.count_usage(answer)
            if not answer.has_counted and cost is not None and (session.cost or 0) > cost:
                turn.cost = (turn.cost or 0) + (session.cost or 0) - cost
        if not answer.has_counted and reply.get("usage"):
            turn.count(usage_of(reply["usage"], turn.model))
        if not turn.ending.done():
            self._flavour.check(answer, reply.get("stopReason", "end_turn"))

    async def _converse(self, session: AcpSession, answer: AcpAnswer) -> Json:
        """The reply to the last prompt, once every one is answered."""
        turn = answer.turn
        self._answer, session.listener = answer, partial(self._on_update, answer)
        self._prompts = [asyncio.create_task(session.prompt(self._worded(turn), turn.images))]
        told = 0
        try:
            for prompt in self._prompts:  # The list grows while we wait.
                reply = await self._await_reply(answer, prompt)
                is_last = prompt is self._prompts[-1] and not turn.ending.done()
                if is_last and (untold := answer.reasons[told:]):
                    told += len(untold)
                    turn.new_paragraph()
                    why = " ".join((_WHY_DENIED, *untold))
                    self._prompts.append(asyncio.create_task(session.prompt(why)))
            await self._flavour.finish(answer, session)
            return reply
        finally:
            prompts, self._prompts = self._prompts, []
            self._answer = session.listener = None
            for prompt in prompts:
                prompt.cancel()
            await asyncio.gather(*prompts, return_exceptions=True)
            await session.peer.drop_requests()
            await self._flavour.end_turn()

    async def _await_reply(self, answer: AcpAnswer, prompt: asyncio.Task[Json]) -> Json:
        """Wait for a reply, counting usage so that a turn that is cut short has figures too."""
        either: list[asyncio.Future[Any]] = [prompt, answer.failure]
        try:
            while not any(future.done() for future in either):
                await asyncio.wait(either, timeout=COUNT_EVERY, return_when=asyncio.FIRST_COMPLETED)
                await self._flavour.count_usage(answer)
            if answer.failure.done():
                raise answer.failure.result()
        except Failed:
            await self.close()
            raise
        return prompt.result()

    def _worded(self, turn: Turn) -> str:
        if turn.start.is_command:
            return turn.prompt
        instructions, self._instructions = self._instructions, ""
        if instructions:
            return f"<instructions>\n{instructions}\n</instructions>\n\n{turn.prompt}"
        return _as_text(turn.prompt)

    def _on_update(self, answer: AcpAnswer, update: Json) -> None:
        answer.turn.touch()
        self._flavour.on_update(answer, update, answer.read(update))
        if self._launch.is_aside and answer.turn.has_used_tools and self._session:
            self._session.cancel()  # Not every agent's tools can be taken away.

    async def _screen(self, turn: Turn, sent: Json) -> Json:
        return await self._flavour.screen(self._live_answer, sent)

    @property
    def _live_answer(self) -> AcpAnswer | None:
        """Once a turn has failed, its agent's requests are refused, like those between turns."""
        return None if self._answer and self._answer.failure.done() else self._answer

    async def _serve(self, method: str, params: Json) -> Json:
        if answer := self._live_answer:
            answer.turn.touch()
        match method:
            case "session/request_permission":
                return await self._permit(answer, params) if answer else _CANCELLED
            case "elicitation/create":
                if not answer or self._launch.is_aside:
                    return {"action": "cancel"}
                return await forms.fill(answer.turn, params)
        return await self._flavour.serve(answer, method, params)

    async def _permit(self, answer: AcpAnswer, params: Json) -> Json:
        asked = params.get("toolCall") or {}
        answer.seen.add(name := asked.get("toolCallId", ""))
        try:
            verdict = await self._flavour.judge(answer, answer.call(name), asked)
            if isinstance(verdict, Request):
                decision = await edits.ask(answer.turn, verdict)
                if reasons.must_be_told(decision.reason) and decision.reason not in answer.reasons:
                    answer.reasons.append(decision.reason)
                verdict = decision.allow
        except asyncio.CancelledError:
            return _CANCELLED  # Its turn is over, but the agent may live on, and needs a reply.
        answer.was_denied = not verdict
        answer.turn.has_used_tools |= verdict
        # Never "always": the agent would stop asking, and a guest's turn or a rule be bypassed.
        kind = "allow_once" if verdict else "reject_once"
        option = next((o["optionId"] for o in params["options"] if o.get("kind") == kind), None)
        if option is None or answer.turn.ending.done():
            return _CANCELLED
        return {"outcome": {"outcome": "selected", "optionId": option}}


def _as_text(prompt: str) -> str:
    return f"Message: {prompt}" if _LIKE_A_COMMAND.match(prompt) else prompt
