"""Plays the remote for the git in a sandbox, and passes its fetches and pushes on.

It lists the real remote's refs, and sends only what those hold. The workspace's repository stores
the objects on their way, and none of its own refs is shown.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, cast
from weakref import WeakKeyDictionary

from bot.host.remote import origin, packets, pipes, rights, submodules
from bot.host.remote.rights import Refused
from bot.host.system.git import GIT, Git
from bot.host.system.packs import MAX_PACK
from bot.host.turns.turn import Turn

if TYPE_CHECKING:
    from aiohttp import web

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
MAX_HAVES = 5000

_CAN_FETCH = (
    "multi_ack_detailed no-done thin-pack side-band-64k ofs-delta no-progress "
    "shallow deepen-since deepen-relative filter allow-reachable-sha1-in-want"
)
_CAN_PUSH = "report-status side-band-64k ofs-delta delete-refs atomic"
"""Deletions are offered, so that they can be refused with a reason."""

_SERVE = (
    *("-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"),
    *("upload-pack", "--stateless-rpc", "."),
)

_listed: WeakKeyDictionary[Turn, dict[str, set[str]]] = WeakKeyDictionary()
"""For each repository, the objects at the refs that a turn's git has been shown."""


async def list_for_fetch(turn: Turn, repository: str) -> bytes:
    source = await _source(turn, repository)
    listing = await origin.list_refs(source)
    _listed.setdefault(turn, {}).setdefault(repository, set()).update(listing.refs.values())
    facts = "rev-parse", "--show-object-format", "--git-path", "shallow"
    object_format, _, name = (await source(*facts)).partition("\n")
    shallow = file.read_text().split() if (file := source.folder / name).exists() else []
    capabilities = f"{_CAN_FETCH} symref=HEAD:{listing.head}" if listing.head else _CAN_FETCH
    refs = [*listing.refs.items()]
    return packets.advertisement(
        FETCH, refs, capabilities, object_format=object_format, shallow=shallow
    )


async def fetch(turn: Turn, repository: str, request: bytes, into: pipes.Sink) -> None:
    wanted, checked = packets.check_fetch(request)
    if not wanted:
        return
    source, listed = await _source(turn, repository), _listed.get(turn, {}).get(repository, set())
    if private := await _not_reached(source, wanted - listed, listed):
        raise Refused(f"{private.pop()} is on no known branch of the remote. Fetch by name.")
    await origin.fetch(source, wanted)
    await pipes.run(source, *GIT, *_SERVE, feed=checked, into=into)


async def list_for_push(turn: Turn, repository: str) -> bytes:
    source, ref = await _source_for_push(turn, repository)
    listed = (await origin.list_refs(source, "refs/heads/*", "refs/tags/*")).refs
    if tip := listed.get(ref):
        await origin.fetch(source, [tip])  # The pack may be made of changes to it.
    # The clone may be behind any tip, and would then send the whole history.
    known = await source("rev-list", "--first-parent", f"--max-count={MAX_HAVES}", "--remotes")
    refs = [(name, target) for name, target in listed.items() if not name.endswith("^{}")]
    refs += ((".have", commit) for commit in known.split())
    object_format = await source("rev-parse", "--show-object-format")
    return packets.advertisement(PUSH, refs, _CAN_PUSH, object_format=object_format)


async def push(turn: Turn, repository: str, request: web.Request) -> bytes:
    source, _ = await _source_for_push(turn, repository)
    workspace = rights.workspace_of(turn)
    if not (updates := await packets.read_updates(request.content.readexactly)):
        return b""  # Git probes before it sends a large pack.
    refusals = {
        update.ref: rights.objection(
            update.ref, branch=workspace.branch, is_deletion=not update.new
        )
        for update in updates
    }
    if any(refusals.values()):
        await _discard(request.content.iter_any())
        together = "Nothing was pushed, because another ref was refused."
        return packets.report({ref: why or together for ref, why in refusals.items()})
    take = "index-pack", "--stdin", "--fix-thin", "--strict", f"--max-input-size={MAX_PACK}"
    pack = cast(asyncio.StreamReader, request.content)
    await source.run(*GIT, *take, kind="git", what="git index-pack", feed=pack)
    # The git inside has checked that this is a fast-forward from `old`, unless it was forced.
    update = updates[0]
    verdict = await origin.push(source, workspace, update.new, lease=update.old)
    return packets.report({update.ref: verdict.refusal}, verdict.messages)


async def _not_reached(source: Git, wanted: set[str], tips: set[str]) -> set[str]:
    """Those of the objects that the tips do not lead to. A partial clone asks for single files."""
    if not wanted:
        return wanted
    known = await pipes.run(source, *GIT, "rev-list", "--no-walk", "--remotes=origin")
    walk = "rev-list", "--objects", "--no-object-names", "--missing=print", "--ignore-missing"
    async with pipes.running(source, (*GIT, *walk, "--stdin")) as process:
        process.stdin.write("".join(f"{tip}\n" for tip in (*tips, *known.text.split())).encode())
        process.stdin.close()
        while wanted and (data := await process.stdout.read(pipes.CHUNK)):
            data += await process.stdout.readline()
            wanted = wanted.difference(data.decode().replace("?", "").split())
    return wanted


async def _source(turn: Turn, repository: str) -> Git:
    source = await rights.source_of(turn)
    return source if repository == "origin" else await submodules.find(source, repository)


async def _source_for_push(turn: Turn, repository: str) -> tuple[Git, str]:
    branch = rights.workspace_of(turn).branch
    if repository != "origin":
        raise Refused("This session cannot push to a submodule. Ask a person to do it.")
    rights.check_may_publish(turn, f"git push origin {branch}")
    return await rights.source_of(turn), f"refs/heads/{branch}"


async def _discard(pack: AsyncIterator[bytes]) -> None:
    """Read a pack to its end, as git reads no answer before it has sent all of it."""
    size = 0
    async for data in pack:
        if (size := size + len(data)) > MAX_PACK:
            return
