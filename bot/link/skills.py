"""Skills as the gateway has read them, which is how a host gets them."""

import hashlib

from bot.base.codec import encode
from bot.link.values import Record


class SkillFile(Record, frozen=True, tag="SkillFile"):
    path: str
    """Relative to the skill's folder, with forward slashes. It is a plain file, never a link."""
    content: bytes
    is_executable: bool = False


class Skill(Record, frozen=True, tag="Skill"):
    name: str
    """The name of its folder, which is also the name in its SKILL.md."""
    description: str
    files: tuple[SkillFile, ...]
    """Sorted by path. SKILL.md is among them, with a header that every agent can read."""

    def digest(self) -> str:
        return hashlib.sha256(encode(self)).hexdigest()
