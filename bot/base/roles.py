from enum import IntEnum


class Role(IntEnum):
    """Each may do all that those before it may."""

    STRANGER = 0
    GUEST = 1
    MEMBER = 2
    OWNER = 3

    def __str__(self) -> str:
        return self.name.lower()
