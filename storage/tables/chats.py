"""Tables for what belongs to a chat."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class ChatSettings(Row, table=True):
    """What people chose for a chat. A thread's row overrides only what a session starts with."""

    __tablename__ = "chats"

    bot: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    thread: str = Field(default="", primary_key=True)
    agent: str | None = None
    team: bytes | None = None
    """If there is a team, `agent` is its default member."""
    model: str | None = None
    workspace: str | None = None
    checkout: bytes | None = None
    host: str | None = None
    language: str | None = None
    mode: str | None = None
    mention: str | None = None
    when_busy: str | None = None
    instructions: str = ""
    open_workspace: str | None = None
    """Set while everyone here may talk as a guest, about this workspace."""
    bot_run: int = 0
    """Messages from other bots since a person last spoke to us."""
    bot_run_at: float = 0


class Preference(Row, table=True):
    """A model or an effort that an agent's new sessions in a chat start with."""

    __tablename__ = "preferences"

    bot: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    thread: str = Field(default="", primary_key=True)
    person: str = Field(default="", primary_key=True)
    """If set, it is for this person's next session alone, which uses it up."""
    agent: str = Field(primary_key=True)
    setting: str = Field(primary_key=True)
    value: str | None
    """None stands for the agent's default."""


class OpenChoice(Row, table=True):
    """A choice of model or effort whose card waits for a press. It is deleted when it is used."""

    __tablename__ = "open_choices"

    id: str = Field(default_factory=new_id, primary_key=True)
    bot: str
    agent: str
    body: bytes


class SessionGroup(Row, table=True):
    """A session group: a group chat that we made for one person's session."""

    __tablename__ = "rooms"

    bot: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    key: str
    """The key that it was created with, which the connector needs to rename it."""
    name: str
    person: str
    born_in: str
    title: Literal["wanted", "asked", "settled"] = Field(default="wanted", sa_type=String)
    title_attempts: int = 0
    is_archived: bool = False
    active_at: float


class Picker(Row, table=True):
    """A card of workspaces to choose from. It is deleted when it is used."""

    __tablename__ = "pickers"

    id: str = Field(default_factory=new_id, primary_key=True)
    session_id: str | None
    """The session that was open when it was shown. With any other, it is stale."""
    home_thread: str | None
    choice_thread: str | None
    choices: bytes


class FailedChange(Row, table=True):
    """A person's last command of one name that was to change a setting, and did not."""

    __tablename__ = "failed_changes"

    bot: str = Field(primary_key=True)
    chat: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    thread: str = Field(primary_key=True)
    """Empty if it was said outside any thread."""
    command: str = Field(primary_key=True)
    is_for_chat: bool
    """It was meant for every session of the chat."""
    notice: str
    """The outbox key of the reply that says so."""
    told_at: float | None = None
