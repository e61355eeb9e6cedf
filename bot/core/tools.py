"""Declaring a tool that agents call and the gateway runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec.structs import replace

from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import ToolSpec
from bot.link.tools import Signature
from storage.tables import Session, Turn

IsOffered = Callable[[Transaction, Session, Turn], bool]


@dataclass(frozen=True, slots=True)
class ToolUse:
    """One call of a tool."""

    tx: Transaction
    call: str
    turn: Turn
    session: Session
    data: bytes

    @property
    def place(self) -> Place:
        return Place(self.session.bot, self.session.chat, self.turn.thread)


class Shape(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def bind(self, given: Any) -> dict[str, Any]: ...


@dataclass(frozen=True, slots=True)
class Tool:
    signature: Shape
    handler: Callable[..., str | None]
    posts: bool
    is_offered: IsOffered
    is_harmless: bool = False
    starts_job: bool = False
    is_exclusive: bool = False

    @property
    def name(self) -> str:
        return self.signature.spec.name


def gateway_tool(
    name: str,
    *,
    posts: bool = False,
    harmless: bool = False,
    starts_job: bool = False,
    exclusive: bool = False,
    offered: IsOffered = lambda *_: True,
) -> Callable[[Callable[..., str | None]], Tool]:
    """Declare a tool. Its handler gets a `ToolUse` and the arguments, and may answer in a job.

    Its parameters and docstring are what the agent is told. Before a tool that `posts`, the turn's
    card and its thread are made, also for a quiet turn. A turn that plans may call only those that
    are `harmless`: they change nothing and start no work. If the handler of a tool that
    `starts_job` accepts a call, the host asks permission for its `command`, and runs that. A turn
    that is offered an `exclusive` tool gets only harmless ones beside it.

    `offered` is asked at the start of every turn, so it should run no query. A change of its answer
    starts the session's agent anew. It is no guard: the handler checks that its call still counts.
    """
    return lambda handler: Tool(
        Signature(name, handler), handler, posts, offered, harmless, starts_job, exclusive
    )


def offered_to(tx: Transaction, session: Session, turn: Turn) -> tuple[ToolSpec, ...]:
    known = sorted(tx.registry.named(Tool).items())
    tools = [tool for _, tool in known if tool.is_offered(tx, session, turn)]
    if any(tool.is_exclusive for tool in tools):
        tools = [tool for tool in tools if tool.is_exclusive or tool.is_harmless]
    return tuple(
        replace(tool.signature.spec, is_harmless=tool.is_harmless, starts_job=tool.starts_job)
        for tool in tools
    )
