"""Alerts for a process of ours that died."""

from pathlib import Path
from typing import Literal

from bot.core import alerts
from bot.core.transaction import Transaction

SETTLED_AFTER = 600.0
"""Seconds without another crash after which the alert ends, so a crash loop is one alert."""


def note_crash(
    tx: Transaction, kind: Literal["gateway_crashed", "host_crashed"], log: Path | str
) -> None:
    alerts.raise_alert(tx, kind, lasts=SETTLED_AFTER, log=str(log))
