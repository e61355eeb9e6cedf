"""Plays the remote for the git in a sandbox, and passes its fetches and pushes on.

It lists the real remote's refs, and sends only what those hold. The workspace's repository stores
the objects on their way, and none of its own refs is shown.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, cast
from weakref import WeakKeyDictionary

from bot.host.remote import branches, origin, packets, pipes, rights, submodules
from bot.host.remote.branches import Branch
from bot.host.remote.origin import Verdict
from bot.host.remote.rights import Refused
from bot.host.system import remotes
from bot.host.system.git import GIT, Git
from bot.host.turns.turn import Turn
from bot.host.workspaces import intake

if TYPE_CHECKING:
    from aiohttp import web

FETCH, PUSH = "git-upload-pack", "git-receive-pack"
MAX_HAVES = 5000

_CAN_FETCH = (
    "multi_ack_detailed no-done thin-pack side-band-64k ofs-delta no-progress "
    "shallow deepen-since deepen-relative filter allow-reachable-sha1-in-want"
)
_CAN_PUSH = "report-status side-band-64k ofs-delta delete-refs atomic no-thin"
"""Deletions are offered, so that they can be refused with a reason."""

_SERVE = (
    *("-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"),
    *("upload-pack", "--stateless-rpc", "."),
)

_listed: WeakKeyDictionary[Turn, dict[str, set[str]]] = WeakKeyDictionary()


async def list_for_fetch(turn: Turn, repository: str) -> bytes:
    source = await _source(turn, repository)
    listing = await (await origin.of(source)).list_refs()
    if repository == "origin":
        await _add_upstream(turn, source, listing.refs)
    _shown(turn, repository).update(listing.refs.values())
    facts = "rev-parse", "--show-object-format", "--git-path", "shallow"
    object_format, _, name = (await source(*facts)).partition("\n")
    shallow = file.read_text().split() if (file := source.folder / name).exists() else []
    capabilities = f"{_CAN_FETCH} symref=HEAD:{listing.head}" if listing.head else _CAN_FETCH
    refs = [*listing.refs.items()]
    return packets.advertisement(
        FETCH, refs, capabilities, object_format=object_format, shallow=shallow
    )


async def fetch(turn: Turn, repository: str, request: bytes, into: pipes.Sink) -> None:
    asked = packets.read_fetch(request)
    if not asked.wanted:
        return
    source, shown = await _source(turn, repository), _shown(turn, repository)
    # A partial clone asks for single files, which are at the tip of no ref.
    others = asked.wanted - shown
    public = shown | await intake.public_tips(source) if others or asked.shallow else shown
    if private := await intake.not_reached(source, others, public):
        raise Refused(f"{private.pop()} is on no known branch of the remote. Fetch by name.")
    await (await origin.of(source)).fetch(asked.wanted)
    # Git would send the parents of any commit at which the client says that its history ends.
    checked = asked.without_shallow(await intake.not_reached(source, asked.shallow, public))
    await pipes.run(source, *GIT, *_SERVE, feed=checked, into=into)


async def list_for_push(turn: Turn, repository: str) -> bytes:
    source = await _source_for_push(turn, repository)
    workspace = rights.workspace_of(turn)
    listed = (await (await origin.of(source)).list_refs("refs/heads/*", "refs/tags/*")).refs
    async with branches.opened(source, workspace, branches.upstream_of(workspace)) as branch:
        for name in rights.names_for_upstream(workspace):
            _set(listed, name, branch.tip)
    _shown(turn, repository).update(listed.values())
    # The clone may be behind any tip, and would then send the whole history.
    known = await source("rev-list", "--first-parent", f"--max-count={MAX_HAVES}", "--remotes")
    refs = [(name, target) for name, target in listed.items() if not name.endswith("^{}")]
    refs += ((".have", commit) for commit in known.split())
    object_format = await source("rev-parse", "--show-object-format")
    return packets.advertisement(PUSH, refs, _CAN_PUSH, object_format=object_format)


async def push(turn: Turn, repository: str, request: web.Request) -> bytes:
    source = await _source_for_push(turn, repository)
    workspace = rights.workspace_of(turn)
    if not (updates := await packets.read_updates(request.content.readexactly)):
        return b""  # Git probes before it sends a large pack.
    remote = await remotes.main_of(source)
    refusals = {
        update.ref: rights.objection(turn, update.ref, remote=remote, is_deletion=not update.new)
        for update in updates
    }
    if len(updates) > 1 and not any(refusals.values()):
        refusals[updates[0].ref] = "These are two names of one branch. Push only one of them."
    if any(refusals.values()):
        await _discard(request.content.iter_any())
        together = "Nothing was pushed, because another ref was refused."
        return packets.report({ref: why or together for ref, why in refusals.items()})
    update, pack = updates[0], cast(asyncio.StreamReader, request.content)
    public = _shown(turn, repository) | await intake.public_tips(source)
    await intake.receive(pack, source, tip=update.new, public=public)
    upstream = branches.upstream_of(workspace)
    async with branches.opened(source, workspace, upstream) as branch:
        if refusal := await _objection(branch, update, f"{remote} {workspace.branch}"):
            verdict = Verdict(refusal)
        else:
            verdict = await branch.push(update.new, work=update.new)
    if verdict.refusal and rights.has_tool(turn):
        verdict = Verdict(verdict.refusal, f"{verdict.messages}\n{rights.USE_THE_TOOL}".strip())
    return packets.report({update.ref: verdict.refusal}, verdict.messages)


async def _objection(branch: Branch, update: packets.Update, spelled: str) -> str | None:
    """Why a push may not be made, even with --force. `spelled` names the branch for the agent."""
    if branch.is_protected:
        return f"Nothing is pushed to {branch.name}, since pull requests are for that branch."
    if update.old != (branch.tip or ""):
        return branches.STALE
    if await branch.dropped_return_with(update.new):
        return (
            "Someone has force-pushed the branch, and this would bring back commits that they "
            f"dropped. Run `git fetch {spelled}`, and move only your new commits onto that."
        )
    if await branch.others_lost_by(update.new):
        return (
            "This would replace commits that someone else pushed. "
            f"Run `git pull --no-rebase {spelled}`, and push again."
        )
    return None


async def _add_upstream(turn: Turn, source: Git, refs: dict[str, str]) -> None:
    """List the upstream under the name of the session's branch, and note what it holds."""
    workspace = rights.workspace_of(turn)
    own = f"refs/heads/{workspace.branch}"
    if workspace.spec.upstream or own in refs:
        _set(refs, own, await branches.look_at(source, workspace))


def _set(refs: dict[str, str], name: str, commit: str | None) -> None:
    if commit:
        refs[name] = commit
    else:
        refs.pop(name, None)


def _shown(turn: Turn, repository: str) -> set[str]:
    """The objects at the remote's refs that a turn's git has been shown."""
    return _listed.setdefault(turn, {}).setdefault(repository, set())


async def _source(turn: Turn, repository: str) -> Git:
    source = await rights.source_of(turn)
    return source if repository == "origin" else await submodules.find(source, repository)


async def _source_for_push(turn: Turn, repository: str) -> Git:
    branch = rights.workspace_of(turn).branch
    if repository != "origin":
        raise Refused("This session cannot push to a submodule. Ask a person to do it.")
    source = await rights.source_of(turn)
    rights.check_may_publish(turn, f"git push {await remotes.main_of(source)} {branch}")
    return source


async def _discard(pack: AsyncIterator[bytes]) -> None:
    """Read a pack to its end, as git reads no answer before it has sent all of it."""
    size = 0
    async for data in pack:
        if (size := size + len(data)) > intake.MAX_PACK:
            return
