"""Declaring a command or a button, with the role that may use it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from bot.base.parameters import Parameter, parameters_of
from bot.base.roles import Role
from bot.base.translations import Translator, spell
from connectors.card import Card, Note

Reply = Card | Note | str | None
"""What a handler returns, to be posted where the command was typed. A string is Markdown."""


class Category(Enum):
    """The heading under which /help lists a command. The headings come in this order."""

    SESSION = auto()
    CHANGES = auto()
    AGENT = auto()
    AUTOMATION = auto()
    CHAT = auto()
    PEOPLE = auto()
    OPERATION = auto()
    PLUGINS = auto()


class Needs(Enum):
    NOTHING = auto()
    SESSION = auto()
    """Refused where no session is open."""
    MAY_START = auto()
    """May queue a turn, which opens a session if there is none."""


class Reach(Enum):
    """Which members of a team a command runs for."""

    PLACE = auto()
    """It runs once, and gets its arguments as they were typed."""
    REQUEST = auto()
    """It runs once, and what it asks goes to the members that are named."""
    MEMBER = auto()
    """It runs for each member that is named, or else for the default one."""
    TEAM = auto()
    """It runs for each member that is named, or else for every one."""


class Changes(Enum):
    """What a command changes about how its sender's next messages run."""

    NOTHING = auto()
    CHOICE = auto()
    """Given an argument, it changes a choice of the thread, or else of the chat."""
    CHAT = auto()
    """Given an argument, it changes something for all of the chat's sessions."""
    SESSION = auto()
    """It changes which session, or which run of its agent, answers."""
    STOPS = auto()
    """It ends what is running, and so also takes back the requests before it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Command:
    name: str
    role: Role
    needs: Needs
    reach: Reach
    category: Category = Category.PLUGINS
    handler: Callable[..., Reply]
    parameters: tuple[Parameter, ...]
    about: str | None = None
    """A plugin's help, which is in its one language."""
    changes: Changes = Changes.NOTHING
    acts: bool = True
    """Whether it starts work, and so must not run after a change that failed."""
    is_private: bool = False
    """Whether only the caller sees its reply, where the platform can do that."""
    logs_arguments: bool = True
    """Whether the audit log, which owners read, records what is typed after its name."""

    @property
    def usage(self) -> str:
        return " ".join((f"/{self.name}", *(parameter.usage for parameter in self.parameters)))

    def help(self, i18n: Translator) -> str:
        """The command's help: its docstring in English, or a catalogue's translation."""
        if self.about is not None:
            return self.about
        text = i18n.catalogue.get(f"help.{self.name}") or inspect.getdoc(self.handler) or ""
        return spell(text, i18n.prefix)


@dataclass(frozen=True, slots=True, kw_only=True)
class ButtonHandler:
    name: str
    role: Role
    handler: Callable[[Any, str], Reply]
    changes: str | None = None
    """The command whose change it makes."""


def command(
    name: str,
    category: Category = Category.PLUGINS,
    *,
    role: Role,
    needs: Needs = Needs.NOTHING,
    reach: Reach = Reach.PLACE,
    changes: Changes = Changes.NOTHING,
    acts: bool = False,
    is_private: bool = False,
    logs_arguments: bool = True,
) -> Callable[[Callable[..., Reply]], Command]:
    """Turn a handler into a command, for a feature to list.

    The handler runs inside the message's transaction, and raises `Refusal` to undo it all.
    Its parameters after the `Call` are the command's arguments, and its docstring is the help.
    Each catalogue has its `example.NAME`, and may give it other names as `alias.NAME`.
    """

    def declare(handler: Callable[..., Reply]) -> Command:
        return Command(
            name=name,
            role=role,
            category=category,
            needs=needs,
            reach=reach,
            handler=handler,
            parameters=parameters_of(handler),
            changes=changes,
            acts=acts or needs is Needs.MAY_START,
            is_private=is_private,
            logs_arguments=logs_arguments,
        )

    return declare


def button(
    name: str, *, role: Role, changes: str | None = None
) -> Callable[[Callable[[Any, str], Reply]], ButtonHandler]:
    """Handle the buttons whose action is `name:ID`. The handler gets a `Call` and the id."""
    return lambda handler: ButtonHandler(name=name, role=role, handler=handler, changes=changes)
