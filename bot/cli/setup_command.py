"""`crewline setup`, with the flags that the installed platforms add to it."""

import os
import sys
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from bot.cli.options import ConfigOption


def setup(
    context: typer.Context,
    config: ConfigOption = None,
    platform: str | None = None,
    name: Annotated[
        str | None, typer.Option(help="The bot's name in bot.yaml. One that exists is replaced.")
    ] = None,
    workspace: Annotated[str | None, typer.Option(help="A folder for agents to work in.")] = None,
    agent: Annotated[str | None, typer.Option(help="The agent of new sessions.")] = None,
    owner: Annotated[list[str] | None, typer.Option(help="An owner's id. Repeatable.")] = None,
    member: Annotated[
        list[str] | None, typer.Option(help="An id, e-mail address or chat:ID. Repeatable.")
    ] = None,
    sandbox: Annotated[
        bool | None, typer.Option(help="Confine every session, or none. Default: all but yours.")
    ] = None,
    proposals: Annotated[
        bool | None, typer.Option(help="Propose setup, check and rules from the workspace's files.")
    ] = None,
    trial: Annotated[
        bool | None, typer.Option(help="End with a trial turn, which costs one small request.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, as when there is no terminal.")
    ] = False,
    api_url: Annotated[str | None, typer.Option(help="The platform's API address.")] = None,
) -> None:
    """Connect a chat platform or the web chat. Run it again to add or replace a bot."""
    from bot.cli.configuration import default_path, fail
    from bot.cli.setup.flags import Flags
    from bot.cli.setup.terminal import Terminal
    from bot.cli.setup.wizard import Wizard
    from bot.config.source import ConfigError
    from connectors.guide import SetupError

    flags = Flags(
        agent=agent,
        workspace=workspace,
        platform=platform,
        name=name,
        owners=",".join(owner) if owner else None,
        members=",".join(member) if member else None,
        sandbox=sandbox,
        proposals=proposals,
        trial=trial,
        for_platform={**context.ensure_object(dict), "api_url": [api_url] if api_url else []},
    )
    dialog = Terminal(is_interactive=sys.stdin.isatty() and not yes)
    try:
        wizard = Wizard((config or default_path()).absolute(), os.environ, flags, dialog)
        bot = wizard.prepare()
    except (typer.Abort, KeyboardInterrupt):
        fail("\nStopped. Nothing was changed.", status=130)
    except (ConfigError, SetupError, OSError) as error:
        fail(f"{error}\nNothing was changed.", status=2 if isinstance(error, ConfigError) else 1)
    options = ["--config", str(config)] if config else []
    wizard.conclude(bot, options=options)
    if not wizard.try_a_turn(bot, options=options):
        raise typer.Exit(3)


class SetupCommand(TyperCommand):
    """Adds the platforms' flags only when setup is called, so no other command loads a guide."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from bot.cli.setup.flags import platform_flags
        from bot.cli.setup.platforms import platform_names

        own: dict[Any, Any] = {param.name: param for param in self.params}
        own["platform"].help = f"{platform_names()}."
        self.params += [_option(*flag) for flag in platform_flags() if flag[0] not in own]
        return super().parse_args(ctx, args)


def _option(name: str, text: str, panel: str | None) -> Any:
    """Make an option that leaves its values in the context. Typer reads one from a signature."""

    def keep(context: typer.Context, values: list[str] | None) -> None:
        context.ensure_object(dict)[name] = values or []

    option = typer.Option(None, help=text, rich_help_panel=panel, callback=keep, expose_value=False)
    parameter = Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=list[str] | None)
    holder: Any = lambda: None  # noqa: E731
    holder.__signature__ = Signature([parameter])
    (app := typer.Typer(add_completion=False)).command()(holder)
    return typer.main.get_command(app).params[0]
