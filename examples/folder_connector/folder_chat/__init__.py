"""An example connector for Crewline: a chat that is kept in a folder of JSON-lines files."""

from bot.connector import Connector, Context, Guide, Platform

from .settings import Settings


def _connect(settings: Settings, context: Context) -> Connector:
    from .connector import FolderConnector

    return FolderConnector(settings)


def _guide() -> Guide:
    from .guide import GUIDE

    return GUIDE


PLATFORM = Platform(settings=Settings, connect=_connect, guide=_guide)
