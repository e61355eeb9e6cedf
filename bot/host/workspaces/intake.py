"""Takes commits from a sandboxed clone into the workspace's repository.

That repository also holds what no session may see: unpushed branches, the stash and other sessions'
work. Git would accept a commit that only names such an object, and then pass the object on with it.
So a clone must send every object of its commit, except those that it was free to have.
"""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Collection, Iterable

from bot.host.system import packs
from bot.host.system.git import GIT, Git
from bot.host.system.packs import OBJECT_ID
from bot.host.workspaces import fetched
from bot.host.workspaces.workspace import kept_ref
from bot.link.messages import Failed

MAX_PACK = 2**30

_WALK = "rev-list", "--objects", "--no-object-names", "--missing=print", "--ignore-missing"


async def public_tips(source: Git, *revisions: str) -> set[str]:
    """The commits that any clone may have, and those of some more revisions."""
    tips = "--remotes", "--tags", f"--glob={fetched.FOLDER}", *revisions
    return {*(await source("rev-list", "--no-walk", "--ignore-missing", *tips, "--")).split()}


async def take(commit: str, clone: Git, source: Git, *, session: str, base: str | None) -> None:
    """Copy a commit out of a session's checkout. Raises `Failed`."""
    if not clone.site.sandbox:
        return await packs.carry(commit, clone, source)
    public = await public_tips(source, kept_ref(session), *filter(None, [base]))
    if commit in public:
        return None
    recent = await source.tell(public, "rev-list", f"--max-count={packs.MAX_SHARED}", "--stdin")
    shared = await packs.present_in(clone, recent.split())
    async with packs.packed(clone, [commit], shared=shared) as pack:
        return await receive(pack, source, tip=commit, public=public)


async def receive(
    pack: asyncio.StreamReader, source: Git, *, tip: str, public: Collection[str]
) -> None:
    """Store a pack. Raises `Failed` if `tip` needs more than that and what is `public`."""
    # Without --fix-thin, no object can be given as a change to one that was not sent.
    index = "index-pack", "--stdin", "--strict", f"--max-input-size={MAX_PACK}"
    name = (await source.run(*GIT, *index, kind="git", what="git index-pack", feed=pack)).split()[1]
    unsent: set[str] = set()
    async for found in _ids(source, (*_WALK, "--stdin"), _lines(tip, *map("^{}".format, public))):
        unsent |= found
    file = source.folder / await source("rev-parse", "--git-path", f"objects/pack/pack-{name}.idx")
    async for found in _ids(source, ("show-index",), await asyncio.to_thread(file.read_bytes)):
        unsent -= found
    if await not_reached(source, unsent, public):
        why = "The commit refers to something that is neither in the clone nor on the remote."
        raise Failed("git", "git index-pack", why)


async def not_reached(source: Git, objects: set[str], tips: Iterable[str]) -> set[str]:
    """Those of the objects that the tips do not lead to."""
    if not objects:
        return objects
    async with contextlib.aclosing(_ids(source, (*_WALK, "--stdin"), _lines(*tips))) as walk:
        async for found in walk:
            if not (objects := objects - found):
                break
    return objects


async def _ids(git: Git, arguments: tuple[str, ...], feed: bytes) -> AsyncGenerator[set[str], None]:
    """The ids that git prints, in batches, as there may be millions. Raises `Failed`."""
    process = await git.site.start((*GIT, *arguments), {})
    try:
        process.stdin.write(feed)
        process.stdin.close()
        while data := await process.stdout.read(2**16):
            yield {*OBJECT_ID.findall((data + await process.stdout.readline()).decode())}
        if await process.wait():
            raise Failed("git", f"git {arguments[0]}", process.errors)
    finally:
        await process.end()


def _lines(*texts: str) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()
