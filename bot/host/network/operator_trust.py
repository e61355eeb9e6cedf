"""The authorities that the operator has named, for the host's own connections."""

import asyncio
import os
import ssl
from functools import cache

from bot.base.tls import client_context
from bot.link.environment import CERTIFICATES, pick

_context = cache(client_context)


async def operator_context() -> ssl.SSLContext:
    return await asyncio.to_thread(_context, tuple(pick(os.environ, CERTIFICATES).values()))
