"""Declaring a command or a button, with the role that may use it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeVar

from bot.base.parameters import Parameter, parameters_of
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core.transaction import Transaction
from bot.router.call import Call
from connectors.card import Card, Note

Reply = Card | Note | str | None
"""Posted where the command was typed. A string is Markdown."""

Handler = TypeVar("Handler", bound=Callable[..., Reply])


class Needs(Enum):
    NOTHING = auto()
    SESSION = auto()
    """Refused where no session is open."""
    MAY_START = auto()
    """May queue a turn, which opens a session if there is none."""


class Reach(Enum):
    """Whom a command is for in a team."""

    PLACE = auto()
    """It runs once, and gets its arguments as they were typed."""
    REQUEST = auto()
    """It runs once, and what it asks goes to the members that are named."""
    MEMBER = auto()
    """It runs for each member that is named, or else for the default one."""
    TEAM = auto()
    """It runs for each member that is named, or else for every one."""


class Changes(Enum):
    """What a command does to the setting in which its sender's next messages run."""

    NOTHING = auto()
    CHOICE = auto()
    """Given an argument, something that a thread or else the chat has chosen."""
    CHAT = auto()
    """Given an argument, something for all of the chat's sessions."""
    SESSION = auto()
    """Which session, or which run of its agent, answers."""
    STOPS = auto()
    """It ends what is running, and so also takes back the requests before it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    name: str
    role: Role
    needs: Needs
    reach: Reach
    handler: Callable[..., Reply]
    parameters: tuple[Parameter, ...]
    about: str | None = None
    """A plugin's help, which is in its one language."""
    changes: Changes = Changes.NOTHING
    acts: bool = True
    """Whether it sets work going, and so must not run after a change that failed."""

    @property
    def usage(self) -> str:
        return " ".join((f"/{self.name}", *(each.usage for each in self.parameters)))

    def help(self, i18n: Translator) -> str:
        """The docstring is the English; other catalogues translate it."""
        if self.about is not None:
            return self.about
        return i18n.catalogue.get(f"help.{self.name}") or inspect.getdoc(self.handler) or ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    role: Role
    handler: Callable[[Call, str], Reply]
    changes: str | None = None
    """The command whose change it makes."""


COMMANDS: dict[str, Command] = {}
ACTIONS: dict[str, Action] = {}


def commands_of(tx: Transaction) -> dict[str, Command]:
    """A plugin's wins over our own, so that a new command of ours breaks no plugin."""
    return COMMANDS | tx.gateway.plugins.commands


def actions_of(tx: Transaction) -> dict[str, Action]:
    return ACTIONS | tx.gateway.plugins.actions


def movable() -> list[str]:
    """Our commands that `command_roles` may give to another role."""
    return [name for name, each in COMMANDS.items() if each.role > Role.STRANGER]


def role_for(call: Call, name: str, declared: Role) -> Role:
    """A button that has a command's name moves with that command."""
    moved = call.bot.command_roles.get(name) or call.tx.config.command_roles.get(name)
    return Role[moved.upper()] if moved else declared


def command(
    name: str,
    *,
    role: Role,
    needs: Needs = Needs.NOTHING,
    reach: Reach = Reach.PLACE,
    changes: Changes = Changes.NOTHING,
    acts: bool = False,
) -> Callable[[Handler], Handler]:
    """The handler runs inside the message's transaction, and raises `Refusal` to undo it all.

    Its parameters after the `Call` are the command's arguments, and its docstring is the help.
    """

    def register(handler: Handler) -> Handler:
        COMMANDS[name] = Command(
            name=name,
            role=role,
            needs=needs,
            reach=reach,
            handler=handler,
            parameters=parameters_of(handler),
            changes=changes,
            acts=acts or needs is Needs.MAY_START,
        )
        return handler

    return register


def button(name: str, *, role: Role, changes: str | None = None) -> Callable[[Handler], Handler]:
    """Handle the buttons whose action is `name:ID`. The handler gets the id of what it acts on."""

    def register(handler: Handler) -> Handler:
        ACTIONS[name] = Action(role=role, handler=handler, changes=changes)
        return handler

    return register
