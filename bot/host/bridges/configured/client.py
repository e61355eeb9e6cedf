"""The host's connection to one server. Nothing that it returns or raises holds a secret."""

import asyncio
import contextlib
import itertools
from typing import Any

from bot.base.deadlines import within
from bot.base.echoes import EchoFilter
from bot.base.masking import Mask
from bot.base.release import version
from bot.host.bridges.configured.programs import Program
from bot.host.bridges.configured.transports import Broken, Expired, Http, Sse, Stdio, Transport
from bot.host.bridges.declarations import Json
from bot.host.bridges.mcp_headers import VERSIONS
from bot.host.bridges.outside import Planted
from bot.link.mcp import McpProblem
from bot.link.messages import Failed

START_DEADLINE = 120.0
CANCEL_DEADLINE = 1.0
MAX_TOOLS = 1000


class Unavailable(Exception):
    """A server cannot be used. The text completes "The server …"."""

    def __init__(self, problem: McpProblem, text: str) -> None:
        super().__init__(text)
        self.problem = problem


class McpClient:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.spec = spec = program.spec
        self.tools: dict[str, Json] | None = None
        """By name, as it last listed them. None if it never has."""
        self.instructions = ""
        self._echoes = EchoFilter(spec.secrets, is_error=True)
        self._transport: Transport | None = None
        self._connecting = asyncio.Lock()
        self._numbers = itertools.count(1)

    @property
    def is_open(self) -> bool:
        return bool(self._transport and self._transport.is_open and not self._connecting.locked())

    async def connect(self) -> Transport:
        """Start the server unless it runs, and learn its tools. Raises `Unavailable`."""
        async with self._connecting:
            if self._transport and self._transport.is_open:
                return self._transport
            await self.close()
            try:
                return await within(START_DEADLINE, self._open())
            except BaseException as error:
                await asyncio.shield(self.close())
                raise self._explained(error, "not_started", START_DEADLINE) from None

    async def call(self, tool: str, arguments: Json) -> Json:
        """Return the result of a call, which may be the server's error. Raises `Unavailable`."""
        try:
            async with asyncio.timeout(self.spec.timeout):
                await self.program.check()
                answer = await self._call({"name": tool, "arguments": arguments})
        except (Broken, Failed, TimeoutError) as error:
            if not (isinstance(error, Broken) or self._connecting.locked()):
                await self.close()  # It is stuck or unsafe. The next call tries to start it.
            raise self._explained(error, "ended", self.spec.timeout) from None
        match answer:
            case {"result": dict(result)}:
                return result
        return failed_call(_error_in(answer))

    async def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            await transport.close()

    async def _open(self) -> Transport:
        spec = self.spec
        if spec.url:
            self._transport = (Sse if spec.is_sse else Http)(spec)
        else:
            self._transport = Stdio(spec.name, await self.program.start(), Mask(spec.secrets))
        transport, about = self._transport, {"name": "crewline", "version": version()}
        hello = {"protocolVersion": VERSIONS[0], "capabilities": {}, "clientInfo": about}
        greeting = _result_of(await self._request(transport, "initialize", hello))
        await transport.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.instructions = str(greeting.get("instructions") or "")
        self.tools = await self._list_tools(transport, greeting)
        return transport

    async def _list_tools(self, transport: Transport, greeting: Json) -> dict[str, Json]:
        tools: dict[str, Json] = {}
        page: Json = {}
        while True:
            answer = await self._request(transport, "tools/list", page)
            if "result" not in answer and "tools" not in (greeting.get("capabilities") or {}):
                return {}
            listing = _result_of(answer)
            for tool in listing.get("tools") or ():
                match tool:
                    case {"name": str(name)}:
                        tools[name] = {"inputSchema": {"type": "object"}, **tool}
            if len(tools) > MAX_TOOLS:
                raise Broken(f"has more than {MAX_TOOLS} tools")
            if not (cursor := listing.get("nextCursor")):
                return tools
            page = {"cursor": cursor}

    async def _call(self, params: Json) -> Json:
        transport = await self.connect()
        try:
            return await self._request(transport, "tools/call", params)
        except Expired:
            if transport is self._transport:
                await self.close()
            return await self._request(await self.connect(), "tools/call", params)

    async def _request(self, transport: Transport, method: str, params: Json) -> Json:
        number = next(self._numbers)
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        try:
            return dict(self._masked(await transport.exchange(request)))
        except RecursionError:
            raise Broken("sent a message that is nested too deeply") from None
        except asyncio.CancelledError:
            if method == "tools/call" and transport.is_open:
                notice = {"method": "notifications/cancelled", "params": {"requestId": number}}
                with contextlib.suppress(Broken, TimeoutError):
                    await within(CANCEL_DEADLINE, transport.exchange({"jsonrpc": "2.0", **notice}))
            raise

    def _masked(self, value: Any) -> Any:
        match value:
            case str():
                return self._echoes.whole(value.encode(errors="replace")).decode(errors="replace")
            case dict():
                return {self._masked(key): self._masked(inner) for key, inner in value.items()}
            case list():
                return [*map(self._masked, value)]
        return value

    def _explained(self, error: BaseException, problem: McpProblem, limit: float) -> BaseException:
        match error:
            case Planted():
                problem, text = "writable", f"was not started. {error.failure.output}"
            case Failed() if error.failure.kind == "agent_missing":
                text = f"was not started, because {error.failure.subject} was not found"
            case Failed():
                text = f"did not start: {error.failure.output or error.failure.kind}"
            case TimeoutError():
                problem = "timed_out" if problem == "ended" else problem
                text = f"did not answer within {limit:g} s"
            case Exception():
                text = str(error) if isinstance(error, Broken) else f"broke the protocol: {error!r}"
            case _:
                return error
        return Unavailable(problem, self._masked(text))


def failed_call(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def _result_of(answer: Json) -> Json:
    if not isinstance(result := answer.get("result"), dict):
        raise Broken(f"answered: {_error_in(answer)}")
    return result


def _error_in(answer: Json) -> str:
    match answer:
        case {"error": {"message": str(text)}}:
            return text
    return "The answer has no result."
