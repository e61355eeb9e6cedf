from enum import IntEnum


class Role(IntEnum):
    """A person's role. Each role may do all that the lower ones may."""

    STRANGER = 0
    GUEST = 1
    MEMBER = 2
    OWNER = 3

    def __str__(self) -> str:
        return self.name.lower()
