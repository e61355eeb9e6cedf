"""What a turn may do to the remote, and the sentences that tell its agent."""

from dataclasses import replace

from bot.host.system.git import Git
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import Workspace
from bot.link import rules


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


def objection(ref: str, *, remote: str, branch: str, is_deletion: bool) -> str | None:
    """Why a session that has this branch may not push a ref."""
    if is_deletion:
        return "This session cannot delete anything on the remote. Ask a person to do it."
    if ref.startswith("refs/tags/"):
        return "This session cannot push tags. Push without them, and ask a person to tag."
    if ref != f"refs/heads/{branch}":
        return f"This session can push only to {branch}. {how_to_push(remote, branch)}"
    return None


def how_to_push(remote: str, branch: str) -> str:
    return f"Run `git push -u {remote} HEAD:{branch}`, and then `gh pr create` for a pull request."
