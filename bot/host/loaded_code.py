"""A host outlives upgrades, so it must not load the new code, and should notice that it is old.

No module of the host imports another of ours inside a function. Only libraries are loaded late.
"""

import hashlib
from pathlib import Path

from bot.host.drivers.base import drivers

_BOT = Path(__file__).parents[1]
_LOADED = "host/**/*.py", "link/*.py", "base/*.py"


class LoadedCode:
    def __init__(self) -> None:
        self._fingerprint = _fingerprint()
        drivers()

    def is_outdated(self) -> bool:
        return _fingerprint() != self._fingerprint


def _fingerprint() -> bytes | None:
    digest = hashlib.sha256()
    try:
        for file in sorted(file for pattern in _LOADED for file in _BOT.glob(pattern)):
            digest.update(file.read_bytes())
    except OSError:  # It is being replaced just now.
        return None
    return digest.digest()
