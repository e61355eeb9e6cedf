"""`crewline ask`: starts a turn, waits for it, and prints nothing but its answer."""

import contextlib
import fcntl
import math
import os
import secrets
import signal
import sys
import termios
import time
from collections.abc import Sequence
from typing import NoReturn

import msgspec
import typer

from bot.base import retries
from bot.base.codec import decode, encode
from bot.cli.configuration import fail
from bot.cli.turns_client import NoAnswer, NotReached, TurnsApi
from bot.features.triggers.api_types import MAX_KEY, MAX_KILOBYTES, ApiRequest, NewTurn, TurnReport

FAILED, INVALID, NOT_RUNNING, STILL_RUNNING, UNKNOWN, STOPPED, REFUSED = range(1, 8)
INTERRUPTED = 130

POLL = 5.0
GRACE = 120.0
"""Seconds for which a gateway that has gone away is waited for."""


def read_input(words: Sequence[str]) -> tuple[str, str | None]:
    """Return the text and the data. Standard input is read only on request: it may never end."""
    text = " ".join(word for word in words if word != "-")
    if not words and sys.stdin.isatty():
        fail("Give the text as an argument, or on standard input.", status=INVALID)
    if text and "-" not in words:
        if _has_input():
            typer.echo("Standard input is not sent. To send it, put - after the text.", err=True)
        return _checked(os.fsencode(text)), None
    given = _checked(sys.stdin.buffer.read(MAX_KILOBYTES * 1024 + 1))
    return (_checked(os.fsencode(text)), given) if text else (given, None)


def _has_input() -> bool:
    """Whether input is waiting. None is read, since it may be for the next command of a loop."""
    with contextlib.suppress(OSError):
        return not os.isatty(0) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))
    return False


def _checked(data: bytes) -> str:
    if len(data) > MAX_KILOBYTES * 1024:
        fail(f"Not asked: that is over the limit of {MAX_KILOBYTES} KB.", status=INVALID)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        fail("Not asked: that is not UTF-8.", status=INVALID)


def run_turn(
    api: TurnsApi, new: NewTurn, *, key: str | None, timeout: int | None, as_json: bool
) -> None:
    if key is not None and not (0 < len(key) <= MAX_KEY and key.isprintable()):
        fail(f"--key takes 1 to {MAX_KEY} printable characters.", status=INVALID)
    try:
        new = decode(encode(new), NewTurn)
    except msgspec.ValidationError as error:
        fail(f"Not asked: {error}", status=INVALID)
    start = ApiRequest(action="start", new=new, key=key or secrets.token_hex(8))
    again = f"To wait for it, repeat this command with --key {start.key}"
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A CI job was cancelled.
    turn = None
    try:
        turn = _start(api, start)
        turn = _follow(api, turn, deadline)
    except NoAnswer as error:
        fail(f"The turn may be running, but {error}. {again}", status=UNKNOWN)
    except KeyboardInterrupt:
        _cancel(api, turn, again)
    _print(turn, as_json=as_json)
    if not turn.finished:
        fail(f"The turn is still {turn.state}. {again}", status=STILL_RUNNING)
    if failure := turn.failure:
        fail(f"{failure.output.rstrip()}\n{failure.message}".lstrip(), status=FAILED)
    if turn.state != "done":
        fail(f"The turn was {turn.state}.", status=STOPPED)


def _start(api: TurnsApi, order: ApiRequest) -> TurnReport:
    try:
        return _once(api, order)
    except NotReached as error:
        fail(f"Not asked: {error}.", status=NOT_RUNNING)
    except NoAnswer:
        return retries.for_a_while(NoAnswer, GRACE)(_once, api, order)  # The key makes this safe.


def _follow(api: TurnsApi, turn: TurnReport, deadline: float) -> TurnReport:
    while not turn.finished and (left := deadline - time.monotonic()) > 0:
        before, order = turn, ApiRequest(action="poll", turn=turn.id, wait=min(left, POLL))
        turn = retries.for_a_while(NoAnswer, min(left, GRACE))(_once, api, order)
        if turn.state == "waiting" != before.state:
            where = f"the chat {turn.chat} of the bot {turn.bot}"
            typer.echo(f"The agent waits for someone to answer it in {where}.", err=True)
    return turn


def _once(api: TurnsApi, order: ApiRequest) -> TurnReport:
    reply = api(order)
    if not reply.turn:
        fail(reply.error, status=INVALID if reply.status in (400, 409, 413) else REFUSED)
    return reply.turn


def _cancel(api: TurnsApi, turn: TurnReport | None, again: str) -> NoReturn:
    with contextlib.suppress(NoAnswer):
        if turn and api(ApiRequest(action="cancel", turn=turn.id)).turn:
            fail("The turn is being stopped.", status=INTERRUPTED)
    fail(f"The turn may be running. {again}", status=INTERRUPTED)


def _print(turn: TurnReport, *, as_json: bool) -> None:
    text = encode(turn).decode() if as_json else turn.answer
    if sys.stdout.isatty():  # What an agent wrote must not drive the terminal.
        text = "".join(char if char.isprintable() or char in "\n\t" else " " for char in text)
    if text:
        typer.echo(text.removesuffix("\n").encode())
