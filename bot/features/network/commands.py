"""/network, and the buttons that allow a refused host."""

import re
from typing import Literal

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.core.commands import Category, Reach, Reply, button, command
from bot.core.refusals import Decided, Refusal
from bot.features.network import grants
from bot.features.network.card import can_be_allowed, name_of, refusals_of
from bot.features.network.grants import Scope
from bot.link import messages as link
from bot.link.destinations import ALL, Destination
from bot.router import pressed_turns
from bot.router.arguments import BadArguments
from bot.router.call import Call
from bot.sessions import card, choices, placement
from storage import network_grants, turns
from storage.tables import Session, Turn
from storage.tables.network_grants import NetworkGrant

LOOK_BACK = 5
"""The latest turns of a session whose refusals a command knows of."""


@command("network", Category.AGENT, role=Role.MEMBER, reach=Reach.MEMBER)
def network(
    call: Call,
    action: Literal["allow", "remove"] | None = None,
    host: str = "",
    scope: Literal["session", "workspace"] | None = None,
) -> Reply:
    """Show the hosts that the sandbox may reach. An owner can allow more, and remove them."""
    if not action:
        return _listing(call)
    call.require(Role.OWNER)
    if not host:
        raise BadArguments
    destination, session = _destination(host), call.open_session
    if action == "remove":
        return _remove(call, destination, scope)
    if destination.is_loopback or (destination.address and destination.address.is_link_local):
        raise Refusal("closed_host", host=code(str(destination)))
    # A private address is opened only if the owner has typed it, or was shown it for this name.
    refused = ((Destination.parse(it.destination), it.address) for it in _refusals(call))
    shown = (
        at for it, at in refused if at and it.host == destination.host and destination.covers(it)
    )
    address = destination.host if destination.address else next(shown, "")
    reply = _allow(call, session, link.HostGrant(str(destination), address), scope or "session")
    return reply if address else f"{reply} {call.i18n.markdown('network.public_only')}"


@button("allow_host", role=Role.OWNER)
def allow_host(call: Call, target: str) -> Reply:
    turn_id, _, choice = target.partition(":")
    index, _, scope = choice.partition(":")
    turn, session = pressed_turns.in_open_session(call, turn_id)
    refusal = {str(n): refusal for n, refusal in enumerate(refusals_of(turn))}.get(index)
    if not (refusal and can_be_allowed(refusal)):
        raise Refusal("late_forgotten")
    for grant in grants.of_session(call.tx, session):
        if grants.lifts(grant, refusal) and (grant.workspace or scope == "session"):
            raise Decided("late_host_allowed", who=grant.by, host=name_of(refusal))
    wanted = link.HostGrant(name_of(refusal), refusal.address)
    reply = _allow(call, session, wanted, "workspace" if scope == "workspace" else "session")
    card.draw(call.tx, turn)
    return reply


def _destination(typed: str) -> Destination:
    # A platform may have made a link of it.
    typed = re.sub(r"^\[(.+)\]\(.*\)$", r"\1", typed)
    try:
        if (typed := typed.strip("`<>")).lower() == ALL:
            raise ValueError(typed)
        return Destination.parse(typed)
    except ValueError:
        raise Refusal("bad_host", host=code(typed[:80])) from None


def _allow(call: Call, session: Session | None, wanted: link.HostGrant, scope: Scope) -> str:
    tx, name = call.tx, wanted.destination
    grant = NetworkGrant(destination=name, address=wanted.address, by=call.sender.id, at=tx.now)
    if scope == "workspace":
        grant.workspace = _workspace(call, session)
    elif session:
        grant.session_id = session.id
    else:
        raise Refusal("host_without_session", host=Markdown(name))
    grants.add(tx, grant)
    tx.audit(call.place, call.sender.id, "allow host", _detail(grant))
    _redraw(call, session)
    return call.i18n.markdown(
        f"network.allowed_{scope}", host=_shown(grant), workspace=grant.workspace or ""
    )


def _remove(call: Call, destination: Destination, scope: Scope | None) -> Reply:
    name = str(destination)
    found = [
        grant
        for grant in _granted(call)
        if _is_meant(grant, destination) and scope in (None, _scope_of(grant))
    ]
    if not found:
        raise Refusal("no_such_host", host=code(name))
    for grant in found:
        call.tx.audit(call.place, call.sender.id, "remove host", _detail(grant))
    grants.remove(call.tx, found)
    _redraw(call, call.open_session)
    return call.i18n.markdown("network.removed", host=code(name))


def _is_meant(grant: NetworkGrant, typed: Destination) -> bool:
    """A host that is typed without a port stands for each of its entries."""
    granted = Destination.parse(grant.destination)
    return granted.host == typed.host and typed.port in (None, granted.port)


def _listing(call: Call) -> Reply:
    i18n, granted, agent = call.i18n, _granted(call), call.tx.config.agents.get(call.agent)
    waiting = (it for it in _refusals(call) if not any(grants.lifts(by, it) for by in granted))
    groups = {
        "configured": map(code, agent.network if agent else ()),
        "of_workspace": (_shown(grant) for grant in granted if grant.workspace),
        "of_session": (_shown(grant) for grant in granted if grant.session_id),
        "refused": (_shown(link.HostGrant(name_of(it), it.address)) for it in waiting),
    }
    lines = [
        i18n.markdown(f"network.{kind}", hosts=Markdown(hosts))
        for kind, found in groups.items()
        if (hosts := ", ".join(dict.fromkeys(found)))
    ]
    is_outside = call.open_session and not call.open_session.sandbox
    lead = i18n.markdown("network.unconfined" if is_outside else "network.defaults")
    return f"{lead}\n\n{bullets(lines)}".strip()


def _workspace(call: Call, session: Session | None) -> str:
    if session and (key := grants.workspace_of(session)):
        return key
    if not (chosen := choices.workspace(call.tx, call.home)):
        raise Refusal("no_workspace")
    return placement.name_of(*chosen) or chosen[1].path


def _granted(call: Call) -> list[NetworkGrant]:
    if session := call.open_session:
        return grants.of_session(call.tx, session)
    return network_grants.of(call.tx.db, None, _workspace(call, None))


def _refusing_turns(call: Call, session: Session | None) -> list[Turn]:
    latest = turns.last_started(call.tx.db, session.id, limit=LOOK_BACK) if session else []
    return [turn for turn in latest if turn.refused_hosts]


def _refusals(call: Call) -> list[link.HostRefused]:
    return [it for turn in _refusing_turns(call, call.open_session) for it in refusals_of(turn)]


def _redraw(call: Call, session: Session | None) -> None:
    for turn in _refusing_turns(call, session):
        card.draw(call.tx, turn)


def _scope_of(grant: NetworkGrant) -> Scope:
    return "session" if grant.session_id else "workspace"


def _shown(grant: NetworkGrant | link.HostGrant) -> Markdown:
    name, is_plain = (
        code(grant.destination),
        grant.address in ("", Destination.parse(grant.destination).host),
    )
    return name if is_plain else Markdown(f"{name} ({code(grant.address)})")


def _detail(grant: NetworkGrant) -> str:
    at = f" at {grant.address}" if grant.address else ""
    return f"{grant.destination}{at} for {_scope_of(grant)} {grant.session_id or grant.workspace}"
