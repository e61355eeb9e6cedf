"""The sessions that a flow opens for itself, each with a thread and a checkout of its own."""

from dataclasses import replace

from msgspec import structs

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.places import UNPOSTED
from bot.core.refusals import Refusal
from bot.features.flows.plan import FlowRun, Trouble
from bot.link import repository as repo
from bot.link.messages import WorkspaceSpec
from bot.router import admission
from bot.router.call import Call
from bot.sessions import choices, confinement, lifecycle
from connectors.card import Card
from storage import turns
from storage.tables import Session, new_id


def coders(call: Call) -> list[str]:
    """The coding agents that the caller may use, starting with this chat's or thread's."""
    config, here = call.tx.config, usual(call)
    elsewhere = {n for profile in call.tx.hosts.profiles.values() for n in profile.agents or ()}
    fit = (
        name
        for name, agent in config.agents.items()
        if agent.traits.converses
        and (call.role >= Role.OWNER or not agent.owners_only)
        and (name == here or name in elsewhere or agent.is_installed(config.environ))
    )
    return sorted(fit, key=lambda name: name != here)


def first_coder(call: Call) -> str:
    return next(iter(coders(call)), usual(call))


def usual(call: Call) -> str:
    is_known = call.agent in call.tx.config.agents
    return call.agent if is_known else choices.agent(call.tx, call.home)


def open_session(
    call: Call,
    agent: str,
    part: str,
    task: str,
    *,
    beside: Session | None,
    workspace: str | None = None,
    for_others: bool = False,
) -> Session:
    """Open a session in the workspace and on the host of `beside`, or else the named or the chat's.

    Its thread opens with `part.PART` of the catalogue, when it first has a turn. With `for_others`
    it is confined as if others could speak in it, since it gets their work.
    """
    tx, names = call.tx, call.tx.config.agents
    if agent not in names:
        raise Refusal("no_such_agent", name=agent, names=", ".join(names))
    beside = beside if beside and beside.checkout else None
    chosen = choices.workspace(tx, call.home, workspace)
    if beside and beside.workspace:
        chosen = beside.workspace, _spec(beside)
    if not chosen:
        raise Refusal("no_workspace")
    there = tx.hosts.profile(beside.host) if beside else None
    if beside and there and not (there.has(agent, chosen[0]) and there.admits(call.sender.id)):
        raise Refusal("not_on_flows_host", agent=agent, host=beside.host)
    session = lifecycle.begin(
        tx,
        replace(call.place, thread=UNPOSTED + new_id()),
        task,
        agent=agent,
        workspace=chosen[0],
        host=beside.host if beside else None,
        person=call.sender.id,
    )
    if agent == choices.agent(tx, call.home):
        session.model = choices.model(tx, call.home)
    lifecycle.set_workspace(
        session, chosen[0], structs.replace(lifecycle.apart(chosen[1]), worktrees=True)
    )
    session.has_outside_code = bool(beside and beside.has_outside_code)
    # A flow works in the checkout before any turn does, so this cannot wait for the queue.
    for_others |= bool(beside and (beside.sandbox or confinement.is_on_others_branch(beside)))
    for_others |= admission.others_can_speak(call, agent)
    if confinement.is_required(tx, session, for_others=for_others):
        confinement.confine(tx, session)
    opening = call.i18n.note(f"part.{part}", agent=agent, task=session.title)
    session.opening = encode(Card(notes=(opening,)))
    admission.check_request(replace(call, latest=session, message=None), task)
    return session


def withhold_copies(session: Session) -> None:
    """Keep the files of `copy`, which are often secrets, from outsiders' code."""
    session.checkout = encode(structs.replace(_spec(session), copy=()))


def start_at(run: FlowRun, ground: repo.Ground, *sessions: str) -> None:
    for session in map(run.session, sessions):
        spec = structs.replace(_spec(session), start=ground.start, base=ground.target)
        session.checkout = encode(spec)


def close_session(
    run: FlowRun, session_id: str, *, discard: bool, is_handed_in: bool = False
) -> None:
    """Close a session. Unless `discard` is set, a checkout with work stays, and is reported."""
    if not (session := run.tx.db.get(Session, session_id)):
        return
    lifecycle.close(
        run.tx, session, run.flow.asker, state="closed", discard=discard, is_handed_in=is_handed_in
    )
    if not turns.of_session(run.tx.db, session_id):
        run.tx.db.delete(session)


def give_up(run: FlowRun, trouble: Trouble) -> None:
    run.progress.notice = trouble
    run.end("failed", "failure")


def _spec(session: Session) -> WorkspaceSpec:
    spec = lifecycle.checkout_of(session)
    assert spec
    return spec
