"""A Slack app: its manifest, its two tokens, and what Slack says of them."""

import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from connectors.errors import Gone, Refused, UnknownCode
from connectors.guide import (
    Account,
    Caution,
    Credential,
    Dialog,
    Guide,
    Scope,
    SetupContext,
    SetupError,
    SetupResult,
    list_scopes,
)
from connectors.network import Network
from connectors.slack.api import Api
from connectors.slack.settings import Settings

SCOPES = (
    Scope("app_mentions:read", "hear mentions"),
    Scope("channels:history", "hear and read threads in public channels"),
    Scope("groups:history", "the same in private channels"),
    Scope("im:history", "hear and read direct messages"),
    Scope("mpim:history", "the same in group messages"),
    Scope("channels:read", "notice being added to a public channel, and list its members"),
    Scope("groups:read", "the same for a private channel"),
    Scope("im:read", "list its direct chats, to catch up on them"),
    Scope("mpim:read", "the same for group messages"),
    Scope("chat:write", "post and edit cards"),
    Scope("commands", "offer /crewline and the message shortcut"),
    Scope("files:read", "fetch people's files"),
    Scope("files:write", "send the agent's files"),
    Scope("im:write", "open a direct chat with an owner"),
    Scope("users:read", "know people's names, and who is a bot"),
    Scope("groups:write", "create, rename and archive a session's channel"),
    Scope("reactions:write", "show that it took a request, and how that ended", is_optional=True),
    Scope(
        "users:read.email",
        "know the address of a commit's author, and find a member by theirs",
        "email",
        is_optional=True,
    ),
    Scope("usergroups:read", "list a user group's members", "group"),
)
EVENTS = (
    *("app_home_opened", "app_mention", "member_joined_channel"),
    *("message.channels", "message.groups", "message.im", "message.mpim"),
)


def manifest(scopes: Iterable[Scope]) -> dict[str, Any]:
    command = {
        "command": "/crewline",
        "description": "Run a Crewline command",
        "usage_hint": "help",
        "should_escape": True,
    }
    shortcut = {
        "name": "Hand to Crewline",
        "type": "message",
        "callback_id": "hand_over",
        "description": "Have an agent take on this message",
    }
    return {
        "display_information": {"name": "Crewline"},
        "features": {
            "bot_user": {"display_name": "crewline", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "shortcuts": [shortcut],
            "slash_commands": [command],
        },
        "oauth_config": {"scopes": {"bot": sorted(scope.name for scope in scopes)}},
        "settings": {
            "socket_mode_enabled": True,
            "interactivity": {"is_enabled": True},
            "event_subscriptions": {"bot_events": list(EVENTS)},
        },
    }


def creation_link(scopes: Iterable[Scope]) -> str:
    text = json.dumps(manifest(scopes), separators=(",", ":"))
    return f"https://api.slack.com/apps?new_app=1&manifest_json={quote(text, safe=':,')}"


def obtain(context: SetupContext) -> SetupResult:
    dialog = context.dialog
    dialog.say(f"The app asks for these scopes:\n{list_scopes(context.scopes)}\n")
    dialog.say("1. Open this link, pick your workspace, and create the app:\n")
    dialog.say(creation_link(context.scopes))
    dialog.say(
        "\n2. Under Install App, install it, and copy the Bot User OAuth Token (xoxb-).\n"
        "3. Under Basic Information > App-Level Tokens, generate a token (xapp-)\n"
        "   with the scope connections:write.\n"
    )
    if not dialog.is_interactive:
        raise SetupError("Set SLACK_BOT_TOKEN and SLACK_APP_TOKEN, and run this again.")
    return dialog.retry(lambda: context.verify(_ask_tokens(dialog)))


def _ask_tokens(dialog: Dialog) -> dict[str, str]:
    bot, app = dialog.credential("Bot token, xoxb-"), dialog.credential("App token, xapp-")
    if bot.startswith("xapp-") and app.startswith("xoxb-"):
        dialog.warn("The two tokens were swapped; each is now in its place.")
        bot, app = app, bot
    return {"bot_token": bot, "app_token": app}


async def identify(settings: Settings, network: Network) -> Account:
    api, headers = Api(settings, network), dict[str, str]()

    async def auth_test() -> AsyncSlackResponse:
        response = await api.client.auth_test()
        headers.update({name.lower(): value for name, value in response.headers.items()})
        return response

    async with api.session:
        answer = await api.call(auth_test())
        # This only hands out an address. Nobody connects to it, so a running bot loses no event.
        token = settings.app_token.get_secret_value()
        await api.call(api.client.apps_connections_open(app_token=token))
        await _require_one_app(api, answer.get("bot_id"), token)
    told = headers.get("x-oauth-scopes")
    return Account(
        name=" in ".join(filter(None, (answer.get("user"), answer.get("team")))),
        scopes=None if told is None else frozenset(told.replace(",", " ").split()),
    )


async def _require_one_app(api: Api, bot: str | None, app_token: str) -> None:
    """Slack accepts each token by itself, and the bot would then hear another app's events."""
    if not bot:
        raise Refused("bot_token is a person's token. Copy the Bot User OAuth Token (xoxb-).")
    if not (named := re.match(r"xapp-\d+-(A[A-Z0-9]+)-", app_token)):
        return
    try:
        app = (await api.call(api.client.bots_info(bot=bot)))["bot"].get("app_id")
    except (Refused, Gone, UnknownCode):
        return  # It takes users:read, whose lack is reported with the other scopes.
    if app and app != named[1]:
        raise Refused(
            f"The tokens are of two different Slack apps: bot_token is of {app}, and app_token "
            f"of {named[1]}. Copy both from the settings of one app."
        )


GUIDE = Guide(
    title="Slack",
    position=1,
    credentials={
        "bot_token": Credential(variable="SLACK_BOT_TOKEN", help="The bot's token."),
        "app_token": Credential(variable="SLACK_APP_TOKEN", help="Slack's xapp- token."),
    },
    scopes=SCOPES,
    scope_fix="Add them under OAuth & Permissions in the app's settings, and reinstall the app.",
    extras={
        "assistant:write": Caution(
            "If the app were declared an agent, each thread would show Slack's own status, title "
            "and Stop.",
            "This may need a paid plan. See “Slack's own features” in docs/slack.md.",
        )
    },
    event_fixes={
        "click": "In the app's settings, turn on Interactivity & Shortcuts.",
        "direct_message": "Under Event Subscriptions, add the bot event message.im. It needs the "
        "scope im:history.\nUnder App Home, let people send messages from the Messages tab.",
        "group_message": "Under Event Subscriptions, add the bot events message.channels, "
        "message.groups and message.mpim.\nThey need the scopes channels:history, "
        "groups:history and mpim:history.",
    },
    person_pattern=r"[UW][A-Z0-9]+",
    person_hint="a member ID such as U01ABCDEF (profile > ⋮ > Copy member ID)",
    has_directory=True,
    chat_pattern=r"[CG](?=.*\d)[A-Z0-9]{4,}",
    group_pattern=r"S(?=.*\d)[A-Z0-9]{4,}",
    obtain=obtain,
    identify=identify,
)
