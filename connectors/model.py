"""What people do on a platform, in words that every platform shares."""

from dataclasses import dataclass, field

from connectors.text import valid_text


@dataclass(frozen=True, slots=True)
class _FromOutside:
    """Makes its text valid, so that neither a connector nor a reader has to."""

    def __post_init__(self) -> None:
        for name in self.__dataclass_fields__:
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(self, name, valid_text(text))


@dataclass(frozen=True, slots=True, kw_only=True)
class Address:
    """Somewhere to post: a chat, a thread in a chat, or a person's direct messages."""

    chat: str
    thread: str | None = None
    """The id of the thread's first message. Posting here starts the thread if it is new."""
    to_person: bool = False
    """`chat` holds a person's id, since we may never have talked to them before."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Person(_FromOutside):
    id: str
    name: str = ""
    is_bot: bool = False
    is_external: bool = False
    """From outside the organisation that installed the bot."""

    @property
    def handle(self) -> str:
        """How a mention of this person is written in a message's text."""
        return f"@{self.name or self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Attachment(_FromOutside):
    name: str
    """As the sender named it, so never a safe path."""
    ref: str
    """Whatever the connector needs to download it. It is stored, so it holds no credential."""
    size: int | None = None
    is_quoted: bool = field(default=False, compare=False)
    """It belongs to what the message quotes or forwards, so the sender did not choose it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Quoted(_FromOutside):
    """Someone else's words that came with a message: a quote, a forward, or another app's card."""

    author: str
    """A name if one is known, else an id."""
    text: str
    sender: Person | None = field(default=None, compare=False)
    message: str = field(default="", compare=False)
    """The author and the message's id, if known. By these two, a guest's words are marked."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Message(_FromOutside):
    id: str
    """Unique within the chat, and the same on every delivery."""
    chat: str
    thread: str | None = None
    """The id of the first message of the thread that this one is in."""
    sender: Person
    text: str
    """Markdown, without mentions of our bot. Other mentions are written as `Person.handle`."""
    is_direct: bool = False
    mentions_bot: bool = False
    mentions: tuple[Person, ...] = ()
    """The others who are mentioned, in order."""
    attachments: tuple[Attachment, ...] = ()
    is_visible: bool = True
    """False for a native slash command or a shortcut, which leave no message in the chat."""
    quoted: tuple[Quoted, ...] = ()
    unfetched: str = ""
    """Set if it quotes or forwards what must be fetched; it means something to `Details.fetch`."""
    only_links: bool = False
    """What is `unfetched` is only what the text links to, so the message is whole without it."""
    unreadable: str = ""
    """The platform's name for its kind, if it is of a kind that we cannot read."""
    sent_at: float = field(default=0, compare=False)
    """Unix time by the platform's clock, or 0 for a message that cannot come late."""

    @property
    def key(self) -> str:
        return f"message:{self.chat}:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Click(_FromOutside):
    id: str
    """The same on every delivery of one click, and different for a second click."""
    chat: str
    message: str
    """The id of the message that holds the button."""
    sender: Person
    action: str
    """The button's `action`, unchanged."""

    @property
    def key(self) -> str:
        return f"click:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Joined(_FromOutside):
    """Our bot was added to a group."""

    id: str
    chat: str
    inviter: Person | None = None

    @property
    def key(self) -> str:
        return f"joined:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Edited(_FromOutside):
    """A person changed the text of their message."""

    id: str
    """The same on every delivery of one edit."""
    message: Message
    """As it is now."""

    @property
    def key(self) -> str:
        return f"edited:{self.message.chat}:{self.id}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Deleted(_FromOutside):
    """A message was deleted or recalled."""

    chat: str
    message: str

    @property
    def key(self) -> str:
        return f"deleted:{self.chat}:{self.message}"

    @property
    def message_key(self) -> str:
        return f"message:{self.chat}:{self.message}"


@dataclass(frozen=True, slots=True, kw_only=True)
class HomeOpened(_FromOutside):
    """A person looks at the page that the platform keeps for them and our bot."""

    id: str
    chat: str
    """Their direct chat with the bot."""
    sender: Person

    @property
    def key(self) -> str:
        return f"home:{self.id}"


Event = Message | Click | Joined | Edited | Deleted | HomeOpened
