"""Cuts off a run of messages from other bots, before two bots answer each other for ever."""

from bot.core import posts
from bot.router.call import Call
from storage import chats

MAX_RUN = 5
QUIET = 10 * 60
"""Seconds without a bot's message after which a run is over, even if no person speaks."""


def is_cut_off(call: Call) -> bool:
    """Whether bots have said too much in a row. It counts by chat, as bots may start threads."""
    tx, place = call.tx, call.place
    if not call.sender.is_bot:
        if (settings := tx.settings(place)).bot_run:
            settings.bot_run = 0
        return False
    settings = chats.editable(tx.db, place.bot, place.chat)
    settings.bot_run = 1 if tx.now - settings.bot_run_at > QUIET else settings.bot_run + 1
    settings.bot_run_at = tx.now
    if settings.bot_run == MAX_RUN + 1:
        posts.say(tx, place, call.i18n.markdown("reply.bots_cut_off", count=MAX_RUN))
    return settings.bot_run > MAX_RUN
