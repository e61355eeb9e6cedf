"""`crewline logs`: the end of a log, and what is added to it."""

import json
import os
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NoReturn

import typer

from bot.base.logs import as_text
from bot.cli.configuration import fail

POLL_INTERVAL = 0.2


def show(path: Path, *, lines: int, follow: bool, as_json: bool) -> None:
    try:
        with _open_when_there(path) if follow else path.open("rb") as file:
            _print(deque(file, maxlen=lines), as_json)
            if follow:
                _follow(path, file, as_json)
    except FileNotFoundError:
        typer.echo(f"Nothing has been logged to {path} yet.", err=True)
    except (PermissionError, IsADirectoryError) as error:
        fail(f"Cannot read {path}: {error.strerror}", status=1)


def _print(lines: Iterable[bytes], as_json: bool) -> None:
    typer.echo(b"".join(lines if as_json else map(_readable, lines)), nl=False)


def _readable(line: bytes) -> bytes:
    """Format a JSON line as text. Any other line, such as one of a traceback, stays as it is."""
    try:
        return f"{as_text(json.loads(line))}\n".encode()
    except (ValueError, LookupError, TypeError):
        return line


def _follow(path: Path, file: BinaryIO, as_json: bool) -> NoReturn:
    while True:
        # Asked before reading, or the last lines of a rotated file could be missed.
        is_rotated = not _is_at(path, file)
        _print(file.readlines(), as_json)
        if is_rotated:
            file.close()
            file = _open_when_there(path)
        else:
            time.sleep(POLL_INTERVAL)


def _is_at(path: Path, file: BinaryIO) -> bool:
    try:
        found = path.stat()
    except FileNotFoundError:
        return False
    return os.path.samestat(found, os.fstat(file.fileno())) and found.st_size >= file.tell()


def _open_when_there(path: Path) -> BinaryIO:
    while True:
        try:
            return path.open("rb")
        except FileNotFoundError:
            time.sleep(POLL_INTERVAL)
