"""Commands that only tell."""

from collections.abc import Iterator

from bot.base.roles import Role
from bot.base.translations import Markdown, bullets, code
from bot.core.commands import Reach, Reply, command, commands_of, role_for
from bot.router.call import Call
from bot.sessions import choices, folder_locks, host_commands
from storage import turns
from storage.tables import Session


@command("help", role=Role.GUEST, reach=Reach.REQUEST)
def show_help(call: Call) -> Reply:
    """List the commands that you may use."""
    words, session = call.words, call.open_session
    lines = [
        f"{code(each.usage)} {each.help(words)}"
        for name, each in sorted(commands_of(call.tx).items())
        if Role.STRANGER < role_for(call, name, each.role) <= call.role
    ]
    if session and session.commands and call.role >= Role.MEMBER:
        names = Markdown(" ".join(code(f"/{name}") for name in session.commands.split()))
        lines.append(words.markdown("reply.agent_commands", agent=session.agent, names=names))
    return f"{words.markdown('reply.help')}\n\n{bullets(lines)}"


@command("status", role=Role.GUEST, reach=Reach.REQUEST)
def status(call: Call) -> Reply:
    """Show this session's agent, workspace, queue and spend."""
    tx, words = call.tx, call.words
    lines = [line for each in call.to_each(or_all=True) for line in _lines(each)]
    if call.role == Role.OWNER:
        for name, bot in tx.gateway.bots.items():
            key = "status.connected" if bot.is_connected else "status.disconnected"
            lines.append(words.markdown(key, bot=name, reason=bot.problem))
    return bullets(lines)


def _lines(call: Call) -> Iterator[str]:
    if session := call.open_session:
        yield from _session_lines(call, session)
    else:
        chosen = choices.workspace(call.tx, call.home)
        workspace = chosen[0] if chosen else call.words.plain("status.to_pick")
        key = "status.no_member_session" if call.team else "status.no_session"
        yield call.words.markdown(key, agent=call.agent, workspace=workspace)


def _session_lines(call: Call, session: Session) -> Iterator[str]:
    words, db, agent = call.words, call.tx.db, host_commands.agent_of(call.tx.config, session)
    yield words.markdown("status.title", id=code(session.id[:8]), title=session.title)
    yield words.markdown(
        "status.session",
        agent=f"{session.agent} ({session.model})" if session.model else session.agent,
        workspace=session.workspace or words.plain("status.to_pick"),
        permissions=code(host_commands.mode_of(session, agent) if agent else session.permissions),
    )
    if call.tx.config.link:
        yield words.markdown("hosts.here", host=session.host)
    if line := turns.unfinished(db, session.id):
        state = words.plain(f"state.{line[0].state}")
        yield words.markdown("status.busy", state=state, waiting=len(line) - 1)
    else:
        yield words.markdown("status.idle")
    if folder_locks.may_collide(call.tx, session):
        yield words.markdown("turn.shared_checkout")
    count, tokens, cost, is_estimate = turns.totals(db, session.id)
    totals = " · ".join((str(count), *words.spend(tokens, cost, is_estimate)))
    yield words.markdown("status.totals", totals=totals)
