"""What keeps a pull request from starting turns, and how a person is told."""

from dataclasses import replace

from bot.base.roles import Role
from bot.core import posts
from bot.core.failure_details import details_of
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.features.pull_requests.following.state import Followed, Halt
from bot.link import messages as link
from bot.router.call import Call
from bot.sessions import session_config
from connectors.model import Person


def halt(followed: Followed, why: Halt | Refusal | link.Failure) -> None:
    i18n = followed.i18n
    if isinstance(why, Refusal):
        why = Halt(i18n.plain(f"refusal.{why.reason}", **why.values))
    elif isinstance(why, link.Failure):
        why = Halt(i18n.plain(f"failure.{why.kind}", subject=why.subject), details_of(why, i18n))
    followed.progress.halt = why
    # Nobody is notified of an edit.
    said = i18n.note("pull.halted", who=posts.mention(followed.row.opener), name=followed.name)
    posts.say(followed.tx, followed.place, said)


def as_opener(followed: Followed) -> Call:
    """A call from whoever opened it, with the rights that they have now. Raises `Refusal`."""
    tx, session = followed.tx, followed.session
    if followed.row.bot not in tx.bots:
        raise Refusal("bot_gone", bot=followed.row.bot)
    if not (session and session.state == "open"):
        raise Refusal("pull_session_closed")
    call = Call.at(tx, followed.place, Person(id=followed.row.opener))
    if call.role < Role.MEMBER:
        raise Refusal("pull_opener")
    agent = session_config.agent_of(tx.config, session)
    if agent and not agent.traits.converses:
        raise Refusal("pull_no_coder", agent=session.agent)
    if session.is_planning:
        raise Refusal("pull_planning")
    return replace(call, home=Place.of(session), latest=session)
