"""The commands' end of the gateway's control socket."""

import contextlib
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from bot.base.codec import decode, encode
from bot.gateway.control_messages import ControlRequest, Describe, Description, control_socket

T = TypeVar("T")

TIMEOUT = 5.0


class NotListening(Exception):
    """No gateway listens on the socket, so the request was not sent."""


def ask(state_dir: Path, request: ControlRequest, shape: type[T], *, wait: float) -> Iterator[T]:
    """Yield the answers, until the gateway hangs up or is silent for `wait` seconds."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(wait)
        try:
            connection.connect(str(control_socket(state_dir)))
        except OSError as error:
            raise NotListening from error
        with contextlib.suppress(OSError), connection.makefile("rb") as lines:
            connection.sendall(encode(request) + b"\n")
            yield from (decode(line, shape) for line in lines if line.endswith(b"\n"))


def describe(state_dir: Path) -> Description | None:
    """Ask the gateway to describe itself. Return None if no gateway answers."""
    try:
        return next(ask(state_dir, Describe(), Description, wait=TIMEOUT), None)
    except NotListening:
        return None
