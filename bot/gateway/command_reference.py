"""Prints the manual's page of commands, from their declarations."""

from operator import attrgetter

from bot.base.translations import Translator, aliases
from bot.core.commands import Needs
from bot.gateway.features import COMMANDS

_HEAD = """\
# Commands

<!-- Written by `make docs` from the commands' declarations. -->

Type a command as `/name` or `!name`, alone or after the bot's mention. Slack keeps `/` for itself,
so there use `!name`, a mention, or `/crewline name`. Case and autocorrect do not matter. A wrong
argument gets the command's usage and changes nothing. `@PERSON` is a mention or an id.
The bot's own messages write commands with `!` on Slack, and with `/` elsewhere.

`/help` lists the names, and `/help COMMAND` gives one command's usage with an example. The Chinese
names work in every chat, whatever its language.

Each is open to its role and those above, unless [`command_roles`](access.md) moves it.
[A repository's own commands and skills](repository-commands.md) pass through to the agent.

| Command | Role | Session | Does | Chinese |
|---|---|---|---|---|
"""

_NEEDS = {Needs.NOTHING: "", Needs.SESSION: "needs one", Needs.MAY_START: "may start one"}


def page() -> str:
    rows = (
        (
            f"`{command.usage}`",
            str(command.role),
            _NEEDS[command.needs],
            " ".join(command.help(Translator("en")).split()),
            " ".join(f"`/{name}`" for name in aliases("zh").get(command.name, ())),
        )
        for command in sorted(COMMANDS, key=attrgetter("role", "name"))
    )
    cells = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in rows)
    return _HEAD + "".join(f"| {line} |\n" for line in cells)


if __name__ == "__main__":
    print(page(), end="")
