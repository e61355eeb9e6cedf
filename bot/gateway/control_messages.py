"""What the `crewline` command and the gateway say to each other on the control socket."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from bot.features.live_check.messages import CheckLive
from bot.features.triggers.api_types import ApiRequest
from bot.link.paths import socket_at

MAX_TEXT = 200_000
"""Bytes of UTF-8 in a message."""


class Describe(Struct, frozen=True, tag="Describe"):
    """Answered with a `Description`."""


class RefreshToken(Struct, frozen=True, tag="RefreshToken"):
    """Answered with a `Description`, once the web server uses the token that is stored now."""


class Send(Struct, frozen=True, kw_only=True, tag="Send"):
    """Sends a message. It is answered once when stored, and again when delivered or refused."""

    bot: str | None
    chat: str
    thread: str | None
    to_person: bool
    text: str
    key: str
    wait: float


class BotState(Struct, frozen=True, kw_only=True):
    platform: str
    state: Literal["connected", "disconnected"]
    problem: str | None
    link: str | None
    pairing_code: str | None


class Description(Struct, frozen=True, kw_only=True):
    pid: int
    started_at: float
    bots: dict[str, BotState]
    version: str = ""
    is_standby: bool = False
    hosts: dict[str, str] = {}
    """Each host's health, and after a colon what is wrong with its link."""


class SendStatus(Struct, frozen=True):
    state: Literal["stored", "delivered", "refused", "invalid"]
    reason: str = ""
    is_repeat: bool = False


ControlRequest = Describe | RefreshToken | Send | ApiRequest | CheckLive


def control_socket(state_dir: Path) -> Path:
    return socket_at(state_dir / "control.socket")
