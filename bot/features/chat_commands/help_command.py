"""The /help command."""

from typing import Annotated

from bot.base.roles import Role
from bot.core.commands import Category, Command, Reach, Reply, command
from bot.features.chat_commands import help_pages
from bot.link.messages import AgentCommand
from bot.router.arguments import Rest
from bot.router.call import Call, role_for


@command("help", Category.CHAT, role=Role.GUEST, reach=Reach.REQUEST)
def show_help(call: Call, topic: Annotated[str, Rest("[COMMAND]")] = "") -> Reply:
    """List the commands that you may use, or explain one."""
    i18n, session = call.i18n, call.open_session
    ours = sorted(call.tx.registry.named(Command).values(), key=lambda it: it.category.value)
    entries = [help_pages.of_command(it, role_for(call, it.name, it.role), i18n) for it in ours]
    for name in session.commands.split() if session else ():
        entries.append(help_pages.of_agent(call.agent, name, AgentCommand(name), Role.MEMBER, i18n))
    if topic:
        return help_pages.page_for(topic, entries, call.role, i18n)
    return help_pages.overview([it for it in entries if Role.STRANGER < it.role <= call.role], i18n)
