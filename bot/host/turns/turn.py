"""A running turn, as a driver sees it: a transcript to write, and people to ask."""

import asyncio
import secrets
import textwrap
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from msgspec.structs import replace

from bot.base.codec import encode
from bot.host.permissions import decisions, grants, planning
from bot.host.permissions.decisions import Decision, Request
from bot.host.permissions.denials import find_denial
from bot.host.permissions.passes import Passes
from bot.host.permissions.read_scope import ReadScope
from bot.host.system.site import Site
from bot.host.turns.parking import Parking, digest_of, digest_of_call
from bot.host.turns.steps import StepLog
from bot.host.turns.transcript import Transcript
from bot.host.usage_limits.rejections import Rejection
from bot.link import messages as link
from bot.link import prices, sizes
from bot.link.paths import HostPaths

_NO_OBJECTION = Decision(allow=True)
_STOPPED = Decision(allow=False, reason="The turn was stopped.")
_PARKED = Decision(allow=False, reason="This waits for a person. You will be told their answer.")
_NOT_REWOUND = (
    "\n\nA person has undone your last turn, and the files that it changed are back as they were. "
    "Do not do that work again unless you are asked to."
)


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    base64: str


class CallWatcher(Protocol):
    """Follows the times in which a turn's tool calls may change files."""

    async def before_call(self, request: Request) -> None: ...

    def pause(self) -> None: ...


class Turn(Transcript):
    site: Site
    paths: HostPaths
    start_job: Callable[["Turn", str, dict[str, Any]], Awaitable[Decision]]
    """These are set before a runner sees the turn."""

    def __init__(
        self, start: link.Start, report: Callable[[link.EventBody], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.start = start
        self.report = report
        self.prompt = start.prompt
        self.images: list[Image] = []
        self.resume = start.resume
        """The conversation that a new process must continue."""
        self.is_fork = start.is_fork
        """Continue in a copy of `resume`, and leave that one as it is."""
        self.resume_at = start.resume_at
        """Continue in a copy of `resume` that ends at this earlier `mark`."""
        self.watcher: CallWatcher | None = None
        self.rejection: Rejection | None = None
        """The last call that the credentials proxy saw its provider turn down for lack of quota."""
        self.ending: asyncio.Future[link.Outcome] = asyncio.get_running_loop().create_future()
        """Set when the turn must end before its agent is done."""
        self.hurry = asyncio.Event()
        self.steering = asyncio.Lock()
        """Keeps steering messages in their order."""
        self.steers = dict.fromkeys(start.resumption.steered, True)
        """Whether the agent took each steering message."""
        self.added: list[str] = []
        """The texts of the steering messages that the agent took."""
        self.is_planning = start.planning == "required"
        self.parking = Parking(start.resumption)
        self.step_log = StepLog(start.resumption.steps)
        self.passes = Passes()
        self.is_configured_tool: Callable[[str], bool] = lambda _: False
        """Whether a tool is of one of bot.yaml's MCP servers. A driver lets such a call through
        unasked, because the host judges it when it arrives."""
        self._rules = start.rules
        self._scope: ReadScope | None = None
        self._screened: dict[Request, bool] = {}
        """What the policies have judged, and whether it needs nobody's permission any more."""
        self._waits: dict[str, asyncio.Future[Decision]] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether it waits for a person or the gateway, so the agent's silence means nothing."""
        return bool(self._waits) or self.parking.is_parked

    async def remember(self, token: str | None) -> None:
        """Store what resumes this conversation, as early as it can be resumed. None forgets it."""
        if sizes.is_too_large(token or ""):
            raise link.Failed("agent_error", output="The conversation's id is too long.")
        self.resume, self.is_fork, self.resume_at = token, False, None
        await self.report(link.Resumable(token, is_confined=bool(self.start.workspace.sandbox)))

    def give_up_rewinding(self) -> None:
        """Go on with the whole conversation, because the agent no longer finds `resume_at`."""
        self.resume_at = None
        self.prompt += "" if self.start.is_command else _NOT_REWOUND

    def end_step(self, step_id: str, state: Literal["done", "failed"], output: str = "") -> None:
        super().end_step(step_id, state, output)
        self._note_pause()

    def result(self, failure: link.Failure | None) -> link.Result:
        return replace(super().result(failure), unused_approvals=self.parking.unused_approvals)

    async def use_model(self, model: str) -> None:
        """Say which model will answer, before it is prompted. Raises `Failed` if it may not."""
        self.model = model
        if not await self.may_use(model):
            raise link.Failed("no_price", model or self.start.agent.name)

    async def may_use(self, model: str) -> bool:
        """Whether a model may be used. Under a budget in money, it must have a price."""
        if not self.start.needs_price:
            return True
        return await asyncio.to_thread(prices.is_known, model, self.start.prices)

    async def read_scope(self) -> ReadScope:
        self._scope = self._scope or await ReadScope.of(self.start, self.site)
        return self._scope

    async def may_read(self, path: str) -> bool:
        return not await asyncio.to_thread((await self.read_scope()).objection, path)

    async def unreadable(self, folder: str = ".") -> list[str]:
        """The files and whole folders under this one that the turn may not read, from the top."""
        if not (scope := await self.read_scope()).is_limited:
            return []
        found = await asyncio.to_thread(scope.unreadable, self.site.folder / folder)
        return [self.site.names_of(path)[0] for path in found]

    async def screen(self, request: Request) -> Decision:
        """Check a call before the agent decides whether to ask about it.

        Allowed means only that nothing forbids it, and the agent may still `ask`.
        """
        decision = await self._let_run(request, await self._screen(request))
        if decision.allow:
            self.passes.give(request, is_approved=False)
        return decision

    async def ask(self, request: Request) -> Decision:
        """Get permission: from the mode, a rule, a policy or a person. Cancel to take it back."""
        self.passes.revoke_screened(request)
        decision = await self._let_run(request, await self._ask(request))
        if decision.allow:
            self.passes.give(request, is_approved=True)
        return decision

    def refuse(self, request: Request, reason: str) -> Decision:
        """Deny a request with nobody asked, and note that for the card."""
        self.refused = " ".join(request.subjects).replace(f"{self.site.folder}/", "")[:200]
        return Decision(allow=False, reason=reason)

    async def question(
        self, text: str, options: Sequence[str] = (), *, is_multiple: bool = False
    ) -> tuple[str, ...]:
        """Ask people, and return their choices or their own words. Empty if nobody answered.

        A question that is too large is not asked, and the answer says so.
        """
        if sizes.is_too_large("\n".join((text, *options))):
            return (self._refuse_too_large(text).reason,)
        name, choices = secrets.token_hex(8), tuple(options)
        digest = digest_of(text, choices)
        asked = link.Asked(name, "", text, options=choices, is_multiple=is_multiple, digest=digest)
        return (await self._put(asked)).answers

    async def call_gateway(
        self, name: str, arguments: dict[str, Any], data: bytes = b"", *, call: str = ""
    ) -> Decision:
        """Have the gateway run a tool, waiting out any restart. The text is in `reason`."""
        if sizes.is_too_large(encode(arguments).decode()):
            return self._refuse_too_large(name)
        call = call or secrets.token_hex(8)
        return await self._wait(call, link.ToolCall(call, name, arguments, data))

    def decide(self, command: link.Decide) -> None:
        if command.rule:
            allow = *self._rules.allow, *command.rule.splitlines()
            self._rules = replace(self._rules, allow=allow)
        self._resolve(command.approval, _decision_of(command))

    def unpark(self, start: link.Start) -> None:
        self._rules = start.rules
        self.parking.resume()
        self.touch()

    def answer_tool(self, command: link.ToolAnswer) -> None:
        self._resolve(command.call, Decision(not command.is_error, command.text))

    def end(self, outcome: link.Outcome) -> None:
        if not self.ending.done():
            self.ending.set_result(outcome)
        self.hurry.set()
        self.parking.release_waiters()
        for name in self._waits:
            self._resolve(name, _PARKED if self.parking.is_parked else _STOPPED)

    async def _screen(self, request: Request) -> Decision:
        self._screened.pop(request, None)
        settled = await self._settle(request)
        if settled and not settled.allow:
            return settled
        if not settled and _is_too_large(request):
            return self._refuse_too_large(request.title)  # Not every agent hears why `ask` refuses.
        if not settled and (self.start.is_guest or decisions.is_delicate(request, self.site)):
            decision = await self._refer(request, is_allowed=False)
        elif self.start.has_policy and request.kind != "read":
            decision = await self._refer(request, is_allowed=bool(settled), is_screening=True)
        else:
            return _NO_OBJECTION
        if decision.allow:
            self._screened[request] = bool(settled) or not decision.is_passed
        return decision

    async def _ask(self, request: Request) -> Decision:
        settled = await self._settle(request)
        is_plain_read = decisions.is_plain_read(request, self.site)
        if settled and not (settled.allow and self.start.has_policy and not is_plain_read):
            return settled
        was_allowed = self._screened.pop(request, None)
        if was_allowed or (settled and was_allowed is not None):
            return _NO_OBJECTION
        return await self._refer(request, is_allowed=bool(settled), is_judged=was_allowed is False)

    async def _let_run(self, request: Request, decision: Decision) -> Decision:
        if decision.allow:
            self.parking.note_call(request)
        if not (decision.allow and self.watcher):
            return decision
        await self.watcher.before_call(request)
        return _STOPPED if self.ending.done() else decision

    def _note_pause(self) -> None:
        """Tell the watcher if every call has ended or waits for an answer."""
        if self.watcher and self.step_log.running <= len(self._waits):
            self.watcher.pause()

    async def _settle(self, request: Request) -> Decision | None:
        """Decide a request by the rules and the mode. None means that they have no answer."""
        await self.parking.wait()
        if request.kind == "run" and sizes.is_too_large(*request.subjects):
            return self._refuse_too_large(request.title)  # The rules would take long to read it.
        reason = None
        if self.start.is_guest or self._rules.deny:
            reason = await asyncio.to_thread(find_denial, request, await self.read_scope())
        if self.ending.done():
            return _STOPPED
        if self.is_planning and not planning.only_looks(request):
            reason = reason or planning.CHANGES_NOTHING
        settled = decisions.settle(request, self.start.permissions, self._rules, self.site)
        settled = Decision(allow=False, reason=reason) if reason else settled
        return self.refuse(request, settled.reason) if settled and not settled.allow else settled

    async def _refer(
        self,
        request: Request,
        *,
        is_allowed: bool,
        is_screening: bool = False,
        is_judged: bool = False,
    ) -> Decision:
        """Put a request to the policies, unless they have judged it, and then to a person."""
        if _is_too_large(request):
            return self._refuse_too_large(request.title)
        facts, is_guest = None, self.start.is_guest
        if self.start.has_policy and not is_judged:
            facts = decisions.facts(request, self.site, is_allowed, is_guest)
            facts = replace(facts, is_screening=is_screening)
        offered = [] if is_guest or is_allowed else decisions.offer(request, self._rules, self.site)
        may_grant = not (is_guest or is_allowed or is_screening)
        is_ordinary = may_grant and await asyncio.to_thread(grants.may_cover, request, self.site)
        asked = link.Asked(
            approval=secrets.token_hex(8),
            title=request.title,
            body=request.body,
            language=request.language,
            rule="\n".join(offered) or None,
            facts=facts,
            leaves_sandbox=request.leaves_sandbox,
            is_ordinary=is_ordinary,
            digest=digest_of_call(request),
        )
        return await self._put(asked)

    def _refuse_too_large(self, what: str) -> Decision:
        self.too_large = textwrap.shorten(what[:1000], 200, placeholder="…") or "…"
        return Decision(allow=False, reason=sizes.TOO_LARGE)

    async def _put(self, asked: link.Asked) -> Decision:
        if decided := self.parking.take_decision(asked.digest):
            return _decision_of(decided)
        try:
            return await self._wait(asked.approval, asked)
        except asyncio.CancelledError:
            if self.parking.is_parked:  # The agent has died or given up, and must not work on now.
                self.end("interrupted")
            else:
                await self.report(link.Retracted(asked.approval))
            raise

    async def _wait(self, name: str, event: link.EventBody) -> Decision:
        if self.ending.done():
            return _STOPPED
        answer: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._waits[name] = answer
        self._note_pause()
        try:
            await asyncio.shield(self.report(event))
            return await answer
        finally:
            del self._waits[name]
            self.touch()

    def _resolve(self, name: str, decision: Decision) -> None:
        if (answer := self._waits.get(name)) and not answer.done():
            answer.set_result(decision)


def _decision_of(command: link.Decide) -> Decision:
    return Decision(command.allow, command.reason, command.answers, command.is_passed)


def _is_too_large(request: Request) -> bool:
    return sizes.is_too_large(request.title, request.body, "".join(request.subjects))
