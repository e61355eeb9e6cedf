"""What a platform's profile says of a person."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    name: str = ""
    email: str = ""


@runtime_checkable
class Profiles(Protocol):
    """A connector that learns a person's e-mail address along with their name."""

    async def profile_of(self, person: str) -> Profile:
        """Whatever the platform will not say is empty, also for want of a scope."""
