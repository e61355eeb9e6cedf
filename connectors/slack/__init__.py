"""Slack, over Socket Mode. The SDK is imported only when a bot connects."""

from connectors.base import Connector, Context, Platform
from connectors.guide import Guide
from connectors.slack.settings import Settings


def _connect(settings: Settings, context: Context) -> Connector:
    from connectors.slack.connector import SlackConnector

    return SlackConnector(settings, context)


def _guide() -> Guide:
    from connectors.slack.guide import GUIDE

    return GUIDE


PLATFORM = Platform(settings=Settings, connect=_connect, guide=_guide)
