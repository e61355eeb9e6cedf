"""The commands for turns that scripts start."""

from typing import Annotated, Literal

import typer

from bot.cli.options import ConfigOption

BotOption = Annotated[str | None, typer.Option(help="The bot's name. Needed if there are several.")]
Mode = Annotated[
    Literal["read", "ask", "edits", "auto"] | None,
    typer.Option(help="The turns' permission mode. It can only make the agent's mode stricter."),
]


def ask(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TEXT] [-]",
            help="The request, or else standard input. Add - to attach standard input as data.",
        ),
    ] = None,
    config: ConfigOption = None,
    bot: BotOption = None,
    chat: Annotated[str | None, typer.Option(help="Its id. Default: the web chat.")] = None,
    thread: Annotated[str | None, typer.Option(help="The id of a thread's first message.")] = None,
    session: Annotated[
        str | None, typer.Option(help="The session: new (the default), chat, or an id from --json.")
    ] = None,
    agent: Annotated[str | None, typer.Option(help="The agent of a new session.")] = None,
    workspace: Annotated[str | None, typer.Option(help="The workspace of a new session.")] = None,
    permissions: Mode = None,
    key: Annotated[str | None, typer.Option(help="A request with this key runs only once.")] = None,
    timeout: Annotated[
        int | None, typer.Option(min=0, help="Seconds to wait. The turn keeps running after that.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the turn as JSON.")] = False,
    url: Annotated[
        str | None, typer.Option(envvar="CREWLINE_URL", help="The web server of a bot elsewhere.")
    ] = None,
    token: Annotated[
        str | None, typer.Option(envvar="CREWLINE_TOKEN", help="Not needed on the bot's machine.")
    ] = None,
) -> None:
    """Start a turn, and print its answer. Ctrl-C stops the turn.

    Exits 0 if it is done, 1 if it failed, 2 on bad input, 3 if no gateway runs,
    4 if it is still running, 5 if the gateway stopped answering, 6 if it was
    stopped, and 7 if it was refused.
    """
    from bot.cli import turns_client
    from bot.cli.ask import read_input, run_turn
    from bot.features.triggers.api_types import NewTurn

    api = turns_client.connect(config, url, token)
    text, data = read_input(words or [])
    new = NewTurn(
        text=text,
        data=data,
        bot=bot,
        chat=chat,
        thread=thread,
        session=session,
        agent=agent,
        workspace=workspace,
        permissions=permissions,
    )
    run_turn(api, new, key=key, timeout=timeout, as_json=as_json)


def create(
    name: Annotated[str, typer.Argument(help="What it is for, such as ci.")],
    config: ConfigOption = None,
    bot: BotOption = None,
    chat: Annotated[list[str] | None, typer.Option(help="A chat it may use. Repeatable.")] = None,
    all_chats: Annotated[bool, typer.Option("--all-chats", help="Let it use any chat.")] = False,
    agent: Annotated[list[str] | None, typer.Option(help="Only this agent. Repeatable.")] = None,
    workspace: Annotated[
        list[str] | None, typer.Option(help="Only this workspace. Repeatable.")
    ] = None,
    permissions: Mode = None,
    role: Annotated[
        Literal["member", "owner"], typer.Option(help="The rights that its turns have.")
    ] = "member",
    expires: Annotated[str | None, typer.Option(help="After this long, such as 90d.")] = None,
    metrics: Annotated[bool, typer.Option("--metrics", help="Only to read /metrics.")] = False,
) -> None:
    """Create an API token. It is printed only once."""
    from bot.cli import configuration, tokens
    from bot.core.api_tokens import Scope

    if metrics and (chat or all_chats or bot or agent or workspace or permissions):
        configuration.fail("A token for --metrics starts no turns; give only --expires.", status=2)
    if not metrics and bool(chat) == all_chats:
        configuration.fail("Say where it may start turns: --chat ID, or --all-chats.", status=2)
    scope = Scope(
        bot=bot,
        chats=tuple(chat or ()),
        agents=tuple(agent or ()),
        workspaces=tuple(workspace or ()),
        permissions=permissions,
        role=role,
        is_for_metrics=metrics,
    )
    tokens.create(configuration.read(config, warn=False), name, scope, expires)


def list_(config: ConfigOption = None) -> None:
    """List the tokens, and what each may do."""
    from bot.cli import state_location, tokens

    tokens.show(state_location.state_dir(config), state_location.database(config))


def revoke(name: str, config: ConfigOption = None) -> None:
    """End a token at once. The turns that it has started go on."""
    from bot.cli import state_location, tokens

    tokens.revoke(state_location.state_dir(config), state_location.database(config), name)


def rotate_web(config: ConfigOption = None) -> None:
    """Replace the web chat's token, and sign out every open page and console."""
    from bot.cli import state_location, tokens

    tokens.rotate_web(state_location.state_dir(config), state_location.database(config))
