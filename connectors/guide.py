"""What a platform gives `crewline setup` and `crewline doctor`, and what they give it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeVar

from connectors.network import Network

T = TypeVar("T")

EventKind = Literal["click", "direct_message", "group_message"]


class SetupError(Exception):
    """Setup cannot go on. The text says what is wrong and what to do, and holds no secret."""


class Dialog(Protocol):
    """The terminal of whoever runs setup. In a script, each question takes its default."""

    @property
    def is_interactive(self) -> bool: ...

    def say(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def show_qr_code(self, url: str) -> None: ...

    def confirm(self, question: str, *, default: bool) -> bool: ...

    def ask(
        self,
        question: str,
        read: Callable[[str], T],
        *,
        given: str | None = None,
        default: str = "",
    ) -> T:
        """Return what `read` makes of `given`, or else of the answer."""

    def choose(self, question: str, options: Mapping[str, str], *, default: str) -> str:
        """Return one of the keys of `options`, whose values describe them."""

    def credential(self, question: str, *, is_secret: bool = True) -> str:
        """Ask for a credential. It has no default, so check `is_interactive` first."""

    def retry(self, attempt: Callable[[], T]) -> T:
        """Show a person each `SetupError` and try again. In a script, the first one is raised."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Credential:
    variable: str
    """Its usual name in the environment and in .env."""
    help: str
    placeholder: str = "<placeholder>"
    """A made-up value that the settings accept. It stands in while the real one may be wrong."""


@dataclass(frozen=True, slots=True)
class Scope:
    name: str
    reason: str
    needed_for: Literal["all", "email", "chat", "group"] = "all"
    """Some scopes are needed only where members are named by e-mail address, chat or user group."""
    is_optional: bool = False
    """Setup asks for it, but the bot works without it, unless `needed_for` names its members."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    """What a platform says about credentials that it accepts."""

    name: str
    scopes: frozenset[str] | None = None
    """None if the platform does not list them."""

    def lacks(self, needed: Iterable[Scope]) -> list[Scope]:
        return [] if self.scopes is None else [s for s in needed if s.name not in self.scopes]


@dataclass(frozen=True, slots=True)
class Caution:
    """Something that keeps a working bot from doing a part of its job."""

    problem: str
    fix: str
    is_extra: bool = False
    """Nothing is wrong. It says what a further setting would bring."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SetupResult:
    keys: Mapping[str, str] = field(repr=False)
    """The platform's own keys in the bot's section, with the credentials in the clear."""
    account: Account | None
    """None if the keys are to be saved although they do not work yet."""
    owner: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class SetupContext:
    dialog: Dialog
    network: Network
    scopes: Sequence[Scope]
    """The scopes that this bot needs."""
    options: Mapping[str, Sequence[str]]
    """The values that were given for each of the guide's `options`."""
    keys: Mapping[str, str]
    """The keys that are known already, from a flag or from the bot that is being replaced."""
    verify: Callable[[Mapping[str, str]], SetupResult]
    """Tries these keys together with the known ones. Raises `SetupError` if they do not work."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Guide:
    title: str
    position: int = 100
    """Setup lists the platforms in this order, and then by name."""
    credentials: Mapping[str, Credential] = field(default_factory=dict)
    """The keys that are kept in .env. Each is also a flag of setup."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Further flags of setup, with their help. One that is named like a key sets that key."""
    scopes: Sequence[Scope] = ()
    scope_fix: str = ""
    extras: Mapping[str, Caution] = field(default_factory=dict)
    """What each further scope would bring. Setup asks for none, since not every app can have it."""
    event_fixes: Mapping[EventKind, str] = field(default_factory=dict)
    """The settings to check when `crewline doctor --live` gets no event of this kind."""
    person_pattern: str
    person_hint: str
    has_directory: bool = False
    """Whether members can be named by e-mail address or by chat."""
    chat_pattern: str = ""
    """With this and `group_pattern`, setup knows the id of a chat or a user group by its form."""
    group_pattern: str = ""
    obtain: Callable[[SetupContext], SetupResult]
    """Leads a person to keys that work."""
    identify: Callable[[Any, Network], Awaitable[Account]]
    """Tries a bot's settings without disturbing it if it runs. Raises `ConnectorError`."""
    inspect: Callable[[Any, Network, Sequence[str]], AsyncIterator[Caution]] | None = None
    """Looks for lesser problems, given settings that work and the owners' ids."""

    def needs(self, members: Sequence[str]) -> list[Scope]:
        kinds = {"email" if "@" in member else member.partition(":")[0] for member in members}
        return [
            replace(scope, is_optional=False) if scope.needed_for in kinds else scope
            for scope in self.scopes
            if scope.is_optional or scope.needed_for in {"all", *kinds}
        ]


def list_scopes(scopes: Sequence[Scope]) -> str:
    width = max(len(scope.name) for scope in scopes)
    return "\n".join(f"  {scope.name:{width}}  {scope.reason}" for scope in scopes)
