"""Which skills a session has. A turn names them by digest, and its host asks for any it lacks."""

from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.link.messages import AgentCommand
from bot.link.skills import Skill
from bot.sessions import hooks
from storage.tables import Session


def by_digest(tx: Transaction, session: Session) -> dict[str, Skill]:
    given = (give(tx, session) for give in tx.registry.listeners(hooks.SKILLS))
    return {skill.digest(): skill for skills in given for skill in skills}


async def as_commands(gateway: Gateway, bot: str, workspace: str) -> tuple[AgentCommand, ...]:
    """The skills that people can type as `/NAME` in a workspace."""
    readers = gateway.registry.listeners(hooks.LATEST_SKILLS)
    return tuple(
        AgentCommand(skill.name, skill.description, str(skill.field("argument-hint") or ""))
        for skill in [skill for read in readers for skill in await read(gateway, bot, workspace)]
        if skill.field("user-invocable") is not False
    )
