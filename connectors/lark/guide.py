"""A Lark app: made by scanning a code, or by hand, and what Lark says of its credentials."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from connectors.errors import Refused
from connectors.guide import (
    Account,
    Credential,
    Dialog,
    Guide,
    Scope,
    SetupContext,
    SetupError,
    SetupResult,
    list_scopes,
)
from connectors.lark.api import Api
from connectors.lark.payload import part, string
from connectors.lark.registration import register
from connectors.lark.settings import Settings
from connectors.network import Network

SCOPES = (
    Scope("im:message.p2p_msg:readonly", "hear direct messages"),
    Scope("im:message.group_at_msg:readonly", "hear mentions in groups"),
    Scope("im:message:send_as_bot", "answer"),
    Scope("im:message:update", "edit cards"),
    Scope("im:message:readonly", "read quoted and earlier messages"),
    Scope("im:resource", "fetch and send files"),
    Scope("im:chat.members:bot_access", "notice being added to a group"),
    Scope("cardkit:card:write", "stream an answer"),
    Scope("contact:contact.base:readonly", "look people up"),
    Scope("contact:user.base:readonly", "know people's names"),
    Scope("im:message.group_msg", "hear follow-ups that have no mention"),
    Scope("im:chat:read", "list its groups, to catch up on them"),
    Scope("im:chat.members:read", "list a chat's members"),
    Scope("im:chat:create", "create a session's group"),
    Scope("im:chat:update", "rename a session's group"),
    Scope(
        "im:message.reactions:write_only",
        "show that it took a request, and how that ended",
        is_optional=True,
    ),
    Scope("contact:user.id:readonly", "find a member by e-mail address", "email"),
)
EVENTS = ("im.message.receive_v1", "im.message.recalled_v1", "im.chat.member.bot.added_v1")
CALLBACKS = ("card.action.trigger",)
API_URLS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


def obtain(context: SetupContext) -> SetupResult:
    dialog = context.dialog
    dialog.say(f"The app needs these scopes:\n{list_scopes(context.scopes)}\n")
    ways = {"scan": "create the app by scanning a QR code", "paste": "use an app's id and secret"}

    def attempt() -> SetupResult:
        way = dialog.choose("How", ways, default="scan")
        return _scan(context) if way == "scan" else _paste(context)

    return dialog.retry(attempt)


def _scan(context: SetupContext) -> SetupResult:
    addons = {
        "scopes": {"tenant": [scope.name for scope in context.scopes]},
        "events": {"items": {"tenant": list(EVENTS)}},
        "callbacks": {"items": list(CALLBACKS)},
    }
    show = partial(_show_code, context.dialog)
    made = asyncio.run(register(context.network, context.options["registration_url"], addons, show))
    api_url = context.keys.get("api_url") or API_URLS["lark" if made.is_lark else "feishu"]
    keys = {"app_id": made.app_id, "app_secret": made.app_secret, "api_url": api_url}
    try:
        return replace(context.verify(keys), owner=made.owner)
    except SetupError as error:
        # The app exists by now, and another scan would make a second one.
        context.dialog.warn(
            f"The app was created, but does not work yet: {error}\n"
            "An administrator may have to approve it. Try it later with: crewline doctor"
        )
        return SetupResult(keys=keys, account=None, owner=made.owner)


def _show_code(dialog: Dialog, url: str) -> None:
    dialog.say(f"\nOpen this link, or scan the code with Lark or Feishu:\n\n{url}\n")
    dialog.show_qr_code(url)
    dialog.say("Waiting. Whoever confirms becomes the bot's owner.")


def _paste(context: SetupContext) -> SetupResult:
    dialog = context.dialog
    dialog.say(
        "The app needs the Bot feature, the scopes above and, over the long connection:\n  "
        + "\n  ".join((*EVENTS, *CALLBACKS))
    )
    api_url = (
        context.keys.get("api_url")
        or API_URLS[dialog.choose("Where is the app", API_URLS, default="feishu")]
    )
    app_id = dialog.credential("App ID", is_secret=False)
    keys = {"app_id": app_id, "app_secret": dialog.credential("App Secret"), "api_url": api_url}
    return context.verify(keys)


async def identify(settings: Settings, network: Network) -> Account:
    async with aclosing(Api(settings, network)) as api:
        bot = part(await api.get("/open-apis/bot/v3/info"), "bot")
    if not string(bot, "open_id"):
        raise Refused("This Lark app has no bot. Enable it and publish a new version.")
    return Account(name=string(bot, "app_name"))


GUIDE = Guide(
    title="Lark or Feishu",
    position=2,
    credentials={
        "app_id": Credential(variable="LARK_APP_ID", help="Lark's App ID."),
        "app_secret": Credential(variable="LARK_APP_SECRET", help="Lark's App Secret."),
    },
    options={
        "registration_url": "Where Lark apps are registered. If repeated: Feishu's, then Lark's."
    },
    scopes=SCOPES,
    scope_fix="Add them in the developer console, and publish a new version.",
    event_fixes={
        "click": "Under Events & Callbacks, add the callback card.action.trigger over the long "
        "connection,\nand publish a new version.",
        "direct_message": "Under Events & Callbacks, add the event im.message.receive_v1 over the "
        "long connection.\nAdd the scope im:message.p2p_msg:readonly, and publish a new version.",
        "group_message": "Under Events & Callbacks, add the event im.message.receive_v1 over the "
        "long connection.\nAdd the scope im:message.group_msg, and publish a new version.",
    },
    person_pattern=r"ou_[\w-]+",
    person_hint="an open_id such as ou_1a2b, which differs from app to app",
    has_directory=True,
    chat_pattern=r"oc_[\w-]+",
    obtain=obtain,
    identify=identify,
)
