"""Changing who is on a team. As with `/agent`, in a thread the change is for that thread alone."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.features.teams import dispatch
from bot.router import addressing, seats
from bot.router.admission import check_agent
from bot.router.call import Call
from bot.router.seats import Team
from bot.sessions import choices, lifecycle, queue
from storage import chats, teams, turns

MAX_MEMBERS = 8
MAX_BRIEF = 4000


def add(call: Call, names: Sequence[str]) -> str:
    """Add members. The agent that was there alone becomes the first, and the default."""
    call = _where_it_counts(call)
    team = call.team or Team((call.agent,)).with_model(
        call.agent, choices.model(call.tx, call.home)
    )
    for name in names:
        check_agent(call, name)
    members = tuple(dict.fromkeys((*team.members, *names)))
    if members == team.members:
        raise Refusal("on_team_already", names=", ".join(names))
    if len(members) > MAX_MEMBERS:
        raise Refusal("team_full", limit=MAX_MEMBERS)
    for name in members:
        if name.lower() in addressing.RESERVED or not addressing.NAME.fullmatch(name):
            raise Refusal("unfit_name", name=code(name))
    return _change(call, structs.replace(team, members=members))


def remove(call: Call, names: Sequence[str]) -> str:
    """Remove members, and stop their work in every thread that has this team."""
    call, team = _with_team(call, names)
    tx, home = call.tx, call.home
    if not (members := tuple(member for member in team.members if member not in names)):
        raise Refusal("last_member")
    seats.store(tx, home, team)  # Seats the session that began alone, if there is one.
    for session in teams.member_sessions(tx.db, home.bot, home.chat):
        own = chats.settings(tx.db, home.bot, home.chat, session.thread)
        if session.thread == home.thread or not (home.thread or own.agent):
            if session.seat in names:
                lifecycle.close(tx, session, call.sender.id, state="replaced")
            elif len(members) == 1:
                session.seat = None
    reply = _change(call, structs.replace(team, members=members))
    dispatch.review_all(tx, home.bot, home.chat)
    queue.reconsider(tx)  # Sessions that have left a team may no longer take turns in a folder.
    return reply


def make_default(call: Call, name: str) -> str:
    call, team = _with_team(call, [name])
    check_agent(call, name)
    return _change(call, team.led_by(name))


def brief(call: Call, text: str) -> str:
    call.require(Role.MEMBER)  # Whoever `command_roles` lets in: members' turns are told this.
    call, team = _with_team(call)
    if len(text) > MAX_BRIEF:
        raise Refusal("brief_too_long", limit=MAX_BRIEF)
    return _change(call, structs.replace(team, brief=text))


def choose_model(call: Call, model: str | None) -> bool:
    if call.team:
        there, team = _with_team(call)
        seats.store(call.tx, there.home, team.with_model(call.agent, model))
    return bool(call.team)


def choose_agent(call: Call, name: str) -> str | None:
    return make_default(call, name) if call.team else None


def listing(call: Call) -> str:
    call = _where_it_counts(call)
    i18n = call.i18n
    if not (team := call.team):
        known = Markdown(", ".join(map(code, call.tx.config.agents)))
        return i18n.markdown("team.none", agent=call.agent, names=known)
    lines = bullets(_line(call.to(member)) for member in team.members)
    parts = [i18n.markdown("team.heading"), lines]
    parts += [i18n.markdown("team.brief", text=team.brief)] if team.brief else []
    return "\n\n".join((*parts, i18n.markdown("team.how", example=code(f"@{team.members[1]}"))))


def _line(call: Call) -> str:
    assert call.team
    i18n, session = call.i18n, call.open_session
    line = turns.unfinished(call.tx.db, session.id) if session else []
    key = "team.default" if call.seat == call.team.members[0] else "team.member"
    state = f" · {i18n.plain(f'state.{line[0].state}')}" if line else ""
    return i18n.markdown(key, name=code(f"@{call.seat}")) + state


def _where_it_counts(call: Call) -> Call:
    home = Place(call.home.bot, call.home.chat, call.choice_thread)
    return replace(call, addressed=addressing.Addressed()).living_at(home)


def _with_team(call: Call, members: Sequence[str] = ()) -> tuple[Call, Team]:
    call = _where_it_counts(call)
    if not call.team:
        raise Refusal("no_team")
    for name in members:
        if name not in call.team.members:
            raise call.not_on_team(name)
    return call, call.team


def _change(call: Call, team: Team) -> str:
    seats.store(call.tx, call.home, team)
    return listing(call)
