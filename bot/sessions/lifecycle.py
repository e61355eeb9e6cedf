"""Opening and closing sessions."""

from collections.abc import Iterable
from typing import Literal

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.base.translations import code, one_line
from bot.config.load import missing_agents
from bot.core import posts
from bot.core.jobs import Requester, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.values import Upstream
from bot.sessions import (
    choices,
    confinement,
    hooks,
    host_commands,
    isolation,
    next_ids,
    placement,
    queue,
    session_config,
)
from bot.sessions.checkout_removal import RemoveCheckout
from storage import turns
from storage.tables import Session, new_id

MAX_TITLE = 50


def title_for(prompt: str) -> str:
    return one_line(prompt[: 10 * MAX_TITLE], MAX_TITLE)


def begin(
    tx: Transaction,
    home: Place,
    prompt: str,
    *,
    agent: str | None = None,
    workspace: str | None = None,
    host: str | None = None,
    person: str = "",
) -> Session:
    """Open a session, on `host` or the best one open to `person`. Raises `Refusal`."""
    name, chosen = agent or choices.agent(tx, home), choices.workspace(tx, home, workspace)
    there, wanted = placement.name_of(*chosen) if chosen else None, choices.host(tx, home)
    session = Session(
        bot=home.bot,
        chat=home.chat,
        thread=home.thread,
        title=title_for(prompt),
        agent=name,
        host=host or placement.choose(tx, name, there, person=person, wanted=wanted),
        driver="",
        permissions="auto",
        commands="",
        created_at=tx.now,
    )
    set_agent(tx, session, name)
    session.model = None if agent else choices.model(tx, home)
    session.effort = choices.effort(tx, home, name)
    if chosen:
        set_workspace(session, *chosen)
        session.id = next_ids.take(tx, session.host, chosen[1])
    tx.db.add(session)
    if not tx.config.agents[name].traits.converses and (installs := missing_agents(tx.config)):
        install = code(installs[0])
        hint = tx.i18n(home).markdown("turn.fallback_agent", agent=name, install=install)
        posts.say(tx, home, hint)
    return session


def set_agent(tx: Transaction, session: Session, name: str) -> None:
    """Make this the session's agent, with no conversation yet. The mode can only get stricter."""
    agent = tx.config.agents[name]
    session.agent, session.driver, session.model, session.resume = name, agent.driver, None, None
    loosest = session_config.loosest_mode(tx.config, agent)
    session.permissions = session_config.strictest(session.permissions, loosest)
    session.commands = " ".join(agent.command_names)
    session.is_fork, session.mode_chosen_over, session.effort = False, None, None


def fork(tx: Transaction, original: Session, home: Place, prompt: str) -> Session:
    copy = Session(**original.model_dump())
    copy.id, copy.chat, copy.thread, copy.created_at = new_id(), home.chat, home.thread, tx.now
    copy.title, copy.state, copy.is_fork, copy.goal = title_for(prompt), "open", True, None
    copy.proposal = None
    if spec := checkout_of(original):
        source = (original.is_fork and spec.fork_of) or original.id
        copy.checkout = encode(replace(apart(spec), fork_of=source))
    agent = session_config.agent_of(tx.config, original)
    if spec and spec.worktrees and not spec.sandbox and agent and not agent.traits.forks_elsewhere:
        copy.resume, copy.is_fork = None, False
        posts.say(tx, home, tx.i18n(home).markdown("checkout.recap", agent=copy.agent))
    tx.db.add(copy)
    return copy


def set_workspace(session: Session, workspace: str, spec: link.WorkspaceSpec) -> None:
    spec = replace(spec, sandbox=decode(session.sandbox, link.Sandbox) if session.sandbox else None)
    spec = replace(spec, name=placement.name_of(workspace, spec), fork_of=None, moves_from=None)
    session.workspace = workspace
    isolation.store(session, spec)


def start_on(tx: Transaction, session: Session, upstream: Upstream) -> None:
    """Have a session that has not run yet begin on someone else's branch, in its own checkout."""
    spec = checkout_of(session)
    assert spec
    isolation.store(session, replace(spec, upstream=upstream, worktrees=True))
    session.has_outside_code = bool(upstream.url)
    confinement.confine_others_branch(tx, session)


def apart(spec: link.WorkspaceSpec) -> link.WorkspaceSpec:
    """The workspace for a session that takes over another's code, but not its pull request.

    What `copy` names is often secret, so someone else's code does not get it there either.
    """
    return replace(spec, upstream=None, copy=() if spec.is_foreign else spec.copy)


def checkout_of(session: Session) -> link.WorkspaceSpec | None:
    return decode(session.checkout, link.WorkspaceSpec) if session.checkout else None


def close(
    tx: Transaction,
    session: Session,
    by: str,
    *,
    state: Literal["closed", "replaced"],
    quietly: bool = False,
    discard: bool = False,
    is_handed_in: bool = False,
) -> None:
    """Close a session and stop its turns. `discard` drops the work in its checkout.

    If the work `is_handed_in`, another checkout has it, so nobody is told what became of this one.
    """
    was_open, session.state = session.state == "open", state
    if not (was_open or discard):
        return
    for turn in turns.unfinished(tx.db, session.id):
        queue.stop(tx, turn, by)
    host_commands.release(tx, session)
    hooks.SESSION_CLOSED.send(tx, session)
    if discard or not any(
        keep(tx, session) for keep in tx.registry.listeners(hooks.KEEPS_CHECKOUT)
    ):
        remove_checkout(tx, session, by, quietly=quietly, discard=discard, tell=not is_handed_in)


def remove_checkout(
    tx: Transaction,
    session: Session,
    by: str,
    *,
    quietly: bool = False,
    discard: bool = False,
    tell: bool = True,
) -> None:
    """Have the host remove a closed session's checkout, unless that holds work."""
    if (spec := checkout_of(session)) and spec.is_private:
        # If it is resumed, it must not copy its original's later changes.
        session.checkout = encode(replace(spec, fork_of=None))
        place = Place.of(session)
        removal = link.RemoveWorktree(session.id, spec, discard)
        title = session.title if quietly else None
        job = RemoveCheckout(session.host, removal, place if tell else None, title)
        schedule(tx, job, None if quietly else Requester(place, by))


def close_all(
    tx: Transaction, sessions: Iterable[Session], by: str, *, state: Literal["closed", "replaced"]
) -> None:
    for session in sessions:
        close(tx, session, by, state=state)
