"""Skills as the gateway has read them, which is how a host gets them."""

import hashlib
import json
import re
from functools import cached_property

from bot.base.codec import encode
from bot.link.record import Record

MAIN = "SKILL.md"
HEADER = re.compile(rb"---\n(.*?\n)---\n", re.DOTALL)
FIELD = re.compile(rb'^([\w-]+): (true|false|"(?:[^"\\\n]|\\.)*")\n', re.MULTILINE)
"""A line of a header, as the gateway writes it. The value is JSON."""


class SkillFile(Record, frozen=True, tag="SkillFile"):
    path: str
    """Relative to the skill's folder, with forward slashes. It is a plain file, never a link."""
    content: bytes
    is_executable: bool = False


class Skill(Record, frozen=True, tag="Skill", dict=True):
    name: str
    """The name of its folder, which is also the name in its SKILL.md."""
    description: str
    files: tuple[SkillFile, ...]
    """Sorted by path. SKILL.md is among them, with a header that every agent can read."""

    def field(self, key: str) -> str | bool | None:
        """A field of the header in its SKILL.md."""
        main = next((file.content for file in self.files if file.path == MAIN), b"")
        fields = dict(FIELD.findall(header[1])) if (header := HEADER.match(main)) else {}
        value: str | bool | None = json.loads(fields.get(key.encode(), "null"))
        return value

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(encode(self)).hexdigest()


class SkillsWanted(Record, frozen=True, tag="SkillsWanted"):
    """A turn's host lacks these skills. The gateway sends them, and then the `Start` again."""

    digests: tuple[str, ...]


class PutSkill(Record, frozen=True, tag="PutSkill"):
    turn: str
    skill: Skill
