"""Which host a new session gets."""

from bot.core.fleet import Profile
from bot.core.transaction import Refusal, Transaction
from bot.link.messages import WorkspaceSpec
from storage import slots


def name_of(workspace: str, spec: WorkspaceSpec) -> str:
    """What hosts know it by. A repository that was found under a root is on ours alone."""
    return "" if spec.root else workspace


def fitting(tx: Transaction, agent: str, workspace: str | None, person: str) -> dict[str, Profile]:
    return {
        name: profile
        for name, profile in tx.gateway.hosts.profiles.items()
        if profile.has(agent, workspace) and profile.admits(person) and not profile.is_draining
    }


def choose(
    tx: Transaction,
    agent: str,
    workspace: str | None,
    *,
    person: str = "",
    wanted: str | None = None,
) -> str:
    """Of those that are there, the person's own, and then the least loaded. Raises `Refusal`."""
    fleet, fit = tx.gateway.hosts, fitting(tx, agent, workspace, person)
    if wanted and wanted in fleet.profiles:
        if wanted not in fit:
            raise Refusal("host_unfit", host=wanted, agent=agent)
        return wanted
    if not fit:
        raise Refusal("no_host", agent=agent)
    if len(fit) == 1:
        return next(iter(fit))
    turns, sessions = slots.unfinished_by_host(tx.db), slots.open_by_host(tx.db)

    def rank(name: str) -> tuple[bool, bool, float, float]:
        room, is_shared = fit[name].max_running, not fit[name].reserved_for
        load = turns.get(name, 0) / room, sessions.get(name, 0) / room
        return fleet[name].is_away, is_shared, *load

    return min(fit, key=rank)
