"""A Lark app: made by scanning a code, or by hand, and what Lark says of its credentials."""

import asyncio
import io
import shutil
from contextlib import aclosing
from dataclasses import replace
from functools import partial

import segno
import typer

from bot.cli.setup.dialog import Dialog, SetupError
from bot.cli.setup.lark_registration import register
from bot.cli.setup.platforms import App, Guide, Identity, Scope, Visit, list_scopes
from connectors.errors import Refused
from connectors.lark.api import Api
from connectors.lark.payload import part, string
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
    Scope("im:chat:create", "create a session's group"),
    Scope("im:chat:update", "rename a session's group"),
    Scope("im:chat.members:read", "list a chat's members", "chats"),
    Scope("contact:user.id:readonly", "find a member by e-mail address", "emails"),
)
EVENTS = ("im.message.receive_v1", "im.message.recalled_v1", "im.chat.member.bot.added_v1")
CALLBACKS = ("card.action.trigger",)
API_URLS = {"feishu": "https://open.feishu.cn", "lark": "https://open.larksuite.com"}


def obtain(visit: Visit) -> App:
    dialog = visit.dialog
    dialog.say(f"The app needs these scopes:\n{list_scopes(visit.scopes)}\n")
    ways = {"scan": "create the app by scanning a QR code", "paste": "use an app's id and secret"}

    def attempt() -> App:
        way = dialog.choose("How", ways, given=None, default="scan")
        return _scan(visit) if way == "scan" else _paste(visit)

    return dialog.insist(attempt)


def _scan(visit: Visit) -> App:
    addons = {
        "scopes": {"tenant": [scope.name for scope in visit.scopes]},
        "events": {"items": {"tenant": list(EVENTS)}},
        "callbacks": {"items": list(CALLBACKS)},
    }
    show = partial(_show_code, visit.dialog)
    made = asyncio.run(register(visit.network, visit.registration_urls, addons, show))
    api_url = visit.api_url or API_URLS["lark" if made.is_lark else "feishu"]
    keys = {"app_id": made.app_id, "app_secret": made.app_secret, "api_url": api_url}
    try:
        return replace(GUIDE.verify(keys, visit.network), owner=made.owner)
    except SetupError as error:
        # The app exists by now, and another scan would make a second one.
        visit.dialog.warn(
            f"The app was created, but does not work yet: {error}\n"
            "An administrator may have to approve it. Try it later with: crewline doctor"
        )
        return App(keys=keys, identity=None, owner=made.owner)


def _show_code(dialog: Dialog, url: str) -> None:
    drawing = io.StringIO()
    segno.make(url, error="L", micro=False).terminal(drawing, compact=True, border=2)
    rows, window = drawing.getvalue().splitlines(), shutil.get_terminal_size()
    dialog.say(f"\nOpen this link, or scan the code with Lark or Feishu:\n\n{url}\n")
    if len(rows[0]) > window.columns:
        dialog.warn(f"The code needs a window {len(rows[0])} columns wide, so use the link.")
    else:
        for row in rows:  # The light squares are the ones drawn, whatever the terminal's theme.
            typer.secho(row, fg="bright_white", bg="black")
        if len(rows) + 2 > window.lines:
            dialog.warn("To see all of the code, enlarge the window or shrink its font.")
    dialog.say("Waiting. Whoever confirms becomes the bot's owner.")


def _paste(visit: Visit) -> App:
    dialog = visit.dialog
    dialog.say(
        "The app needs the Bot feature, the scopes above and, over the long connection:\n  "
        + "\n  ".join((*EVENTS, *CALLBACKS))
    )
    api_url = (
        visit.api_url
        or API_URLS[dialog.choose("Where is the app", API_URLS, given=None, default="feishu")]
    )
    app_id = dialog.credential("App ID", is_secret=False)
    keys = {"app_id": app_id, "app_secret": dialog.credential("App Secret"), "api_url": api_url}
    return GUIDE.verify(keys, visit.network)


async def identify(settings: Settings, network: Network) -> Identity:
    async with aclosing(Api(settings, network)) as api:
        bot = part(await api.get("/open-apis/bot/v3/info"), "bot")
    if not string(bot, "open_id"):
        raise Refused("This Lark app has no bot. Enable it and publish a new version.")
    return Identity(name=string(bot, "app_name"))


GUIDE = Guide(
    settings=Settings,
    variables={"app_id": "LARK_APP_ID", "app_secret": "LARK_APP_SECRET"},
    scopes=SCOPES,
    scope_fix="Add them in the developer console, and publish a new version.",
    person=r"ou_[\w-]+",
    person_hint="an open_id such as ou_1a2b, which differs from app to app",
    obtain=obtain,
    identify=identify,
)
