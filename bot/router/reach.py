"""Which members of a team a command is run for."""

from collections.abc import Callable

from bot.base.translations import Markdown
from bot.core import posts
from bot.core.commands import Command, Needs, Reach, Reply
from bot.core.refusals import Refusal
from bot.router import addressing
from bot.router.call import Call
from connectors.model import Message


def without_names(call: Call, rest: str, message: Message) -> str:
    if not call.team or call.addressed.text != message.text:
        return rest
    found = addressing.read(rest, call.team.members, message.mentions, call.tx.config.agents)
    if found.stray:
        raise call.not_on_team(found.stray)
    return found.text


def callers(call: Call, command: Command) -> list[Call]:
    """The members to run a command for. One that needs a session goes to those who have one."""
    is_for_all = command.reach is Reach.TEAM
    if command.needs is not Needs.SESSION:
        return call.to_each(or_all=is_for_all)
    if not (having := [member for member in call.to_each(or_all=True) if member.open_session]):
        raise Refusal("no_session_of", names=", ".join(call.addressed.names))
    return having if is_for_all or call.addressed.names else having[:1]


def for_each(members: list[Call], act: Callable[[Call], Reply]) -> tuple[str, list[Refusal]]:
    """One reply, with each member's part under its name, and the refusals among them.

    It is refused as a whole only if every member's part is.
    """
    parts, refusals = [], []
    for call in members:
        try:
            with call.tx.all_or_nothing():
                reply = act(call)
        except Refusal as refusal:
            refusals.append(refusal)
            reply = call.i18n.markdown(f"refusal.{refusal.reason}", **refusal.values)
        if isinstance(reply, str):
            parts.append(call.i18n.markdown("team.part", name=call.seat, text=Markdown(reply)))
        elif reply:
            posts.say(call.tx, call.place, reply)
    if len(refusals) == len(members):
        raise refusals[0]
    return "\n\n".join(parts), refusals
