"""Commands and buttons about the machines that sessions live on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.core.commands import Category, Changes, Reply, button, command
from bot.core.refusals import Refusal
from bot.features.cluster import moves
from bot.router import late_presses
from bot.router.call import Call
from bot.sessions import choices
from storage import chats, sessions, slots, turns
from storage.tables import Session


@command("hosts", Category.AGENT, role=Role.MEMBER)
def list_hosts(call: Call) -> Reply:
    """List the machines that run agents, and how busy each is."""
    i18n, fleet, db = call.i18n, call.tx.hosts, call.tx.db
    running, open_ = (
        Counter(entry.host for entry in slots.working(db)),
        slots.open_by_host(db),
    )
    lines = []
    for name, profile in fleet.profiles.items():
        parts = [
            i18n.markdown(
                "hosts.line",
                host=name,
                health=i18n.plain(f"health.{fleet.health(name)}"),
                running=running[name],
                room=profile.max_running,
                sessions=open_.get(name, 0),
            )
        ]
        if profile.agents and profile.workspaces:
            has = {"agents": _names(profile.agents), "workspaces": _names(profile.workspaces)}
            parts.append(i18n.markdown("hosts.has", **has))
        if profile.reserved_for:
            people = (call.tx.name_of(call.place.bot, person) for person in profile.reserved_for)
            parts.append(i18n.markdown("hosts.reserved", people=", ".join(sorted(people))))
        if (problem := fleet[name].problem) and call.role == Role.OWNER:
            parts.append(code(problem))
        lines.append(" · ".join(parts))
    return bullets(lines) or i18n.markdown("hosts.none")


@command("host", Category.AGENT, role=Role.MEMBER, changes=Changes.CHOICE)
def pick_host(call: Call, name: str = "") -> Reply:
    """Show this session's host, or pick the one for new sessions. `auto` goes back."""
    tx, session, known = call.tx, call.open_session, call.tx.hosts.profiles
    if name.lower() not in ("", "auto", *known):
        raise Refusal("unknown_host", name=name, names=_names(known))
    if name := name.lower():
        if not (name == "auto" or known[name].admits(call.sender.id)):
            raise Refusal("host_reserved", host=name)
        chosen = chats.editable(tx.db, call.place.bot, call.place.chat, call.choice_thread)
        chosen.host = None if name == "auto" else name
    wanted = choices.host(tx, call.home)
    said = call.i18n.markdown("hosts.picked" if wanted in known else "hosts.auto", host=wanted)
    if not session:
        return said
    if name in moves.targets(tx, session, call.sender.id):
        card = moves.offer(tx, call.place, session, [name])
        return replace(card, text=f"{said}\n\n{card.text}")
    return f"{call.i18n.markdown('hosts.here', host=session.host)} {said}"


@button("move", role=Role.MEMBER)
def offer_move(call: Call, turn_id: str) -> Reply:
    turn = turns.get(call.tx.db, turn_id)
    if not (turn and turn.state in turns.UNFINISHED):
        raise late_presses.on_turn(call, turn)
    session = sessions.of(call.tx.db, turn)
    among = moves.targets(call.tx, session, call.sender.id)
    return moves.offer(call.tx, call.place, session, among)


@button("rehome", role=Role.MEMBER, changes="host")
def move(call: Call, target: str) -> None:
    """Move a session. The button names the old host, so that a second press moves nothing."""
    session_id, old, new = target.split(":")
    session = call.tx.db.get(Session, session_id)
    if not (session and session.state == "open" and session.host == old):
        late = late_presses.from_audit(call, "move session", f"{session_id} {old} ", "late_moved")
        raise late or Refusal("stale_move")
    if not call.tx.hosts.profile(old).admits(call.sender.id) and call.role < Role.OWNER:
        raise Refusal("host_reserved", host=old)
    if new not in moves.targets(call.tx, session, call.sender.id):
        raise Refusal("host_unfit", host=new, agent=session.agent)
    moves.move(call.tx, session, new, call.sender.id)


def _names(names: Iterable[str]) -> Markdown:
    return Markdown(", ".join(map(code, sorted(names))))
