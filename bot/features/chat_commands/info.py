"""Commands that only show information."""

from collections.abc import Iterator

from bot.base.roles import Role
from bot.base.translations import bullets, code
from bot.core.commands import Category, Reach, Reply, command
from bot.router.call import Call
from bot.router.hooks import STATUS_EXTRAS
from bot.sessions import background_notes, choices, folder_locks, parking, session_config
from connectors.card import Button, Card
from storage import turns
from storage.tables import Session


@command("status", Category.SESSION, role=Role.GUEST, reach=Reach.REQUEST)
def status(call: Call) -> Reply:
    """Show this session's agent, workspace, queue and spend."""
    tx, i18n = call.tx, call.i18n
    lines: list[str] = []
    buttons: list[Button] = []
    for member in call.to_each(or_all=True):
        lines += _lines(member)
        for give in tx.registry.listeners(STATUS_EXTRAS) if member.open_session else ():
            extra = give(member, member.session)
            lines += [extra.text] if extra.text else []
            buttons += extra.buttons
    if call.role == Role.OWNER:
        for name, bot in tx.bots.items():
            key = "status.connected" if bot.is_connected else "status.disconnected"
            lines.append(i18n.markdown(key, bot=name, reason=bot.problem))
    return Card(text=bullets(lines), buttons=tuple(buttons))


def _lines(call: Call) -> Iterator[str]:
    if session := call.open_session:
        yield from _session_lines(call, session)
    else:
        chosen = choices.workspace(call.tx, call.home)
        workspace = chosen[0] if chosen else call.i18n.plain("status.to_pick")
        key = "status.no_member_session" if call.team else "status.no_session"
        yield call.i18n.markdown(key, agent=call.agent, workspace=workspace)


def _session_lines(call: Call, session: Session) -> Iterator[str]:
    i18n, db, agent = call.i18n, call.tx.db, session_config.agent_of(call.tx.config, session)
    mode = session_config.mode_of(call.tx.config, session, agent) if agent else session.permissions
    yield i18n.markdown("status.title", id=code(session.id[:8]), title=session.title)
    yield i18n.markdown(
        "status.session",
        agent=f"{session.agent} ({session.model})" if session.model else session.agent,
        workspace=session.workspace or i18n.plain("status.to_pick"),
        permissions=code(mode),
    )
    if call.tx.config.link:
        yield i18n.markdown("hosts.here", host=session.host)
    unfinished = turns.unfinished(db, session.id)
    if line := [turn for turn in unfinished if turn.state != "parked"]:
        state = i18n.plain(f"state.{line[0].state}")
        yield i18n.markdown("status.busy", state=state, waiting=len(line) - 1)
    elif not unfinished:
        yield i18n.markdown("status.idle")
    yield from parking.describe(call.tx, unfinished, i18n)
    yield from background_notes.for_status(call.tx, session, i18n)
    if folder_locks.may_collide(call.tx, session):
        yield i18n.markdown("turn.shared_checkout")
    count, tokens, cost, is_estimate = turns.totals(db, session.id)
    totals = " · ".join((str(count), *i18n.spend(tokens, cost, is_estimate)))
    yield i18n.markdown("status.totals", totals=totals)
