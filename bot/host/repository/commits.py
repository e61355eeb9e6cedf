"""Makes commits in a checkout, and takes them between it and the workspace's repository."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from bot.base.codec import valid_text
from bot.host.receipts import authorship, stamping
from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID, carry
from bot.host.workspaces import intake, submodules
from bot.host.workspaces.workspace import Checkout, kept_ref
from bot.link import repository as repo
from bot.link.messages import Failed
from bot.link.receipts import trailers_for, without_trailers

MAX_CONFLICTS = 200
NAMES_AT_ONCE = 200

_DIFF = "diff", "--no-ext-diff", "--no-textconv", "--no-color"
_STAND_IN = {
    f"GIT_{who}_{what.upper()}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in stamping.STAND_IN.items()
}


async def collect(
    source: Git, checkout: Checkout, session: str, action: repo.Collect
) -> repo.Collected:
    git = checkout.git.without_hooks()
    unresolved = await _unresolved(git, action)
    if action.message and not unresolved:
        await commit_the_rest(git, action.message, besides=checkout.given)
    commit = await git("rev-parse", "--verify", "HEAD^{commit}")
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git rev-parse", commit[:200])
    await intake.take(commit, git, source, session=session, base=checkout.base)
    await source("update-ref", kept_ref(session), commit)
    return structs.replace(
        await measure(source, action.since, commit),
        has_uncommitted=not action.message and await git.is_dirty(besides=checkout.given),
        unresolved=unresolved,
        has_parents=all([await source.holds(commit, parent) for parent in action.parents]),
        unpushed=tuple((await submodules.unpushed(git, commit))[: repo.MAX_FILES]),
    )


async def measure(source: Git, since: str, commit: str) -> repo.Collected:
    span = f"{since}...{commit}", "--"
    lines = [line.split("\t") for line in (await source(*_DIFF, "--numstat", *span)).splitlines()]
    added, removed = (sum(int(line[n]) for line in lines if line[n] != "-") for n in (0, 1))
    stat = await source(*_DIFF, "--stat=64", f"--stat-count={repo.MAX_FILES}", *span)
    return repo.Collected(commit, len(lines), added, removed, stat)


async def show(source: Git, checkout: Checkout, commit: str) -> None:
    """Check out a commit on no branch, as a branch would make it look merged at `/close`."""
    git = checkout.git.without_hooks()
    await carry(commit, source, git)
    await git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
    strays = [f":(literal){name}" for name in {*await git.untracked()} - {*checkout.given}]
    for at in range(0, len(strays), NAMES_AT_ONCE):
        await git("clean", "--quiet", "-ffd", "--", *strays[at : at + NAMES_AT_ONCE])


async def patch(source: Git, since: str, commit: str) -> str:
    whole = await source(*_DIFF, f"{since}...{commit}", "--")
    return whole if len(whole) <= repo.MAX_PATCH else ""


async def combine(source: Git, checkout: Checkout, action: repo.Combine) -> repo.Combined:
    await show(source, checkout, action.onto)
    git = await able_to_commit(checkout.git.without_hooks())
    await carry(action.commit, source, git)
    try:
        await git("merge", "--quiet", "--ff", "--commit", "-m", action.message, action.commit)
    except Failed:
        if not (files := await _unmerged(git)):
            raise
        if len(files) > MAX_CONFLICTS:
            raise Failed("git", "git merge", f"over {MAX_CONFLICTS} files conflict") from None
        marked = await _with_markers(git, files)
        return repo.Combined(files, tuple(file for file in files if file not in marked))
    return repo.Combined(())


async def commit_the_rest(
    git: Git, message: str, *, besides: tuple[str, ...], untouched: Collection[str] = ()
) -> None:
    """Commit all changes, except new files among `besides`, and any among `untouched`.

    The commit names each turn whose changes it holds, and has the first one's asker as its author.
    """
    await git("add", "--all")
    staged = await git.names("diff", "--cached", "--name-only", "--no-renames") if untouched else ()
    ours = [f":(literal){name}" for name in staged if name in untouched]
    for at in range(0, len(ours), NAMES_AT_ONCE):
        await git("reset", "--quiet", "--", *ours[at : at + NAMES_AT_ONCE])
    added = await git.names("diff", "--cached", "--name-only", "--no-renames", "--diff-filter=A")
    # The name of a repository inside this one ends in a slash until it is added.
    given = [*{name.removesuffix("/") for name in besides}.intersection(added)]
    for at in range(0, len(given), NAMES_AT_ONCE):
        await git("update-index", "--force-remove", "--", *given[at : at + NAMES_AT_ONCE])
    is_merging = await git.ask("rev-parse", "--verify", "MERGE_HEAD")
    if is_merging or await git.ask("diff", "--cached", "--quiet") is None:
        turns = await authorship.turns_staged(git)
        trailers = [line for it in turns for line in trailers_for(it.turn, it.agent)]
        text = f"{without_trailers(message)}\n\n" + "\n".join(dict.fromkeys(trailers))
        git = await able_to_commit(git)
        git = replace(git, env={**git.env, **authorship.author_among(turns)})
        await git("commit", "--quiet", "-m", text)


async def able_to_commit(git: Git) -> Git:
    return git if await git.ask("var", "GIT_COMMITTER_IDENT") else replace(git, env=_STAND_IN)


async def _unresolved(git: Git, action: repo.Collect) -> tuple[str, ...]:
    """The conflicts that remain: by their markers, or for a file without any, by the index."""
    left = {*await _with_markers(git, action.conflicts)}
    if action.unmarked:
        left |= {*action.unmarked} & {*await _unmerged(git)}
    return tuple(file for file in action.conflicts if file in left)


async def _unmerged(git: Git) -> tuple[str, ...]:
    """The files in conflict, named as they come back from the gateway."""
    return tuple(map(valid_text, await git.names("diff", "--name-only", "--diff-filter=U")))


async def _with_markers(git: Git, files: tuple[str, ...]) -> tuple[str, ...]:
    if not files:
        return ()
    paths = (f":(literal){name}" for name in files)
    found = await git.ask("grep", "-lzE", "^(<{7}|>{7})( |$)", "--", *paths) or ""
    return tuple(dict.fromkeys(found.split("\0")[:-1]))
