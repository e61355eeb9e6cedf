"""The files that a skill becomes on a host, which does not take the gateway's word for them."""

from pathlib import PurePosixPath

from msgspec.structs import replace

from bot.link.skills import FIELD, HEADER, MAIN, Skill, SkillFile

_HARMLESS = {
    *("name", "description", "argument-hint", "arguments", "when_to_use"),
    *("user-invocable", "disable-model-invocation"),
}
"""Any other field of a header might allow a tool, add a hook or choose a model."""


def files_of(skill: Skill) -> dict[PurePosixPath, SkillFile]:
    """A skill's files, by their paths in a folder of skills. Raises `ValueError`."""
    if not _is_plain(skill.name):
        raise ValueError(f"{skill.name!r} cannot be the name of a skill's folder")
    files = {}
    for file in skill.files:
        if not all(map(_is_plain, file.path.split("/"))):
            raise ValueError(f"{file.path!r} is not a path inside the skill {skill.name}")
        path = PurePosixPath(skill.name, file.path)
        files[path] = _without_powers(file) if file.path == MAIN else file
    return files


def _is_plain(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and "\0" not in name


def _without_powers(main: SkillFile) -> SkillFile:
    if not (header := HEADER.match(main.content)):
        raise ValueError(f"a skill's {MAIN} has no header")
    kept = (field[0] for field in FIELD.finditer(header[1]) if field[1].decode() in _HARMLESS)
    return replace(main, content=b"---\n%b---\n%b" % (b"".join(kept), main.content[header.end() :]))
