"""The one gate that every turn passes on its way into a queue."""

from dataclasses import replace
from typing import cast

from msgspec import structs

from bot.base.roles import Role
from bot.config.bots import WhenBusy
from bot.core.jobs import schedule
from bot.core.refusals import Refusal
from bot.router import hooks, seats, session_groups, workspace_picker
from bot.router.call import Call
from bot.sessions import (
    audience,
    budgets,
    busy,
    card,
    choices,
    confinement,
    context,
    lifecycle,
    preparation,
    queue,
)
from bot.sessions.attachments import MAX_FILES, MAX_MEGABYTES
from bot.sessions.excerpts import as_typed
from bot.sessions.preparation import Prepare
from connectors.base import History
from connectors.model import Attachment, Message
from storage import spend, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

MAX_KILOBYTES = 200


def admit(call: Call, prompt: str, *, origin: Origin = Origin.MESSAGE) -> str:
    """Queue a turn for each agent named, in a new session if it has none. Raises `Refusal`."""
    ids = []
    for member in addressees(call):
        submit(member, turn := draft(member, prompt, origin))
        ids.append(turn.id)
    return f"turn {', '.join(ids)}"


def addressees(call: Call) -> list[Call]:
    """A call for each member addressed. `@team` means the members that the caller may use."""
    named = call.to_each()
    if not call.addressed.is_for_all:
        return named
    return [member for member in named if not _refusal_for(member, member.agent)] or named


def draft(call: Call, prompt: str, origin: Origin) -> Turn:
    tx = call.tx
    session = session_for(call, as_typed(prompt, origin, call.i18n))
    there = replace(call.place, thread=call.place.thread or call.home.thread)
    if not (
        session.workspace
        or any(turns.unfinished(tx.db, session.id) for session in call.open_sessions)
    ):
        asking, pickers = replace(call, place=there, message=None), hooks.PICKS_WORKSPACE
        if not any(picks(asking, session, prompt) for picks in tx.registry.listeners(pickers)):
            workspace_picker.offer(asking)
    message = call.message
    turn = Turn(
        session_id=session.id,
        state="queued",
        has_files=bool(_attachments(call)),
        message=message.id if message else None,
        is_editable=bool(message and call.addressed.text == prompt and origin is Origin.MESSAGE),
        origin=Origin.BOT if call.sender.is_bot and origin is Origin.MESSAGE else origin,
        is_planning=session.is_planning,
        is_shared=not session.sandbox and others_can_speak(call, session.agent),
        asker=call.sender.id,
        role=str(call.role),
        grant_id=_counted_grant(call),
        day=tx.today,
        thread=there.thread,
        prompt=prompt,
        created_at=tx.now,
    )
    if message:
        session.is_direct = message.is_direct and message.chat == session.chat
        _prepare(call, message, session, turn)
    return turn


def others_can_speak(call: Call, agent: str) -> bool:
    """Whether anyone but an owner can speak to an agent where the caller's message puts it."""
    message, configured = call.message, call.tx.config.agents.get(agent)
    is_in_group = message and not (message.is_direct and message.chat == call.home.chat)
    return call.role < Role.OWNER or bool(
        is_in_group
        and not (configured and configured.hears_only_owners)
        and audience.goes_beyond_owners(call.tx, call.home.bot)
    )


def session_for(call: Call, prompt: str) -> Session:
    """Get or open the caller's session, if they may ask this of it. Raises `Refusal`."""
    check_request(call, prompt)
    if (session := call.open_session) and not _is_in_open_workspace(call, session):
        # The chat was opened for another workspace since, and a guest cannot say /new.
        lifecycle.close(call.tx, session, call.sender.id, state="replaced", quietly=True)
    if not (session := call.open_session):
        quoted = call.message.quoted[:1] if call.message else ()
        session = _reopen_or_begin(call, prompt or "".join(quote.text for quote in quoted))
        asked_in = replace(call.place, chat=call.message.chat) if call.message else call.place
        choices.use_up(call.tx, asked_in, call.sender.id, session)
    _check_session(call, session)
    return session


def submit(call: Call, turn: Turn) -> None:
    tx = call.tx
    queue.enqueue(tx, turn)
    for hear in tx.registry.listeners(hooks.TURN_ASKED):
        hear(call, turn)
    busy.on_arrival(tx, turn, when_busy(call))
    session_groups.note_turn(tx, tx.db.get_one(Session, turn.session_id), turn)


def _prepare(call: Call, message: Message, session: Session, turn: Turn) -> None:
    """Fetch what the message needs in a job. Most need nothing, and are ready at once."""
    bot, agent = call.tx.bots[session.bot], call.tx.config.agents.get(session.agent)
    converses = bool(agent and agent.traits.converses)
    with_earlier, heard = _unheard_thread(call, message, session) if converses else (False, None)
    people = context.people_in([message]) if converses else (message.sender, *message.mentions)
    if message.attachments or message.unfetched or with_earlier or bot.names.missing(people):
        turn.state = "preparing"
        job = Prepare(
            turn.id,
            session.host,
            bot.name,
            message,
            converses,
            with_earlier,
            when_busy(call),
            heard,
        )
        schedule(call.tx, job, card.requester_of(call.tx, turn))
    else:
        preparation.describe(call.tx, turn, message, bot)


def _unheard_thread(call: Call, message: Message, session: Session) -> tuple[bool, str | None]:
    """Whether the thread may hold messages that are new to a session, and the last that is not."""
    if not (message.thread and _has_past(call)):
        return False, None
    heard = turns.last_heard_in(call.tx.db, session.id, message.thread)
    # In its own thread and in a direct chat, a session hears each message as it comes.
    hears_all = heard and (message.is_direct or session.thread == message.thread)
    return not hears_all and isinstance(call.tx.bots[session.bot].connector, History), heard


def check_request(call: Call, prompt: str) -> None:
    """Raise any `Refusal` that can be known before there is a session. Nothing is changed."""
    attachments = [file for file in _attachments(call) if not file.is_quoted]
    message, agent = call.message, call.agent
    if message and message.unreadable and not prompt.strip():
        raise Refusal("unreadable_kind", kind=message.unreadable)
    refers = message and (message.quoted or message.unfetched or _hears_thread(call, agent))
    if not (prompt.strip() or _attachments(call) or refers):
        raise Refusal("unreadable")
    if len(prompt.encode()) > MAX_KILOBYTES * 1024:
        raise Refusal("text_too_long", limit=MAX_KILOBYTES)
    if len(attachments) > MAX_FILES:
        raise Refusal("too_many_files", limit=MAX_FILES)
    for file in attachments:
        if (file.size or 0) > MAX_MEGABYTES * 2**20:
            raise Refusal("file_too_big", name=file.name, limit=MAX_MEGABYTES)
    if call.role == Role.GUEST and not turns_left(call):
        raise Refusal("grant_spent" if _counted_grant(call) else "quota_spent")
    if reading := budgets.exhausted(call.tx, call.place, call.sender.id):
        raise Refusal("over_budget", reading=reading)
    check_agent(call, agent)


def _hears_thread(call: Call, agent: str) -> bool:
    """Whether a conversing agent is told what others have said in the thread."""
    configured = call.tx.config.agents.get(agent)
    return bool(_has_past(call) and configured and configured.traits.converses)


def _has_past(call: Call) -> bool:
    """Whether the message is answered in its own thread, and is not the first one there."""
    message = call.message
    return bool(message and message.thread == call.place.thread and not call.is_top_level)


def check_agent(call: Call, name: str) -> None:
    if refusal := _refusal_for(call, name):
        raise refusal


def _refusal_for(call: Call, name: str) -> Refusal | None:
    if not (agent := call.tx.config.agents.get(name)):
        return None  # The turn says so, and what to do about it.
    if agent.owners_only and call.role < Role.OWNER:
        return Refusal("owners_only", agent=name)
    if call.role == Role.GUEST and not agent.holds_guests_to(call.bot.guest_permissions):
        return Refusal("not_for_guests", agent=name)
    return None


def when_busy(call: Call) -> WhenBusy:
    chosen = cast(WhenBusy | None, call.tx.settings(call.place).when_busy)
    return chosen or call.bot.when_busy or call.tx.config.when_busy


def turns_left(call: Call) -> int:
    tx, grant = call.tx, call.rights.grant
    quota = grant.turns if grant and grant.turns else call.bot.guest_turns_per_day
    used = spend.guest_turns(
        tx.db, call.place.bot, call.sender.id, grant=_counted_grant(call), day=tx.today
    )
    return max(quota - used, 0)


def _is_in_open_workspace(call: Call, session: Session) -> bool:
    return not call.owns(session) or call.rights.only_workspace in (None, session.workspace)


def _check_session(call: Call, session: Session) -> None:
    _require_own(call, session)
    check_agent(call, session.agent)
    if not _is_in_open_workspace(call, session):
        raise Refusal("workspace_not_open")
    if not call.tx.hosts.profile(session.host).admits(call.sender.id):
        raise Refusal("host_reserved", host=session.host)


def _require_own(call: Call, session: Session) -> None:
    if not call.owns(session):
        raise Refusal("guests_session" if session.guest else "members_session")


def _reopen_or_begin(call: Call, prompt: str) -> Session:
    if not call.may_start:
        raise Refusal("no_session")
    for hear in call.tx.registry.listeners(hooks.SESSION_ASKED):
        hear(call)
    may_reopen = call.latest and _is_in_open_workspace(call, call.latest)
    if call.latest and may_reopen and (session := session_groups.reopen(call.tx, call.latest)):
        return assign_member(call, session)
    workspace = None
    if call.role == Role.GUEST:
        workspace = call.rights.only_workspace or choices.for_guest(call.tx, call.home)
    return begin(call, prompt, workspace=workspace)


def begin(
    call: Call,
    prompt: str,
    *,
    agent: str | None = None,
    workspace: str | None = None,
    host: str | None = None,
) -> Session:
    """Open a session. A team member's gets the workspace and the host of the others."""
    tx, mates = call.tx, call.open_sessions
    if call.seat and call.seat not in tx.config.agents:
        raise Refusal("member_gone", agent=call.seat)
    host = mates[0].host if mates else host
    if (
        mates
        and (there := tx.hosts.profiles.get(host or ""))
        and not (there.has(call.agent, mates[0].workspace) and there.admits(call.sender.id))
    ):
        raise Refusal("not_on_teams_host", agent=call.agent, host=host)
    session = lifecycle.begin(
        tx,
        call.home,
        prompt,
        agent=call.seat or agent,
        workspace=workspace,
        host=host,
        person=call.sender.id,
    )
    session.guest = call.guest
    if call.team:
        session.model = call.team.models.get(session.agent)
    elif agent and agent == choices.agent(tx, call.home):
        session.model = choices.model(tx, call.home)
    if mates and mates[0].workspace and (spec := lifecycle.checkout_of(mates[0])):
        if spec.upstream and not spec.upstream.start:  # That branch is the teammate's own.
            spec = structs.replace(spec, upstream=None)
        lifecycle.set_workspace(session, mates[0].workspace, spec)
        session.has_outside_code = mates[0].has_outside_code
        confinement.confine_others_branch(tx, session)
    return assign_member(call, session)


def assign_member(call: Call, session: Session) -> Session:
    """Assign an open session to the team member who is addressed, or to no team."""
    _require_own(call, session)
    session.seat = call.seat
    if call.team:
        seats.establish(call.tx, call.home, call.team)
    return session


def _counted_grant(call: Call) -> str | None:
    grant = call.rights.grant
    return grant.id if grant and grant.turns else None


def _attachments(call: Call) -> tuple[Attachment, ...]:
    return call.message.attachments if call.message else ()
