"""A ticket lets a terminal have a sandboxed session, until the chat takes that back."""

import asyncio
import contextlib
import fcntl
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.host.credentials.custodian import Custodian
from bot.host.network import egress
from bot.host.sessions.launching import traits_of
from bot.host.system.process_reaper import reap
from bot.link import messages as link
from bot.link.environment import pick
from bot.link.paths import HostPaths


class Unavailable(Exception):
    """The terminal cannot have the session. The message is for its user."""


class Ticket(Struct, frozen=True):
    call: link.HandOver
    """Of its agent's variables, it has only the `placing_variables`."""
    network: link.NetworkRules


def path_of(paths: HostPaths, session: str) -> Path:
    """A session's ticket. The records of the terminal's processes are named after it."""
    return paths.root / "terminals" / session


def logins_of(paths: HostPaths, session: str) -> Path:
    """The terminal's own record of the logins that it has handed in, which no new host closes."""
    return path_of(paths, f"{session}-logins")


def placing_variables(agent: link.AgentSpec) -> list[str]:
    """The names of the variables that say where an agent keeps its conversations."""
    return ["HOME", *filter(None, (folder.variable for folder in traits_of(agent).folders))]


def issue(paths: HostPaths, call: link.HandOver) -> str:
    """Write a ticket, and return the command that uses it."""
    assert call.agent
    agent = replace(call.agent, env=pick(call.agent.env, placing_variables(call.agent)))
    ticket = path_of(paths, call.session)
    ticket.parent.mkdir(mode=0o700, exist_ok=True)
    ticket.touch(mode=0o600)
    ticket.write_bytes(encode(Ticket(replace(call, agent=agent), egress.CURRENT.rules)))
    script = Path(sys.executable).with_name("crewline")
    program = (str(script),) if script.exists() else (sys.executable, "-P", "-m", "bot")
    return shlex.join((*program, "terminal", *call.options, call.session))


async def revoke(paths: HostPaths, session: str) -> None:
    """Take a session back, and end its agent in the terminal, as they would share one home."""
    ticket = path_of(paths, session)
    ticket.unlink(missing_ok=True)
    await asyncio.gather(*map(reap, ticket.parent.glob(f"{session}.*")))
    if (logins := logins_of(paths, session)).exists():
        await Custodian(logins, listen=lambda: "").recover()
        with contextlib.suppress(OSError):
            logins.rmdir()


@contextlib.contextmanager
def holding(paths: HostPaths, session: str) -> Iterator[Ticket]:
    """Use a session's ticket, in one terminal at a time. Raises `Unavailable`."""
    if not (session.isalnum() and (ticket := path_of(paths, session)).is_file()):
        raise Unavailable("The chat has this session, if there is one. Send /terminal there.")
    with ticket.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Unavailable("This session is open in another terminal.") from None
        yield decode(file.read(), Ticket)


def is_revoked(paths: HostPaths, session: str) -> bool:
    return not path_of(paths, session).exists()
