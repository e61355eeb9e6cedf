"""A Telegram bot: its token, and what would keep it from hearing or being heard."""

from collections.abc import AsyncIterator, Sequence

from connectors.errors import Gone, Refused, UnknownCode
from connectors.guide import (
    Account,
    Caution,
    Credential,
    Guide,
    SetupContext,
    SetupError,
    SetupResult,
)
from connectors.network import Network
from connectors.telegram.api import Api
from connectors.telegram.failures import WEBHOOK
from connectors.telegram.settings import Settings


def obtain(context: SetupContext) -> SetupResult:
    dialog = context.dialog
    dialog.say(
        "1. Open https://t.me/BotFather, send it /newbot, and copy the token that it gives.\n"
        "2. For use in groups, send it /setprivacy and choose Disable.\n"
    )
    if not dialog.is_interactive:
        raise SetupError("Set TELEGRAM_BOT_TOKEN, and run this again.")
    return dialog.retry(lambda: context.verify({"bot_token": dialog.credential("Bot token")}))


async def identify(settings: Settings, network: Network) -> Account:
    """Try the token without polling, which would cut off a running bot."""
    api = Api(settings, network)
    async with api.session:
        me = await api.call("getMe")
        if (await api.call("getWebhookInfo")).get("url"):
            raise Refused(WEBHOOK)
    return Account(name=f"@{me['username']}")


async def inspect(
    settings: Settings, network: Network, owners: Sequence[str]
) -> AsyncIterator[Caution]:
    api = Api(settings, network)
    async with api.session:
        me = await api.call("getMe")
        if me.get("can_join_groups") and not me.get("can_read_all_group_messages"):
            yield Caution(
                "Privacy mode is on, so in groups the bot hears replies to it, but not mentions.",
                "Make it a group's admin, or send @BotFather /setprivacy and add it again.",
            )
        if not me.get("has_topics_enabled"):
            yield Caution(
                "With topics in direct chats, /topic and /group would give a session its own.",
                "To have that, turn on Threaded Mode at @BotFather. "
                "In a forum, make the bot an admin who may manage topics.",
                is_extra=True,
            )
        for owner in owners:
            try:  # The least that a bot can send: the owner may see it typing for a moment.
                await api.call("sendChatAction", chat_id=int(owner), action="typing")
            except (Gone, Refused, UnknownCode, ValueError):
                yield Caution(
                    f"The bot cannot write to the owner {owner}, who so gets no alerts.",
                    f"Check the id, and have them press Start at https://t.me/{me['username']}",
                )


GUIDE = Guide(
    title="Telegram",
    position=3,
    credentials={
        "bot_token": Credential(
            variable="TELEGRAM_BOT_TOKEN", help="The bot's token.", placeholder="0:placeholder"
        )
    },
    event_fixes={
        "click": "Telegram has no setting for buttons. Press it with an owner's account.",
        "direct_message": "Telegram has no setting for this. Reply with an owner's account.",
        "group_message": "In privacy mode the bot hears only replies to its own messages. Make it "
        "the group's admin,\nor send @BotFather /setprivacy and add it again. An anonymous "
        "admin's reply does not count.",
    },
    person_pattern=r"\d+",
    person_hint="a user id such as 123456789 (the bot tells strangers theirs)",
    obtain=obtain,
    identify=identify,
    inspect=inspect,
)
