"""Finds the secrets in a workspace's own `.env` files. Everything here blocks."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from bot.base.secret_forms import secrets_of_dotenv
from bot.host.permissions.read_scope import SAMPLE_ENDINGS

MAX_DEPTH = 3
MAX_FOLDERS = 1000
MAX_FILE = 100_000
_OF_OTHERS = "node_modules", "vendor", "venv"


def find(folders: Iterable[Path], depth: int) -> list[str]:
    files = (file for folder in folders for file in _dotenv_files(folder, depth))
    return [secret for file in files for secret in _read(file)]


def _dotenv_files(folder: Path, depth: int) -> Iterator[Path]:
    """Find `.env` files, nearest first, so that the bound leaves out only the deepest."""
    ahead = [(folder, 0)]
    for here, level in islice(ahead, MAX_FOLDERS):
        with contextlib.suppress(OSError), os.scandir(here) as entries:
            for entry in entries:
                if _is_dotenv(entry.name.casefold()) and entry.is_file():
                    yield Path(entry)
                elif level < depth and entry.is_dir(follow_symlinks=False):
                    is_ours = entry.name[0] != "." and entry.name not in _OF_OTHERS
                    ahead += [(Path(entry), level + 1)] if is_ours else []


def _is_dotenv(name: str) -> bool:
    is_named_so = name.startswith((".env.", ".envrc")) or name.endswith(".env")
    return is_named_so and not name.endswith(SAMPLE_ENDINGS)


def _read(file: Path) -> list[str]:
    from dotenv.parser import parse_stream  # Many workspaces have no such file.

    try:
        with file.open(encoding="utf-8-sig", errors="replace") as opened:
            lines = parse_stream(io.StringIO(opened.read(MAX_FILE)))
    except OSError:
        return []
    found = ({line.key: line.value} for line in lines if line.key and line.value)
    return [secret for variable in found for secret in secrets_of_dotenv(variable)]
