"""`crewline setup`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bot.cli.options import ConfigOption

app = typer.Typer()


def _credential(variable: str, what: str) -> Any:
    """The wizard reads the variable, once it knows the platform."""
    return typer.Option(
        help=f"{what} Prefer {variable}: other users can read a command line.",
        rich_help_panel="Credentials",
    )


@app.command()
def setup(
    config: ConfigOption = None,
    platform: Annotated[
        str | None, typer.Option(help="slack, lark (also Feishu), telegram or web.")
    ] = None,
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
        bool | None, typer.Option(help="Confine agents. Default: with members, where it works.")
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, as when there is no terminal.")
    ] = False,
    api_url: Annotated[str | None, typer.Option(help="The platform's API address.")] = None,
    registration_url: Annotated[
        list[str] | None,
        typer.Option(help="Where Lark apps are registered. If repeated: Feishu's, then Lark's."),
    ] = None,
    bot_token: Annotated[
        str | None, _credential("SLACK_BOT_TOKEN or TELEGRAM_BOT_TOKEN", "The bot's token.")
    ] = None,
    app_token: Annotated[str | None, _credential("SLACK_APP_TOKEN", "Slack's xapp- token.")] = None,
    app_id: Annotated[str | None, _credential("LARK_APP_ID", "Lark's App ID.")] = None,
    app_secret: Annotated[str | None, _credential("LARK_APP_SECRET", "Lark's App Secret.")] = None,
) -> None:
    """Connect Slack, Lark, Telegram or the web chat. Run it again to add or replace a bot."""
    from bot.cli.configuration import leave
    from bot.cli.setup.dialog import Dialog, SetupError
    from bot.cli.setup.flags import Flags
    from bot.cli.setup.wizard import Wizard
    from bot.config.source import ConfigError

    flags = Flags(
        agent=agent,
        workspace=workspace,
        platform=platform,
        name=name,
        owners=",".join(owner) if owner else None,
        members=",".join(member) if member else None,
        sandbox=sandbox,
        api_url=api_url,
        registration_urls=registration_url or (),
        credentials={
            "bot_token": bot_token,
            "app_token": app_token,
            "app_id": app_id,
            "app_secret": app_secret,
        },
    )
    dialog = Dialog(is_interactive=sys.stdin.isatty() and not yes)
    try:
        wizard = Wizard((config or _default_path()).absolute(), os.environ, flags, dialog)
        bot = wizard.prepare()
    except (typer.Abort, KeyboardInterrupt):
        leave("\nStopped. Nothing was changed.", status=130)
    except (ConfigError, SetupError, OSError) as error:
        leave(f"{error}\nNothing was changed.", status=2 if isinstance(error, ConfigError) else 1)
    wizard.conclude(bot, options=["--config", str(config)] if config else [])


def _default_path() -> Path:
    """The file that `crewline run` would read, or create."""
    import platformdirs

    here = Path("bot.yaml")
    return here if here.exists() else platformdirs.user_config_path("crewline") / here
