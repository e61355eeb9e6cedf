"""Pushes a session's work for a pull request, and opens that with `gh` where there is no forge."""

from dataclasses import replace

from msgspec import structs

from bot.host.remote import branches, descriptions, targets
from bot.host.remote.forge import Forge
from bot.host.repository import handover, pushes
from bot.host.repository.pushes import Work
from bot.host.system.git import Git
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.publishing import GitLogin, Publish, Published
from bot.link.repository import Propose, Proposed


async def publish(
    source: Git, workspace: Workspace, action: Publish, login: GitLogin | None, request: str
) -> Published:
    if action.commit:
        work = Work(action.commit)
    else:
        work = await handover.complete(source, workspace, action.message)
    return await pushes.publish(
        source, workspace, work, action.upstream, login=login, request=request
    )


async def open_with_gh(workspace: Workspace, call: link.OpenPullRequest) -> link.Pushed:
    """Push the branch and open a pull request. A repeat finds the one that is open."""
    checkout = workspace.checkout()
    if not checkout.base:
        raise link.Failed("not_a_repository", str(checkout.git.folder))
    source = replace(await workspace.trusted_source(), env=call.env)
    work = await handover.complete(source, workspace, call.commit_message)
    if not await checkout.git("rev-list", "-1", f"{checkout.base}..{work.commit}", "--"):
        raise link.Failed("no_commits")
    await _push(source, workspace, work, upstream := branches.upstream_of(workspace))
    target = await targets.find(source, workspace, upstream.target)
    title, body = await descriptions.title_and_body(
        source, work.commit, target.tip or checkout.base
    )
    texts = f"--title={call.title or title}", f"--body={call.body or body}"
    url = await Forge(source, upstream).open(target.branch, *texts, *["--draft"] * call.is_draft)
    return link.Pushed(upstream.branch, url)


async def propose(source: Git, workspace: Workspace, action: Propose) -> Proposed:
    upstream = branches.upstream_of(workspace)
    upstream = structs.replace(upstream, target=upstream.target or action.target)
    await _push(source, workspace, Work(action.commit), upstream)
    texts = f"--title={action.title}", f"--body={action.body}"
    return Proposed(await Forge(source, upstream).open(upstream.target, *texts), upstream.branch)


async def _push(source: Git, workspace: Workspace, work: Work, upstream: link.Upstream) -> None:
    published = await pushes.publish(source, workspace, work, upstream)
    if published.outcome == "conflict":
        raise link.Failed("push_conflict", upstream.branch)
