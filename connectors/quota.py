"""For a platform that allows an app only so many calls a month."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Metered(Protocol):
    @property
    def quota_problem(self) -> str | None:
        """What the platform said, while its quota is spent. It is None until a call has told."""
