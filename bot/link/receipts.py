"""What ties a line of code to the turn that wrote it: a commit's trailers, and digests of lines."""

import re
from collections.abc import Iterable
from typing import Literal, Self

from bot.link.publishing import GitLogin
from bot.link.record import Record
from bot.link.values import WorkspaceSpec

TURN_TRAILER, AGENT_TRAILER = "Crewline-Turn", "Crewline-Agent"
MAX_TURNS = 200
"""The most turns that are read from one commit's message."""

# A squash indents the messages that it gathers, or makes a list of them.
_TRAILER = re.compile(
    rf"^[ \t>*-]*({TURN_TRAILER}|{AGENT_TRAILER}):(.*)\n?", re.MULTILINE | re.IGNORECASE
)
_TURN_ID = re.compile(r"[0-9a-z]{1,64}")


def trailers_for(turn: str, agent: str) -> list[str]:
    return [f"{TURN_TRAILER}: {turn}", f"{AGENT_TRAILER}: {' '.join(agent.split())}"]


def without_trailers(message: str) -> str:
    """A commit's message without the trailers that name turns and agents."""
    return _TRAILER.sub("", message).rstrip()


def turns_named_in(message: str) -> tuple[str, ...]:
    found: Iterable[tuple[str, str]] = _TRAILER.findall(message)
    ids = (value.strip() for key, value in found if key.lower() == TURN_TRAILER.lower())
    return tuple(dict.fromkeys(filter(_TURN_ID.fullmatch, ids)))[:MAX_TURNS]


class CommitAuthor(Record, frozen=True, tag="CommitAuthor"):
    name: str
    email: str

    @classmethod
    def of(cls, name: str, email: str) -> Self:
        """Git takes no line break or angle bracket here, and no name of punctuation alone."""
        name, email = (" ".join(re.sub(r"[<>\0]", " ", it).split()) for it in (name, email))
        return cls(name if name.strip(" .,:;\"'\\") else email, email)


class TraceLine(Record, frozen=True, tag="TraceLine"):
    """Find the commit that last changed a line. Gives `Traced`, or `Untraced`."""

    session: str
    workspace: WorkspaceSpec
    file: str
    line: int
    has_session: bool
    """Look in the session's checkout first, and only then at the freshly fetched base."""
    login: GitLogin | None = None


class Squash(Record, frozen=True, tag="Squash"):
    """A line of the commit that a pull request was merged as."""

    commit: str
    file: str
    line: int
    head: str
    ref: str
    """Where the remote serves `head`, in case the repository no longer has it."""


class TraceSquash(Record, frozen=True, tag="TraceSquash"):
    """Find a line in the history of a pull request's head. Gives `Traced`, or None."""

    session: str
    workspace: WorkspaceSpec
    squash: Squash
    login: GitLogin | None = None


class Commit(Record, frozen=True, tag="Commit"):
    id: str
    author: str
    subject: str
    authored_at: int
    committed_at: int
    turns: tuple[str, ...]
    """Those that its message names. Anyone can write that."""


class Traced(Record, frozen=True, kw_only=True, tag="Traced"):
    file: str
    line: int
    """These two are as the commit has them."""
    commit: Commit | None
    """None if the line is not committed."""
    digest: int
    digest_in_context: int
    """The line's two entries in `Written.digests`."""
    is_distinctive: bool
    """The line is too long to be the same as another by chance."""
    neighbours: tuple[int, ...] = ()
    """The digests in context of the lines that were added to the file together with this one."""
    base: str = ""
    """The branch that was looked at, if it was no checkout."""
    is_stale: bool = False
    """The base could not be fetched."""


class Untraced(Record, frozen=True, tag="Untraced"):
    reason: Literal["no_file", "no_line", "not_text", "ambiguous"]
    detail: str = ""
    """How many lines the file has, or the files that the name could mean."""
    is_stale: bool = False
