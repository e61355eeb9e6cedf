"""What a turn may do to the remote, and the sentences that tell its agent."""

from dataclasses import replace

from bot.host.system.git import Git
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import Workspace
from bot.link import rules

TOOL = "open_pull_request"
USE_THE_TOOL = f"Use the tool {TOOL}, which commits, pushes, and opens or updates the pull request."


class Refused(Exception):
    """Its text is for the agent."""


def workspace_of(turn: Turn) -> Workspace:
    workspace = Workspace(turn.paths, turn.start.session, turn.start.workspace)
    if not workspace.is_cloned:
        raise Refused("This session has no clone of its own, so it has no remote.")
    return workspace


async def source_of(turn: Turn) -> Git:
    """The workspace's own repository, with the user's credentials."""
    return replace(await workspace_of(turn).trusted_source(), env=turn.start.forge_env)


def check_may_publish(turn: Turn, command: str) -> None:
    """Refuse to change anything on the remote, unless the turn may. `command` would do it."""
    if turn.ending.done() or turn.parking.is_parked:
        raise Refused("No turn is running, so nothing can be changed on the remote.")
    if turn.start.is_guest:
        raise Refused("A guest's turn cannot change anything on the remote.")
    if turn.start.permissions == "read" or turn.is_planning:
        raise Refused("This turn may only read, so it cannot change anything on the remote.")
    if pattern := rules.denial(turn.start.rules.deny, "run", [command]):
        raise Refused(rules.FORBIDDEN.format(rule=pattern))


def has_tool(turn: Turn) -> bool:
    return any(tool.name == TOOL for tool in turn.start.tools)


def names_for_upstream(workspace: Workspace) -> set[str]:
    """The refs that stand for the session's upstream."""
    upstream = workspace.spec.upstream
    names = {workspace.branch, *([upstream.branch] if upstream else [])}
    return {f"refs/heads/{name}" for name in names}


def objection(turn: Turn, ref: str, *, remote: str, is_deletion: bool) -> str | None:
    """Why a turn may not push a ref."""
    workspace = workspace_of(turn)
    if is_deletion:
        return "This session cannot delete anything on the remote. Ask a person to do it."
    if ref.startswith("refs/tags/"):
        return "This session cannot push tags. Push without them, and ask a person to tag."
    if ref not in names_for_upstream(workspace):
        return f"This session can push only to {workspace.branch}. {how_to_push(turn, remote)}"
    return None


def how_to_push(turn: Turn, remote: str) -> str:
    if has_tool(turn):
        return USE_THE_TOOL
    branch = workspace_of(turn).branch
    return f"Run `git push -u {remote} HEAD:{branch}`, and then `gh pr create` for a pull request."
