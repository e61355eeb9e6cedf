"""Reads and writes files on an agent's behalf.

Each is done by a program at the agent's site, so that it reaches no further than the agent does.
"""

import asyncio

from bot.host.drivers.acp.protocol import edits
from bot.host.drivers.acp.protocol.edits import FileEdit
from bot.host.drivers.base import Json, Site, Turn
from bot.host.drivers.jsonrpc import INTERNAL_ERROR, RpcError

MAX_FILE = 32 * 2**20
NOT_FOUND = -32002

_MISSING = 44
_WRITE = 'cat > "$1"'


async def serve_read(site: Site, params: Json) -> Json:
    """Answer `fs/read_text_file`. ACP has a `line` or a `limit` that is no count ignored."""
    line, limit = (
        value if isinstance(value, int) and 0 <= value < 2**32 else None
        for value in (params.get("line"), params.get("limit"))
    )
    return {"content": await read(site, params.get("path", ""), line=line or 1, limit=limit)}


async def read(site: Site, path: str, *, line: int = 1, limit: int | None = None) -> str:
    """Read a file from a line on, which counts from 1. `limit` is the most lines to read."""
    lines = f'tail -n +{line} < "$1"' + ("" if limit is None else f" | head -n {limit or 1}")
    # A pipeline hides that its first program could not open the file.
    script = f'[ -f "$1" ] || exit {_MISSING}; : < "$1"; {lines} | head -c {MAX_FILE + 1}'
    data = await run_script(site, script, path)
    if limit == 0:  # Not every `head` takes it.
        return ""
    if len(data) > MAX_FILE:
        raise RpcError(INTERNAL_ERROR, f"{path} is over the limit of {MAX_FILE:,} bytes")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise RpcError(INTERNAL_ERROR, f"{path} is not UTF-8 text") from None


async def write(turn: Turn, site: Site, change: FileEdit, tool: str) -> None:
    """Ask for permission to write a file, and write it if that is given."""
    decision = await edits.ask(turn, await edits.to_edit(turn, [change.path], [change], tool=tool))
    if not decision.allow:
        raise RpcError(INTERNAL_ERROR, decision.reason)
    await save(site, change.path, change.new)


async def save(site: Site, path: str, text: str) -> None:
    # A stop must not leave half a file.
    await asyncio.shield(run_script(site, _WRITE, path, text.encode(errors="replace")))


async def run_script(site: Site, script: str, path: str, data: bytes = b"") -> bytes:
    """The output of a shell script that gets `path` as its argument and `data` as its input."""
    process = await site.start(("/bin/sh", "-c", script, "sh", path), {})
    try:
        process.stdin.write(data)
        process.stdin.close()
        output, status = await process.stdout.read(), await process.wait()
    finally:
        await process.end()
    if status == _MISSING:
        raise RpcError(NOT_FOUND, f"{path} is not a file")
    if status:
        raise RpcError(INTERNAL_ERROR, process.errors)
    return output
