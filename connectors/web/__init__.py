"""The built-in web chat: a page on loopback, behind a token, for one person."""

from connectors.base import Connector, Context, Platform
from connectors.web.settings import SOLE_USER, Settings


def _connect(settings: Settings, context: Context) -> Connector:
    from connectors.web.connector import WebConnector

    return WebConnector(context)


PLATFORM = Platform(settings=Settings, connect=_connect, sole_user=SOLE_USER)
