"""Who asked for a turn, and by which way it came. These values are stored, and users see them."""

from enum import StrEnum
from typing import NamedTuple, Self


class Origin(StrEnum):
    MESSAGE = "message"
    BOT = "bot"
    """Another bot's message."""
    COMMAND = "command"
    """One of the agent's own commands, passed through."""
    AGENT = "agent"
    """The agent woke up by itself."""
    WAKING = "waking"
    """A job or a timer that the agent was waiting for has ended."""
    CONTINUE = "continue"
    PLAN = "plan"
    """Someone went ahead with a plan."""
    FALLBACK = "fallback"
    SCHEDULE = "schedule"
    API = "api"
    WEBHOOK = "webhook"
    WATCH = "watch"
    HAND_OFF = "hand_off"
    DISPATCH = "dispatch"
    SUBTASK_RESULT = "subtask_result"
    REVIEW = "review"
    RACE = "race"
    MERGE = "merge"
    GOAL = "goal"
    WORKFLOW = "workflow"
    DRAFT = "draft"
    """Someone asked for the draft of a workflow."""
    FORGE = "forge"
    """Something that happened on a pull request."""


class AskerKind(StrEnum):
    PERSON = "person"
    """Someone on the bot's own platform. No other kind can be mentioned."""
    TOKEN = "token"
    CLI = "cli"
    WEBHOOK = "webhook"
    WATCH = "watch"
    SCHEDULE = "schedule"
    PLUGIN = "plugin"
    OTHER_BOTS_OWNER = "owner"
    CONSOLE = "web"


class Asker(NamedTuple):
    id: str
    kind: AskerKind = AskerKind.PERSON

    @classmethod
    def named(cls, kind: AskerKind, name: str) -> Self:
        """An asker that is no person of the platform."""
        return cls(f"{kind}:{name}", kind)

    @classmethod
    def of_id(cls, stored: str) -> Self:
        """For a column that holds only an id, such as who stopped a turn."""
        prefix, colon, _ = stored.partition(":")
        return (
            cls(stored, AskerKind(prefix)) if colon and prefix in list(AskerKind) else cls(stored)
        )
