"""Pushes a confined session's work for `/pr`. Only objects leave its clone."""

from bot.host.remote import origin
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID
from bot.host.workspaces import intake
from bot.host.workspaces.workspace import Checkout, Workspace
from bot.link.messages import Failed

MAX_TITLE = 256
MAX_BODY = 30_000
"""Characters. One argument of a program may have 128 KiB."""


async def ref_with_work(clone: Git, branch: str, base: str) -> str:
    """The session's branch, or another that the agent has switched to and committed on."""
    own, current = f"refs/heads/{branch}", await clone.ask("symbolic-ref", "--quiet", "HEAD")
    if current in (None, own):
        return own
    elsewhere = base, own, f"--exclude=*/{branch}", "--remotes"
    news = await clone("rev-list", "-1", "--ignore-missing", "HEAD", "--not", *elsewhere, "--")
    return current if current and news else own


async def push(source: Git, workspace: Workspace, ref: str) -> str:
    """Push a ref of the clone's to the session's branch, and return its commit."""
    clone, branch = workspace.git.without_hooks(), workspace.branch
    commit = await clone("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git rev-parse", commit[:200])
    await intake.take(
        commit, clone, source, session=workspace.session, base=workspace.checkout().base
    )
    await push_commit(source, workspace, commit)
    # What the clone's own `git push -u` would have left. `/undo` looks for these words.
    pushed = f"{await remotes.main_of(source)}/{branch}"
    await clone.ask("update-ref", "-m", "update by push", f"refs/remotes/{pushed}", commit)
    await clone.ask("branch", f"--set-upstream-to={pushed}", ref.removeprefix("refs/heads/"))
    return commit


async def push_commit(source: Git, workspace: Workspace, commit: str) -> None:
    verdict = await origin.push(source, workspace, commit, lease=None)
    if verdict.refusal:
        raise Failed("git", "git push", f"{verdict.refusal}\n{verdict.messages}")


async def target_of(source: Git, workspace: Workspace) -> str | None:
    """The branch that a pull request is for: the base, or what the remote has renamed it to."""
    spec, base = workspace.spec, workspace.checkout().base
    if spec.start or not base:
        return spec.base
    _, branch = (await remotes.of(source)).split(base)
    if spec.base or branch == base:
        return branch
    listing = await origin.list_refs(source, "HEAD", ref := f"refs/heads/{branch}")
    return (ref if ref in listing.refs else listing.head or ref).removeprefix("refs/heads/")


async def describe(
    source: Git, commit: str, checkout: Checkout, target: str | None
) -> tuple[str, str]:
    """A title and a body from the commits. `gh --fill` would need a local branch for that."""
    # The agent may have rebased on a later base than the workspace has fetched.
    latest = (await origin.list_refs(source, f"refs/heads/{target}")).refs.values()
    await origin.fetch(source, [commit, *latest])
    log = "log", "--no-show-signature", "--no-merges", "--ignore-missing", "--format=%s%n%b"
    news = await source.names(*log, commit, "--not", checkout.base or "HEAD", *latest, "--")
    subjects = [message.partition("\n")[0] for message in reversed(news)]
    listed = "\n".join(f"- {subject}" for subject in subjects)
    body = news[0].partition("\n")[2] if len(news) == 1 else listed
    return (subjects or [commit[:8]])[0][:MAX_TITLE], body.strip()[:MAX_BODY]
