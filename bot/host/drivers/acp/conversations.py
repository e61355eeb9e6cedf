"""Takes each flavour's conversation to another home or folder. All three tie one to its folder."""

import asyncio
import hashlib
import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from bot.host.drivers import transfers
from bot.host.drivers.acp.traits import GEMINI_FOLDER, KIMI_FOLDER, OPENCODE_DATA
from bot.host.drivers.base import Launch
from bot.host.drivers.transfers import MAX_SIZE, NotTransferred, Transfer
from bot.host.system.symlinks import real
from bot.host.system.trees import Tree

Words = tuple[str, ...]

# OpenCode cuts short what it writes to a pipe, and reads nothing from one.
_EXPORT = "/bin/sh", "-c", 'f=$(mktemp) && "$@" > "$f" && cat "$f"; s=$?; rm "$f"; exit $s', "sh"
_IMPORT = "/bin/sh", "-c", 'f=$(mktemp) && cat > "$f" && "$@" "$f"', "sh"


async def copy(transfer: Transfer, flavour: str) -> None:
    match flavour:
        case "gemini":
            await asyncio.to_thread(_copy_gemini, transfer)
        case "kimi":
            await asyncio.to_thread(_copy_kimi, transfer)
        case "opencode":
            await _copy_opencode(transfer)
        case _ if not transfer.is_at_home:
            raise NotTransferred("the protocol does not say where it is kept")


def _copy_gemini(transfer: Transfer) -> None:
    """It finds a folder's conversations by the file `.project_root` beside them."""
    old, new = transfer.trees(GEMINI_FOLDER, "tmp")
    ending = f"-{transfer.conversation[:8]}"
    names = transfers.choose(
        old, lambda name: name.parts[1:-1] == ("chats",) and name.stem.endswith(ending)
    )
    if old.path == new.path and not transfer.is_at_home:
        raise NotTransferred("its folder of conversations is the user's own")
    folder = bytes(real(transfer.launch.site.folder))
    project = _gemini_project(new, folder) or f"moved-{hashlib.sha256(folder).hexdigest()[:12]}"
    for name in names:
        with old.reading(name) as file:
            new.write(Path(project, *name.parts[1:]), file.read(MAX_SIZE))
        if transfer.is_at_home and name.parts[0] != project:
            old.remove(name)
    new.write(Path(project, ".project_root"), folder)


def _gemini_project(projects: Tree, folder: bytes) -> str | None:
    """The name under which it already keeps a folder's conversations."""
    for name in projects.files():
        if name.parts[1:] == (".project_root",):
            with projects.reading(name) as file:
                if file.read(2 * len(folder)).strip() == folder:
                    return name.parts[0]
    return None


def _copy_kimi(transfer: Transfer) -> None:
    """It keeps a conversation under a key of its folder, and names both in its records."""
    old, new = transfer.trees(KIMI_FOLDER, "sessions")
    its = (transfer.conversation,)
    names = transfers.choose(old, lambda name: name.parts[1:2] == its and len(name.parts) > 2)
    old_key, folder = names[0].parts[0], str(real(transfer.launch.site.folder))
    with old.reading(Path(old_key, *its, "state.json")) as file:
        old_folder = json.load(file).get("cwd", folder)
    if old.path == new.path and old_folder != folder and not transfer.is_at_home:
        raise NotTransferred("its folder of conversations is the user's own")
    slug = re.sub(r"[^a-z0-9._-]+", "-", Path(folder).name.lower()).strip("-")[:40].strip("-")
    key = f"wd_{slug or 'workspace'}_{hashlib.sha256(folder.encode()).hexdigest()[:12]}"
    for name in names if (old.path, old_key) != (new.path, key) else ():
        with old.reading(name) as file:
            data = file.read(MAX_SIZE)
        if name.name in ("state.json", "wire.jsonl"):
            was = re.escape(old_folder.encode()) + rb"(?![\w-]|\.\w)"
            data = re.sub(was, lambda _: folder.encode(), data)
            data = data.replace(old_key.encode(), key.encode())
        new.write(Path(key, *name.parts[1:]), data)
    for name in names if old.path == new.path and old_key != key else ():
        old.remove(name)


async def _copy_opencode(transfer: Transfer) -> None:
    """All its conversations are in one database, so it exports this one and imports it again."""
    if not re.fullmatch(r"\w+", transfer.conversation):
        raise NotTransferred("its id is not one of OpenCode's")
    old, new = await asyncio.to_thread(transfer.trees, OPENCODE_DATA)
    if old.path == new.path and not transfer.is_at_home:
        raise NotTransferred("its database is the user's own")
    command = transfer.launch.agent.command
    program = command[: command.index("acp") if "acp" in command else 1]
    export = "export", "--pure", transfer.conversation
    if transfer.is_at_home:
        exported = await _run(transfer.launch, program, export, under=_EXPORT)
    elif transfer.source.sandbox:
        # The original's home may be in use, and its database is read only inside a sandbox.
        database = await asyncio.to_thread(
            transfers.choose, old, lambda name: bool(re.fullmatch(r"[\w-]+\.db(-wal)?", str(name)))
        )
        try:
            await asyncio.to_thread(transfers.copy, database, old, new)
            exported = await _run(transfer.launch, program, export, under=_EXPORT)
        finally:
            for name in database:
                new.remove(name)
                new.remove(name.with_suffix(".db-wal"))
    else:
        with tempfile.TemporaryDirectory() as empty:
            outside = replace(transfer.launch, site=replace(transfer.source, folder=Path(empty)))
            exported = await _run(outside, program, export, under=_EXPORT)
    await _run(transfer.launch, program, ("import", "--pure"), under=_IMPORT, given=exported)


async def _run(
    launch: Launch, program: Words, arguments: Words, *, under: Words, given: bytes = b""
) -> bytes:
    command = program if launch.site.sandbox else (*under, *program)
    process, output = await launch.running(command, under=under).start(arguments), bytearray()
    try:
        process.stdin.write(given)
        process.stdin.close()
        while piece := await process.stdout.read(2**16):
            output += piece
            if len(output) > MAX_SIZE:
                raise NotTransferred(f"it is over the limit of {MAX_SIZE:,} bytes")
        if await process.wait():
            raise NotTransferred(f"OpenCode says: {process.errors}")
    finally:
        await process.end()
    return bytes(output)
