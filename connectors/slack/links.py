"""Links to channels and threads."""

from contextlib import suppress

from connectors.errors import Gone, Refused, UnknownCode
from connectors.model import Address
from connectors.slack.api import Api


async def to(api: Api, where: Address) -> str:
    if where.thread:
        # The thread's first message may have been deleted.
        with suppress(Gone, Refused, UnknownCode):
            request = api.client.chat_getPermalink(channel=where.chat, message_ts=where.thread)
            return str((await api.call(request))["permalink"])
    us = api.us or await api.identity()
    return f"https://slack.com/app_redirect?team={us.team}&channel={where.chat}"
