"""Declaring a tool that agents call and the gateway runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from bot.core.transaction import Place, Transaction
from bot.link.messages import ToolSpec
from bot.link.tools import Signature
from storage.tables import Session, Turn

Handler = TypeVar("Handler", bound=Callable[..., str | None])
Offer = Callable[[Transaction, Session, Turn], bool]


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
    is_offered: Offer


TOOLS: dict[str, Tool] = {}


def gateway_tool(
    name: str, *, posts: bool = False, offered: Offer = lambda *_: True
) -> Callable[[Handler], Handler]:
    """The handler gets a `ToolUse` and the arguments. It answers, or leaves that to a job.

    Its parameters and docstring are what the agent is told. Before a tool that `posts`, the turn's
    card and its thread are made, also for a quiet turn.

    `offered` is asked at the start of every turn, so it should run no query. A change of its answer
    starts the session's agent anew. It is no guard: the handler checks that its call still counts.
    """

    def register(handler: Handler) -> Handler:
        TOOLS[name] = Tool(Signature(name, handler), handler, posts, offered)
        return handler

    return register


def tools_of(tx: Transaction) -> dict[str, Tool]:
    return TOOLS | tx.gateway.plugins.tools


def offered_to(tx: Transaction, session: Session, turn: Turn) -> tuple[ToolSpec, ...]:
    tools = (tool for _, tool in sorted(tools_of(tx).items()))
    return tuple(each.signature.spec for each in tools if each.is_offered(tx, session, turn))
