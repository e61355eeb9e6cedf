"""What reading a source of skills gives. It is stored for a git source, so no field is renamed."""

from typing import Literal, Self

from msgspec import Struct

from bot.base.translations import Markdown, Translator, code, one_line
from bot.link.skills import Skill

MAX_DETAIL = 200

ProblemKind = Literal[
    # These leave out a skill, or a whole source.
    "unreadable",
    "no_skills",
    "no_main_file",
    "misplaced",
    "not_utf8",
    "no_header",
    "open_header",
    "long_header",
    "not_yaml",
    "repeated_key",
    "no_description",
    "bad_name",
    "same_name",
    "too_many_files",
    "too_large",
    "too_deep",
    "source_full",
    "source_too_wide",
    "untrusted_link",
    "own_file",
    # With these, the skill still loads.
    "long_description",
    "link_left_out",
    "file_left_out",
]
_HARMLESS = "long_description", "link_left_out", "file_left_out"


class Problem(Struct, frozen=True):
    kind: ProblemKind
    path: str = ""
    """Inside the source."""
    line: int = 0
    detail: str = ""

    @property
    def loses_skill(self) -> bool:
        return self.kind not in _HARMLESS

    def text(self, i18n: Translator, prefix: str) -> str:
        """The problem as `FILE:LINE: what is wrong`. `prefix` is what stands before its path."""
        what = i18n.plain(f"skill_problem.{self.kind}", detail=one_line(self.detail, MAX_DETAIL))
        return f"{self._where(prefix)}: {what}"

    def markdown(self, i18n: Translator, prefix: str) -> Markdown:
        what = i18n.markdown(f"skill_problem.{self.kind}", detail=one_line(self.detail, MAX_DETAIL))
        return Markdown(f"{code(self._where(prefix))}: {what}")

    def _where(self, prefix: str) -> str:
        where = "".join(it if it.isprintable() else "?" for it in prefix + self.path)
        return f"{where}:{self.line}" if self.line else where.removesuffix("/")


class Broken(Exception):
    """A skill, or a whole source, cannot be loaded."""

    def __init__(
        self, kind: ProblemKind, path: object, *, line: int = 0, detail: object = ""
    ) -> None:
        self.problem = problem_at(kind, path, line=line, detail=detail)


def problem_at(kind: ProblemKind, path: object, *, line: int = 0, detail: object = "") -> Problem:
    """A file's name may not be UTF-8, and a problem's text must be."""
    where, what = (str(it).encode(errors="replace").decode() for it in (path, detail))
    return Problem(kind, "" if where == "." else where, line, what)


class Reading(Struct, frozen=True):
    skills: tuple[Skill, ...] = ()
    problems: tuple[Problem, ...] = ()
    commit: str = ""

    def with_digests(self) -> Self:
        """Have each skill compute its digest now, which a transaction would otherwise wait for."""
        for skill in self.skills:
            skill.digest()
        return self
