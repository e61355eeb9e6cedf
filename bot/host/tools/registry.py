"""The tools that need the host, and the way to those that the gateway offers a turn."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, ValidationError

from bot.base.codec import decode, encode
from bot.host.permissions import planning
from bot.host.permissions.decisions import Decision, Request
from bot.host.reading import gate as reading
from bot.host.reading.commands import Output
from bot.host.tools.search import search
from bot.host.turns.turn import Turn
from bot.host.workspaces import attachments
from bot.host.workspaces.attachments import Content
from bot.link import rules
from bot.link.messages import ToolSpec
from bot.link.tools import Signature

TOOL_SERVER = "crewline"
MAX_FILE = 20 * 2**20


class ToolError(Exception):
    """A call of a tool has failed. The text is for the model, which may try again."""


def offered(turn: Turn) -> list[ToolSpec]:
    is_limited = turn.start.is_guest or rules.patterns(turn.start.rules.deny, "read")
    may_run = not rules.denial(turn.start.rules.deny, "tool", rules.SHELL_TOOLS)
    is_reading = turn.start.permissions == "read"
    is_wanted = {"search_files": is_limited, "read_command": is_reading and may_run}
    names = (name for name in _OWN if is_wanted.get(name, True))
    return [*(_SIGNATURES[name].spec for name in names), *turn.start.tools]


async def run(turn: Turn, name: str, given: Any) -> Content:
    if name not in (names := [tool.name for tool in offered(turn)]):
        raise ToolError(f"There is no such tool. There are: {', '.join(names)}")
    if not isinstance(given, dict):
        raise ToolError("Wrong arguments: expected an object")
    turn.has_used_tools = True
    if name not in _OWN:
        spec = next(tool for tool in turn.start.tools if tool.name == name)
        if turn.is_planning and not spec.is_harmless:
            raise ToolError(planning.CHANGES_NOTHING)
        if spec.starts_job:
            return Content(_text_of(await turn.start_job(turn, name, decode(encode(given), dict))))
        text = await _at_gateway(turn, name, given, call=(call := secrets.token_hex(8)))
        attached = await attachments.take(turn, call)
        return Content(text + attached.text, attached.images)
    try:
        arguments = _SIGNATURES[name].bind(decode(encode(given), dict))  # Makes its text valid.
    except ValidationError as error:
        raise ToolError(f"Wrong arguments: {error}") from None
    return Content(await _OWN[name](turn, **arguments))


async def read_for_chat(turn: Turn, path: str) -> bytes:
    """Read a file to be posted, which the turn must be allowed to read. Raises `OSError`."""
    if objection := await asyncio.to_thread((await turn.read_scope()).objection, path):
        raise PermissionError(objection)
    return await asyncio.to_thread(turn.site.read, path, limit=MAX_FILE)


async def send_file(turn: Turn, path: str) -> str:
    """Post a file of the workspace, up to 20 MB, in the chat where you were asked."""
    try:
        data = await read_for_chat(turn, path)
    except (OSError, ValueError) as error:
        raise ToolError(str(error)) from None
    if not data:
        raise ToolError(f"{path} is empty")
    return await _at_gateway(turn, "send_file", {"name": Path(path).name}, data)


async def ask_user(
    turn: Turn,
    question: Annotated[str, Meta(min_length=1, max_length=2000)],
    options: Annotated[tuple[str, ...], Meta(max_length=15)] = (),
    multiple: bool = False,
) -> str:
    """Ask the people in the chat, and wait. They choose among the options, or type an answer."""
    if not (answers := await turn.question(question, options, is_multiple=multiple)):
        raise ToolError("Nobody answered.")
    return "\n".join(answers)


async def search_files(turn: Turn, pattern: str, path: str = ".") -> str:
    """Find lines by an extended regular expression, in the files that this turn may read.

    Use it when your own search tool is missing or is refused.
    """
    try:
        return await search(turn, pattern, path)
    except ValueError as error:
        raise ToolError(str(error)) from None


async def read_command(turn: Turn, command: str) -> str:
    """Run git log, git show, git diff or git blame, or another shell command that only reads.

    Use it when you have no shell tool.
    """
    request = Request(
        kind="run", subjects=(command,), title="read_command", body=command, tool="read_command"
    )
    answer = await reading.answer(turn, request)
    if not isinstance(answer, Output):
        raise ToolError(answer.reason if answer else "This turn has a shell of its own.")
    return answer.text


async def _at_gateway(
    turn: Turn, name: str, arguments: dict[str, Any], data: bytes = b"", *, call: str = ""
) -> str:
    return _text_of(await turn.call_gateway(name, arguments, data, call=call))


def _text_of(answer: Decision) -> str:
    if not answer.allow:
        raise ToolError(answer.reason)
    return answer.reason


_OWN: dict[str, Callable[..., Awaitable[str]]] = {
    "send_file": send_file,
    "ask_user": ask_user,
    "search_files": search_files,
    "read_command": read_command,
}
_SIGNATURES = {name: Signature(name, handler) for name, handler in _OWN.items()}
