"""Turns the names of branches into commits."""

from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.workspaces import bases
from bot.link.messages import Failed
from bot.link.repository import Ground, Survey


async def survey(git: Git, base: str | None, action: Survey) -> Ground:
    if action.into and not await git.ask("check-ref-format", "--normalize", _local(action.into)):
        raise Failed("no_such_branch", action.into)
    found = await bases.find(git, action.into or base)
    remote = await _commit(git, f"refs/remotes/{found}")
    target = found.partition("/")[2] if remote else found
    tip = await _commit(git, _local(target))
    start = remote or tip or (not action.into and await _commit(git, found))
    # A remote's HEAD is no branch, and one of that name would make every `HEAD` ambiguous.
    is_branch = bool(remote or tip) and target != "HEAD"
    if not start or (action.into and not is_branch):
        raise Failed("no_such_branch", action.into or found)
    if tip and (not action.fetches or await git.holds(tip, start)):
        start = tip
    commits = [await _branch(git, name) for name in action.branches]
    return Ground(
        start, target if is_branch else None, tip, tuple(commits), await _commit(git, "HEAD")
    )


async def _branch(git: Git, name: str) -> str:
    remote = await remotes.main_of(git)
    for ref in (_local(name), f"refs/remotes/{name}", f"refs/remotes/{remote}/{name}"):
        if await git.ask("check-ref-format", "--normalize", ref) == ref and (
            commit := await _commit(git, ref)
        ):
            return commit
    raise Failed("no_such_branch", name)


async def _commit(git: Git, ref: str) -> str:
    return await git.ask("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}") or ""


def _local(branch: str) -> str:
    return f"refs/heads/{branch}"
