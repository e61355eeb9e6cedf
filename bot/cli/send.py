"""`crewline send`: hands a message to the gateway's outbox, and says what became of it."""

import os
import secrets
import sys
from pathlib import Path

import typer

from bot.cli import control_client
from bot.cli.configuration import fail
from bot.cli.state_location import NOT_RUNNING
from bot.gateway.control_messages import MAX_TEXT, Send, SendStatus

REFUSED, INVALID, STORED, UNKNOWN = 1, 2, 4, 5
MAX_NAME = 200


def send_message(
    state_dir: Path,
    text: str | None,
    *,
    bot: str | None,
    chat: str | None,
    thread: str | None,
    person: str | None,
    key: str | None,
    wait: float,
) -> None:
    if bool(chat) == bool(person) or (thread and not chat):
        fail("Say where: --chat ID, --chat ID --thread ID, or --person ID.", status=INVALID)
    if not all(0 < len(name) <= MAX_NAME for name in (bot, thread, key) if name is not None):
        fail(f"--bot, --thread and --key take 1 to {MAX_NAME} characters.", status=INVALID)
    request = Send(
        bot=bot,
        chat=chat or person or "",
        thread=thread,
        to_person=bool(person),
        text=_read(text),
        key=key or secrets.token_hex(8),
        wait=wait,
    )
    try:
        receipts = list(
            control_client.ask(state_dir, request, SendStatus, wait=wait + control_client.TIMEOUT)
        )
    except control_client.NotListening:
        fail(f"Not sent, and not stored: no gateway runs in {state_dir}.", status=NOT_RUNNING)
    _conclude(receipts[-1] if receipts else None, request.key)


def _read(text: str | None) -> str:
    if text is None and sys.stdin.isatty():
        fail("Give the text as an argument, or on standard input.", status=INVALID)
    data = sys.stdin.buffer.read(MAX_TEXT + 1) if text in (None, "-") else os.fsencode(text or "")
    if len(data) > MAX_TEXT:
        fail(f"Not sent: the text is over the limit of {MAX_TEXT // 1000} KB.", status=INVALID)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        fail("Not sent: the text is not UTF-8.", status=INVALID)
    if not text.strip():
        fail("Not sent: the text is empty.", status=INVALID)
    return text


def _conclude(receipt: SendStatus | None, key: str) -> None:
    match receipt:
        case SendStatus("delivered", is_repeat=True):
            typer.echo("Delivered: the earlier message with this key. Nothing new was posted.")
        case SendStatus("delivered"):
            typer.echo("Delivered.")
        case SendStatus("refused", reason):
            fail(f"Refused by the platform, and not tried again: {reason}", status=REFUSED)
        case SendStatus("invalid", reason):
            fail(f"Not sent: {reason}", status=INVALID)
        case SendStatus("stored"):
            fail(
                "Stored, but not delivered yet. The gateway keeps trying, also after a restart. "
                f"To wait for it, repeat this command with --key {key}",
                status=STORED,
            )
        case None:
            fail(
                "The gateway did not answer, so the message may or may not be stored. "
                f"To have it posted once, repeat this command with --key {key}",
                status=UNKNOWN,
            )
