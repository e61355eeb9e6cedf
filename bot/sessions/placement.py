"""Which host a new session gets."""

import contextlib

from bot.core.fleet import Profile
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link.messages import WorkspaceSpec
from bot.sessions import choices
from storage import slots, turns
from storage.tables import Session


def name_of(workspace: str, spec: WorkspaceSpec) -> str:
    """The name that hosts know a workspace by. One found under a root is local, and has none."""
    return "" if spec.root else workspace


def fitting(tx: Transaction, agent: str, workspace: str | None, person: str) -> dict[str, Profile]:
    return {
        name: profile
        for name, profile in tx.hosts.profiles.items()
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
    """Pick a reachable host: the person's own first, then the least loaded. Raises `Refusal`."""
    fleet, fit = tx.hosts, fitting(tx, agent, workspace, person)
    if wanted and wanted in fleet.profiles:
        if wanted not in fit:
            raise Refusal("host_unfit", host=wanted, agent=agent)
        return wanted
    if not fit:
        raise Refusal("no_host", agent=agent)
    if len(fit) == 1:
        return next(iter(fit))
    running, sessions = slots.unfinished_by_host(tx.db), slots.open_by_host(tx.db)

    def rank(name: str) -> tuple[bool, bool, float, float]:
        room, is_shared = fit[name].max_running, not fit[name].reserved_for
        load = running.get(name, 0) / room, sessions.get(name, 0) / room
        return fleet[name].is_away, is_shared, *load

    return min(fit, key=rank)


def to_workspace(tx: Transaction, session: Session, workspace: str, person: str) -> None:
    """Place a session anew once its workspace is known, unless files were sent to its host."""
    if tx.hosts.profile(session.host).has(session.agent, workspace):
        return
    if any(turn.has_files for turn in turns.unfinished(tx.db, session.id)):
        return  # Its turn says what the host lacks.
    wanted = choices.host(tx, Place.of(session))
    with contextlib.suppress(Refusal):
        session.host = choose(tx, session.agent, workspace, person=person, wanted=wanted)
