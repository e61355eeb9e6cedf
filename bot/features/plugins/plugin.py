"""The object that a plugin declares its handlers on."""

import inspect
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, Generic, TypeAlias, TypeVar, overload

import msgspec
from msgspec.structs import replace

from bot.base.parameters import parameters_of
from bot.base.roles import Role
from bot.features.plugins import wire
from bot.features.plugins.channel import Channel
from bot.features.plugins.declarations import Declarations, Declared, check_signature
from bot.features.plugins.settings import read_settings
from bot.features.plugins.store import Store
from bot.features.plugins.values import Call, Place, Reply, Request, Turn, Verdict
from bot.link.tools import Signature

S = TypeVar("S")
_T = TypeVar("_T")
_Gives: TypeAlias = Awaitable[_T | None] | _T | None

_Command = TypeVar("_Command", bound=Callable[Concatenate[Call, ...], _Gives[Reply | str]])
_Press = TypeVar("_Press", bound=Callable[[Call, str], _Gives[Reply | str]])
_Listener = TypeVar("_Listener", bound=Callable[[Call, re.Match[str]], _Gives[Reply | str]])
_Before = TypeVar("_Before", bound=Callable[[Turn], _Gives[str]])
_After = TypeVar("_After", bound=Callable[[Turn], _Gives[Reply | str]])
_Policy = TypeVar("_Policy", bound=Callable[[Request], _Gives[Verdict]])
_Tool = TypeVar("_Tool", bound=Callable[Concatenate[Turn, ...], _Gives[str]])
_Job = TypeVar("_Job", bound=Callable[[], _Gives[None]])
_F = TypeVar("_F", bound=Callable[..., Any])


class Plugin(Generic[S]):
    """A module has one. Handlers are `def` or `async def`, and each `timeout` is in seconds."""

    @overload
    def __init__(self: "Plugin[None]") -> None: ...

    @overload
    def __init__(self, settings: type[S]) -> None: ...

    def __init__(self, settings: type[S] | None = None) -> None:
        """`settings` is a dataclass or a pydantic model, filled from bot.yaml."""
        self._declarations = Declarations()
        self._shape = settings
        self._settings: list[S] = []

    @property
    def settings(self) -> S:
        if not self._settings:
            given = Channel.present.order.settings if Channel.present else {}
            self._settings.append(read_settings(self._shape, given))
        return self._settings[0]

    @property
    def store(self) -> Store:
        return Store()

    def say(self, place: Place, reply: Reply | str) -> None:
        """Post now. It is stored when this returns, and delivered whatever happens next."""
        where = msgspec.convert(msgspec.to_builtins(place), Place)
        Channel.ask(wire.Say(where, self._declarations.post_of(reply)))

    def command(
        self, name: str | None = None, *, role: Role = Role.MEMBER, timeout: float = 60
    ) -> Callable[[_Command], _Command]:
        """The parameters after the `Call` are the arguments, and the docstring is the help."""

        def describe(function: Callable[..., Any]) -> dict[str, Any]:
            about = (inspect.getdoc(function) or "").partition("\n\n")[0]
            return {
                "name": name or function.__name__.replace("_", "-"),
                "help": " ".join(about.split()),
                "parameters": parameters_of(function),
            }

        return self._declare("command", name, timeout, role, describe)

    def button(
        self, name: str | None = None, *, role: Role = Role.MEMBER, timeout: float = 60
    ) -> Callable[[_Press], _Press]:
        """Handles each `Button` that names the function, and gets that button's value."""
        return self._declare("button", name, timeout, role)

    def listener(
        self, pattern: str | re.Pattern[str] = "", *, role: Role = Role.MEMBER, timeout: float = 60
    ) -> Callable[[_Listener], _Listener]:
        """Hears each message in which the regular expression is found. It takes none away."""
        return self._declare("listener", None, timeout, role, pattern=re.compile(pattern))

    def before_turn(self, *, timeout: float = 10) -> Callable[[_Before], _Before]:
        """What it returns is told to the agent, and a `Refusal` ends the turn unrun."""
        return self._declare("before_turn", "before_turn", timeout)

    def after_turn(self, *, timeout: float = 60) -> Callable[[_After], _After]:
        """Hears of every turn's end. What it returns is posted after the turn's card."""
        return self._declare("after_turn", "after_turn", timeout)

    def policy(self, *, timeout: float = 5) -> Callable[[_Policy], _Policy]:
        """Judges what agents ask to do. None leaves it to the mode and the rules."""
        return self._declare("policy", "policy", timeout)

    def tool(
        self, name: str | None = None, *, role: Role = Role.MEMBER, timeout: float = 45
    ) -> Callable[[_Tool], _Tool]:
        """For agents, who are told the docstring and the parameters after the `Turn`."""

        def describe(function: Callable[..., Any]) -> dict[str, Any]:
            return {"tool": Signature(name or function.__name__, function).spec}

        return self._declare("tool", name, timeout, role, describe)

    def job(self, when: str, *, timeout: float = 600) -> Callable[[_Job], _Job]:
        """`when` is written as for a schedule in bot.yaml: `weekdays at 9:00`, or a cron line."""
        from bot.base.time_phrases import (
            Unreadable,
            read_alone,  # Most plugins have no job.
        )

        try:
            read_alone(when, now=time.time(), zone="UTC", is_lasting=True)
        except Unreadable as fault:
            from bot.base.translations import Translator

            why = Translator("en").plain(f"refusal.{fault.reason}", text=fault.text)
            raise ValueError(why) from None
        return self._declare("job", None, timeout, describe=lambda _: {"when": when})

    def _declare(
        self,
        kind: wire.Kind,
        name: str | None,
        timeout: float,
        role: Role = Role.STRANGER,
        describe: Callable[[Callable[..., Any]], dict[str, Any]] = lambda _: {},
        *,
        pattern: re.Pattern[str] | None = None,
    ) -> Callable[[_F], _F]:
        if callable(name):
            raise TypeError(f"write @plugin.{kind}(), with the brackets")

        def register(function: _F) -> _F:
            check_signature(kind, function)
            handler = wire.Handler(kind, name or function.__name__, timeout, role)
            handler = replace(handler, **describe(function))
            self._declarations.add(Declared(handler, function, pattern))
            return function

        return register
