"""The contract between a chat platform and the bot."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel

from connectors.card import Card
from connectors.http import Server
from connectors.model import Address, Attachment, Event, Message
from connectors.network import Network

if TYPE_CHECKING:
    from connectors.guide import Guide

SettingsT = TypeVar("SettingsT", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Rate:
    """No more than `count` of these calls within any `seconds`."""

    call: Literal["post", "edit", "upload", "write", "delete", "read", "react", "unreact", "status"]
    """`write` counts posts, edits and uploads together."""
    scope: Literal["bot", "chat", "message"]
    count: int
    seconds: float
    pool: Callable[[str], str | None] = str
    """For a chat's or a message's id: a name shared by all that count as one, or None if exempt."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Limits:
    text_size: int
    """What a card's text and its quote's body may `measure` together, however full the rest is."""
    measure: Callable[[str], int]
    """No less than the platform counts for this text, escaped. The parts add up to the whole."""
    tables: int | None = None
    """Markdown tables in one card."""
    edit_interval: float
    """Seconds between live edits of one card."""
    rates: tuple[Rate, ...] = ()
    has_threads: bool = True
    command_prefix: Literal["/", "!"] = "/"
    """What the bot writes before a command's name. It understands both on every platform."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Sent:
    """A message of ours. It is stored, and comes back to `edit` after any number of restarts."""

    id: str
    chat: str
    extra: str = ""
    """For the connector's own use."""


class Store(Protocol):
    """JSON documents that belong to one bot. Each call is a durable transaction of its own."""

    async def put(self, collection: str, key: str, value: Any) -> None:
        """Add a document, or replace one in its place."""

    async def get(self, collection: str, key: str) -> Any | None: ...

    async def delete(self, collection: str, key: str) -> None: ...

    async def page(self, collection: str, *, limit: int, before: str | None = None) -> list[Any]:
        """List documents, newest first. With `before`, list those added before that key."""


class Listener(Protocol):
    """The bot's end of one connection."""

    async def accept(self, event: Event) -> None:
        """Commit an event, or see that it is committed. Acknowledge it only if this returns."""

    def connected(self, *, name: str = "", link: str = "") -> None:
        """Report that events are flowing. `link` is printed for the operator to open."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Context:
    bot: str
    network: Network
    store: Store
    server: Server | None = None
    """The bot's HTTP server, unless bot.yaml turns it off."""
    scopes: dict[str, str | None] = field(default_factory=dict)
    """For the connector to fill: by kind of call, the text of its `MissingScope`, or else None."""
    keeps_rates: bool = False
    """Whether the connector should pace the requests that its `Limits` cannot count."""


class Connector(Protocol):
    """One identity on one platform. Every failure is a `ConnectorError`."""

    @property
    def limits(self) -> Limits: ...

    async def listen(self, listener: Listener) -> None:
        """Connect, and hand over events in the order they came until the connection ends.

        The caller reconnects, whether this returns or raises `TryAgain`, and gives up on
        `Refused`. When cancelled, it lets acknowledgements in flight finish.
        """

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        """Send a new message, marked with `key`: up to 50 letters, digits and hyphens."""

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        """Look for what an uncertain `post` sent, no earlier than the Unix time `since`.

        None means that posting again is the right thing to do.
        """

    async def edit(self, sent: Sent, card: Card) -> None:
        """Replace a message's whole content. Calls for one message never overlap."""

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent | None:
        """Post a file. A connector that has `Deletion` returns what that needs to delete it."""

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        """A file that someone sent, in pieces. The caller holds the deadline and the size limit."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class Group:
    chat: str
    link: str
    """A URL that opens the group. A topic may have none."""
    is_topic: bool = False
    """It is a part of another chat, so people do not call it a group."""


@runtime_checkable
class Groups(Protocol):
    """A connector that can give a session a private group of its own."""

    async def create_group(self, *, name: str, person: str, key: str) -> Group:
        """Make a group of the person and the bot. Repeated with one `key`, it makes one group."""

    async def rename_group(self, chat: str, *, name: str, key: str) -> None: ...

    async def archive_group(self, chat: str, *, name: str) -> None:
        """Put the group out of the way, keeping its history."""


@runtime_checkable
class Identity(Protocol):
    """A connector that can say which bot its credentials stand for."""

    async def platform_identity(self) -> str:
        """The bot's id on the platform, the same under new credentials. Fails as `listen` does."""


@runtime_checkable
class Directory(Protocol):
    """A connector that can say who is behind an e-mail address, in a chat or in a user group."""

    async def people(self, kind: Literal["email", "chat", "group"], value: str) -> frozenset[str]:
        """Return these people's ids, or none if the platform knows nobody by that address."""


@runtime_checkable
class Details(Protocol):
    """A connector whose events leave out things that take a call to find."""

    async def name_of(self, person: str) -> str:
        """Return a person's name, or an empty string if the platform will not say."""

    async def fetch(self, message: Message) -> Message:
        """The message, with what was `unfetched` added to its `quoted` and `attachments`."""


@runtime_checkable
class Links(Protocol):
    """A connector that can point a person to another chat."""

    async def can_see(self, person: str, chat: str) -> bool:
        """Whether the person is in the chat now."""

    async def link_to(self, where: Address) -> str:
        """A URL that opens the thread, or else its chat. It is empty if there is none."""


@runtime_checkable
class Zones(Protocol):
    """A connector that can say what time it is for a person."""

    async def zone_of(self, person: str) -> str:
        """Return a person's zone in the tz database, or an empty string if it is not known."""


@runtime_checkable
class History(Protocol):
    """A connector that can read what was said."""

    async def history(self, where: Address, *, limit: int) -> list[Message]:
        """The last messages of a chat or a thread, oldest first. Ours are there as their text."""


@runtime_checkable
class Copies(Protocol):
    """A connector whose every `post` makes a message, and that can find all those of one key."""

    async def copies(self, to: Address, *, key: str, since: float) -> list[Sent]:
        """As `Connector.find`, but all of them. There are several if a post was repeated."""


@runtime_checkable
class StatusLine(Protocol):
    """A connector that can show a passing line in a thread, at a higher rate than edits."""

    async def set_status(self, thread: Address, text: str) -> None:
        """Show plain text, or clear the line if it is empty. The line must lapse by itself."""


@runtime_checkable
class ExpiringStore(Protocol):
    """A connector whose `Store` would grow for ever."""

    @property
    def expiring_collections(self) -> Mapping[str, Literal["history", "uploads"]]:
        """By the start of a collection's name: the retention after which its documents go."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Platform(Generic[SettingsT]):
    """What a `crewline.connectors` entry point names. Importing it loads no SDK and no guide."""

    settings: type[SettingsT]
    """The platform's own keys in a bot's section of bot.yaml. Credentials are `SecretStr`."""
    connect: Callable[[SettingsT, Context], Connector]
    """Called on the running loop. It makes no request."""
    guide: Callable[[], "Guide"] | None = None
    """Loads what `crewline setup` and `crewline doctor` need."""
    sole_user: str | None = None
    """The id of the only person who can reach this platform, who is therefore an owner."""
