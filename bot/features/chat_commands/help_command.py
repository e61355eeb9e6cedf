"""The /help command. It waits briefly for a host to say which commands the repository adds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated

from bot.base.roles import Role
from bot.base.translations import code, one_line
from bot.core.commands import Category, Command, Reach, Reply, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.features.chat_commands import help_pages
from bot.router import agent_commands
from bot.router.arguments import Rest
from bot.router.call import Call, role_for
from connectors.model import Message


@command("help", Category.CHAT, role=Role.GUEST, reach=Reach.REQUEST, is_private=True)
def show_help(call: Call, topic: Annotated[str, Rest("[COMMAND]")] = "") -> Reply:
    """List the commands that you may use, or explain one."""
    is_ours = help_pages.name_in(topic) in call.tx.registry.named(Command)
    needs_host = agent_commands.may_use_any(call) and not is_ours
    if not (needs_host and call.message and (where := agent_commands.searches(call))):
        return _page(call, topic)
    schedule(call.tx, ShowHelp(call.place.bot, call.message, topic, where), call.requester)
    return None


class ShowHelp(Job, frozen=True, tag="help"):
    bot: str
    message: Message
    topic: str
    where: tuple[agent_commands.Search, ...]

    async def run(self, gateway: Gateway, key: str) -> Completion:
        found = await agent_commands.find(gateway, key, self.where)
        return partial(self._show, found)

    def _show(self, found: agent_commands.Found, tx: Transaction) -> None:
        if self.bot in tx.bots:
            call = replace(Call.of(tx, self.bot, self.message), found_commands=found)
            call.reply(_page(call, self.topic), is_private=True)


def _page(call: Call, topic: str) -> str:
    i18n = call.i18n
    ours = sorted(call.tx.registry.named(Command).values(), key=lambda it: it.category.value)
    entries = [help_pages.of_command(it, role_for(call, it.name, it.role), i18n) for it in ours]
    entries += (it for member in call.to_each(or_all=True) for it in _agents_entries(member))
    if topic:
        page = help_pages.page_for(topic, entries, call.role, i18n)
    else:
        page = help_pages.overview(
            [it for it in entries if Role.STRANGER < it.role <= call.role], i18n
        )
    return f"{page}\n\n{_warning(call)}".strip()


def _agents_entries(call: Call) -> Iterator[help_pages.Entry]:
    for name, theirs in agent_commands.available(call).items():
        # What a repository says of a command is not for those who may not use it.
        if (role := agent_commands.role_of(call, theirs)) <= call.role:
            yield help_pages.of_agent(call.agent, name, theirs, role, call.i18n)


def _warning(call: Call) -> str:
    if not call.found_commands:
        return ""
    if None in call.found_commands.values():
        return call.i18n.markdown("manual.incomplete")
    if call.role == Role.OWNER and (names := agent_commands.unmatched_roles(call)):
        return call.i18n.markdown(
            "manual.unmatched_roles", names=code(one_line(", ".join(names), 80))
        )
    return ""
