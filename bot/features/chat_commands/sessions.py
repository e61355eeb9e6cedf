"""Commands that begin, end and name sessions."""

from typing import Annotated

from bot.base.roles import Role
from bot.base.translations import bullets, code
from bot.core import posts
from bot.core.commands import Category, Changes, Needs, Reach, Reply, button, command
from bot.core.jobs import schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.features.chat_commands.my_sessions import FindSessions
from bot.router import new_places, session_groups
from bot.router.admission import assign_member, check_agent
from bot.router.arguments import BadArguments, Rest, Text
from bot.router.call import Call
from bot.sessions import hooks, host_commands, lifecycle, queue, session_config
from storage import chats, sessions, turns
from storage.tables import Session

MAX_LISTED = 20
_MINE = "mine", "我的"


@command(
    "new",
    Category.SESSION,
    role=Role.MEMBER,
    needs=Needs.MAY_START,
    reach=Reach.REQUEST,
    changes=Changes.SESSION,
)
def new(call: Call, text: Text = "") -> Reply:
    """End this session and start afresh, at once if you add a request."""
    ending = [member.latest for member in call.to_each(or_all=True) if member.latest]
    ending += call.guests_sessions
    lifecycle.close_all(call.tx, ending, call.sender.id, state="replaced")
    if not text:
        return call.i18n.markdown("reply.new")
    new_places.start_anew(call, text)
    return None


@command("topic", Category.SESSION, role=Role.MEMBER, needs=Needs.MAY_START, reach=Reach.REQUEST)
def topic(call: Call, text: Text) -> None:
    """Run a request in a thread of its own."""
    new_places.start_apart(call, text)


@command("group", Category.SESSION, role=Role.MEMBER, needs=Needs.MAY_START, reach=Reach.REQUEST)
def group(call: Call, text: Text) -> None:
    """Run a request in a private group of its own."""
    new_places.start_group(call, text)


@command(
    "close",
    Category.SESSION,
    role=Role.MEMBER,
    needs=Needs.SESSION,
    reach=Reach.TEAM,
    changes=Changes.STOPS,
)
def close(call: Call) -> Reply:
    """End this session: stop its turn and empty its queue."""
    session = call.session
    lifecycle.close_all(call.tx, call.guests_sessions, call.sender.id, state="closed")
    return end(call, session)


@button("close", role=Role.MEMBER)
def close_this(call: Call, session_id: str) -> None:
    """Close a session from the console. Its chat is told, since nobody there saw it done."""
    session = call.tx.db.get(Session, session_id)
    if not (session and session.bot == call.place.bot and session.state == "open"):
        raise Refusal("session_closed")
    home = Place.of(session)
    posts.say(call.tx, home, end(call, session))


def end(call: Call, session: Session) -> str:
    lifecycle.close(call.tx, session, call.sender.id, state="closed")
    if not call.owns(session):
        return call.i18n.markdown("guest.closed")
    return call.i18n.markdown("reply.closed", resume=code(f"/resume {session.id[:8]}"))


@command("resume", Category.SESSION, role=Role.MEMBER, reach=Reach.REQUEST, changes=Changes.SESSION)
def resume(call: Call, session_id: str = "") -> Reply:
    """Carry on here with the last session, or with another of this chat's."""
    tx, home, wanted = call.tx, call.home, session_id.lower()
    found = sessions.in_chat(tx.db, home.bot, home.chat, limit=MAX_LISTED, prefix=wanted)
    found = [session for session in found if call.owns(session)]
    ended = [
        session
        for session in found
        if session.state != "open" and (wanted or session.thread == home.thread)
    ]
    if not ended or (wanted and len(found) > 1):
        raise Refusal("nothing_to_resume")
    return "\n\n".join(_reopen(*pair) for pair in _to_resume(call, ended, by_id=bool(wanted)))


def _to_resume(call: Call, ended: list[Session], *, by_id: bool) -> list[tuple[Call, Session]]:
    """Pair team members with sessions to resume: those named, else idle, else the default."""
    if not call.team:
        return [(call, ended[0])]
    last = {session.seat or session.agent: session for session in reversed(ended)}
    if by_id:
        return [(call.to(name), session) for name, session in last.items()]
    able = [member for member in call.to_each(or_all=True) if member.seat in last]
    if not call.addressed.names:
        able = [member for member in able if not member.open_session] or able[:1]
    if not able:
        raise Refusal("nothing_to_resume")
    return [(member, last[member.seat or ""]) for member in able]


def _reopen(call: Call, session: Session) -> str:
    if not session_config.agent_of(call.tx.config, session):
        raise Refusal("agent_gone", agent=session.agent)
    check_agent(call, session.agent)
    if call.open_session:
        lifecycle.close(call.tx, call.session, call.sender.id, state="replaced")
    session.state, session.thread = "open", call.home.thread
    assign_member(call, session)
    key = "reply.resumed" if call.home == call.place else "reply.resumed_in_thread"
    return call.i18n.markdown(key, title=session.title)


@command("sessions", Category.SESSION, role=Role.MEMBER)
def list_sessions(call: Call, text: Annotated[str, Rest("[mine [WORDS]]")] = "") -> Reply:
    """List this chat's latest sessions. In a direct message, `mine` finds yours in every chat."""
    if not text:
        return _of_this_chat(call)
    whose, *words = text.split()
    if whose.casefold() not in _MINE:
        raise BadArguments
    if not (call.message and call.message.is_direct):
        raise Refusal("only_in_direct")
    job = FindSessions(call.place, call.sender, " ".join(words))
    schedule(call.tx, job, call.requester, holds=True)
    return None


def _of_this_chat(call: Call) -> str:
    tx, i18n = call.tx, call.i18n
    found = sessions.in_chat(tx.db, call.place.bot, call.place.chat, limit=MAX_LISTED)
    found = [session for session in found if call.owns(session) or not call.guest]
    lines = (
        i18n.markdown(
            "reply.session_open" if session.state == "open" else "reply.session_closed",
            id=code(session.id[:8]),
            title=session.title
            if call.owns(session)
            else i18n.plain("guest.title", title=session.title),
            agent=session.agent,
            when=f"{tx.config.local(session.created_at):%Y-%m-%d %H:%M}",
        )
        for session in found
    )
    return bullets(lines) or i18n.markdown("reply.no_sessions")


@command("rename", Category.SESSION, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.TEAM)
def rename(call: Call, title: Text) -> Reply:
    """Give this session, and its group, a new title."""
    session = call.session
    session.title = lifecycle.title_for(title)
    hooks.SESSION_RENAMED.send(call.tx, session)
    if not session.thread and (row := chats.session_group(call.tx.db, session.bot, session.chat)):
        row.title = "settled"
        session_groups.rename(call.tx, row, session.title)
    return call.i18n.markdown("reply.renamed", title=session.title)


@command(
    "restart",
    Category.SESSION,
    role=Role.MEMBER,
    needs=Needs.SESSION,
    reach=Reach.TEAM,
    changes=Changes.SESSION,
)
def restart(call: Call) -> Reply:
    """Stop the agent's process. The next turn starts another, with the same conversation."""
    tx = call.tx
    for turn in turns.unfinished(tx.db, call.session.id):
        if turn.state in turns.ACTIVE:
            queue.stop(tx, turn, call.sender.id)
    host_commands.release(tx, call.session)
    return call.i18n.markdown("reply.restarted")
