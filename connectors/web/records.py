"""What the web chat stores. The names of the fields are the stored format."""

from dataclasses import dataclass, field, replace
from typing import Literal

from connectors.card import Card
from connectors.reactions import Reaction

ID = "[A-Za-z0-9-]{1,64}"
"""What the page may pick as an id. The bot's ids hold a dot, so the two never collide."""

NOTICES = "notices"
UNSTORED = "card.unstored"
"""The id of a card that only the open pages get."""
TITLE_LENGTH = 80

Activity = Literal["idle", "working", "attention"]


@dataclass(frozen=True, slots=True, kw_only=True)
class File:
    id: str
    name: str
    size: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A message in a conversation: the person's text or the bot's card, and any files."""

    id: str
    chat: str
    author: Literal["person", "bot"]
    text: str = ""
    card: Card | None = None
    files: tuple[File, ...] = ()
    reaction: Reaction | None = None
    is_pending: bool = False
    """It holds its place, but the bot is not known to have accepted it."""
    time: float = 0
    position: int = 0
    version: int = 0
    """Grows with each change. A restart may set it back, since live edits are not stored."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Chat:
    id: str
    title: str = ""
    updated: float = 0
    is_group: bool = False
    is_archived: bool = False
    live: dict[str, Activity] = field(default_factory=dict)
    """What each live card is doing."""
    asking: str | None = None
    """A settled card that waits for a button, until the person writes something else."""

    @property
    def activity(self) -> Activity:
        if self.asking or "attention" in self.live.values():
            return "attention"
        return "working" if self.live else "idle"

    def after(self, entry: Entry, *, now: float) -> "Chat":
        """This conversation once `entry` has been written to it."""
        if entry.is_pending:
            return self
        if entry.author == "person":
            title = self._title_after(entry)
            return replace(self, title=title, updated=now, is_archived=False, asking=None)
        card = entry.card or Card()
        wants_attention = card.status is not None and card.status.tone == "attention"
        live = {key: activity for key, activity in self.live.items() if key != entry.id}
        asking = None if self.asking == entry.id else self.asking
        if card.is_live:
            live[entry.id] = "attention" if wants_attention else "working"
        elif wants_attention and card.buttons:
            asking = entry.id
        return replace(self, updated=now, live=live, asking=asking)

    def _title_after(self, entry: Entry) -> str:
        # A command such as /help says little, so it is the title only until something else does.
        if self.is_group or (self.title and not self.title.startswith("/")):
            return self.title
        words = entry.text.split() or [file.name for file in entry.files]
        return " ".join(words)[:TITLE_LENGTH]
