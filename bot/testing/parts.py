"""Real parts that a machine may lack. A test that needs one skips, except in CI, where it fails."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

from bot.testing.servers import find_nats, find_postgres


def missing(part: str, how_to_get_it: str) -> NoReturn:
    reason = f"{part} is missing: {how_to_get_it}"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def chromium() -> str:
    preferred = os.environ.get("CHROMIUM", "chromium-headless-shell")  # It starts twice as fast.
    for name in (preferred, "chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    missing("Chromium", "install it (apt-get install chromium), or set CHROMIUM to its path")


def postgres() -> Path:
    return find_postgres() or missing("PostgreSQL", "install it (apt-get install postgresql)")


def nats_server() -> str:
    return find_nats() or missing("nats-server", "install it (apt-get install nats-server)")


def require_bubblewrap() -> str:
    found = shutil.which("bwrap", path=os.defpath)
    return found or missing("bubblewrap", "install it (apt-get install bubblewrap)")
