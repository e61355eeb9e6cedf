"""Tells the gateway where a workspace's remote is, and fetches from it. No checkout is needed."""

from bot.host.remote import origin, tracking
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.workspaces import fetched
from bot.host.workspaces.seeds import without_login
from bot.link.publishing import Fetch, Fetched, GitLogin, Located


async def locate(source: Git) -> Located:
    name = await remotes.main_of(source)
    urls = await source.ask("config", "--get-all", f"remote.{name}.url")
    return Located(without_login(urls.partition("\n")[0]) if urls else None)


async def fetch(
    source: Git, session: str, action: Fetch, login: GitLogin | None, base: str | None = None
) -> Fetched:
    refs = [ref if ref.startswith("refs/") else f"refs/heads/{ref}" for ref in action.refs]
    main = (known := await remotes.of(source)).main
    async with origin.reach(source, action.url or main, login) as remote:
        listing = await remote.list_refs("HEAD", *refs, *(f"{ref}^{{}}" for ref in refs))
        listed = listing.refs
        tips = {ref: listed.get(f"{ref}^{{}}", listed[ref]) for ref in refs if ref in listed}
        await remote.fetch({*tips.values()})
    await fetched.keep(source, session, tips.values())
    for ref, commit in tips.items():
        if ref.startswith("refs/heads/") and not action.url:
            await tracking.move(source, ref.replace("refs/heads", main, 1), commit)
    default = listing.head and listing.head.removeprefix("refs/heads/")
    return Fetched(tuple(map(tips.get, refs)), default, known.split(base)[1] if base else default)
