"""A Lark app: made by scanning a code, or by hand, and what Lark says of its credentials."""

import asyncio
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from connectors.errors import ConnectorError, Refused
from connectors.guide import (
    Account,
    Credential,
    Dialog,
    Guide,
    SetupContext,
    SetupError,
    SetupResult,
    list_scopes,
)
from connectors.lark.api import Api
from connectors.lark.payload import part, string
from connectors.lark.registration import register
from connectors.lark.scopes import SCOPES, granted
from connectors.lark.settings import Settings
from connectors.network import Network

EVENTS = (
    "im.message.receive_v1",
    "im.message.updated_v1",
    "im.message.recalled_v1",
    "im.chat.member.bot.added_v1",
)
CALLBACKS = ("card.action.trigger",)
API_URLS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


def obtain(context: SetupContext) -> SetupResult:
    dialog = context.dialog
    dialog.say(f"The app asks for these scopes:\n{list_scopes(context.scopes)}\n")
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
        try:
            scopes = await granted(api) or None
        except ConnectorError:
            scopes = None
    return Account(name=string(bot, "app_name"), scopes=scopes)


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
