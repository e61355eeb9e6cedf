"""Lists the files of one skill, and makes a `Skill` of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.features.skills import header
from bot.features.skills.reading import Broken, Problem, problem_at
from bot.features.skills.trees import Entry, Tree
from bot.link.skills import Skill, SkillFile

MAIN = "SKILL.md"
MAX_FILES = 500
"""In one skill. Folders count too."""
MAX_DEPTH = 10
MAX_MEGABYTES = 10
MAX_PATH = 255
"""Bytes, inside the skill."""

_CLUTTER = re.compile(
    r"(?i)\.(git|hg|svn|ds_store|venv|\w+_cache|_.*|#.*|.*\.sw[a-p])|.*~"
    r"|__pycache__|__macosx|node_modules|thumbs\.db|desktop\.ini"
)
_SECRETS = re.compile(r"(?i)\.(env(rc|\..*)?|ssh|aws|netrc|npmrc|pypirc|git-credentials)")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_SAMPLES = ".example", ".sample", ".template"


@dataclass(frozen=True, slots=True)
class Listing:
    """A skill before any of it is read. An equal listing makes an equal skill."""

    place: PurePosixPath
    """Inside the source."""
    names: tuple[str, ...]
    """What it may be called, best first. An empty one stands for the name in its header."""
    main: PurePosixPath
    files: tuple[tuple[PurePosixPath, Entry], ...]
    problems: tuple[Problem, ...]

    @property
    def size(self) -> int:
        return sum(file.size for _, file in self.files)


def is_main(entry: Entry) -> bool:
    return entry.path.name.lower() == MAIN.lower() and entry.kind != "folder"


def is_clutter(name: str) -> bool:
    return bool(_CLUTTER.fullmatch(name))


def is_left_out(path: PurePosixPath) -> bool:
    """Hidden files at a skill's top are its author's tools, and deeper ones may be templates."""
    if not path.parts or (path.suffix in _SAMPLES and len(path.parts) == 1):
        return False
    is_secret = any(_SECRETS.fullmatch(it) and not it.endswith(_SAMPLES) for it in path.parts)
    return is_secret or path.parts[0].startswith(".") or any(map(is_clutter, path.parts))


def _is_portable(path: PurePosixPath) -> bool:
    """Whether any host can write a file there. Git takes names that no file system does."""
    return not _UNWRITABLE.search(str(path)) and len(str(path).encode()) <= MAX_PATH


def listing_of(tree: Tree, folder: Entry, place: PurePosixPath, names: tuple[str, ...]) -> Listing:
    """Raises `Broken` and `OSError`."""
    files, problems, mains = [], [], []
    for count, (path, entry) in enumerate(_walk(tree, folder, place, folder, PurePosixPath()), 1):
        if count > MAX_FILES:
            raise Broken("too_many_files", place, detail=MAX_FILES)
        is_its_main = str(path).lower() == MAIN.lower()
        if entry and entry.kind == "file" and _is_portable(path):
            files.append((path, entry))
            mains += [path] if is_its_main else []
        elif is_its_main and not entry:
            raise Broken("untrusted_link", place / path)
        elif not entry or entry.kind != "folder":
            problems.append(problem_at("file_left_out" if entry else "link_left_out", place / path))
    if not mains:
        raise Broken("no_main_file", place)
    listing = Listing(place, names, min(mains), tuple(files), tuple(problems))
    if listing.size > MAX_MEGABYTES * 2**20:
        raise Broken("too_large", place, detail=MAX_MEGABYTES)
    return listing


def _walk(
    tree: Tree, skill: Entry, place: PurePosixPath, folder: Entry, inside: PurePosixPath
) -> Iterator[tuple[PurePosixPath, Entry | None]]:
    """Each entry with its path in the skill. It is None for a link that is not followed."""
    if len(inside.parts) > MAX_DEPTH:
        raise Broken("too_deep", place / inside, detail=MAX_DEPTH)
    if len(children := tree.children(folder, 2 * MAX_FILES)) == 2 * MAX_FILES:
        raise Broken("too_many_files", place, detail=MAX_FILES)
    for child in sorted(children, key=lambda entry: entry.path):
        if is_left_out(path := inside / child.path.name):
            continue
        entry = _target(tree, skill, child) if child.kind == "link" else child
        yield path, entry
        if entry and entry.kind == "folder":
            yield from _walk(tree, skill, place, entry, path)


def _target(tree: Tree, skill: Entry, link: Entry) -> Entry | None:
    try:
        target = tree.follow(link, in_skill=skill)
    except OSError:
        return None
    if not target or link.path.is_relative_to(target.path):  # It would hold itself.
        return None
    is_inside = target.path.is_relative_to(skill.path)
    hides = is_left_out(target.path.relative_to(skill.path) if is_inside else _name_of(target))
    return None if hides and not is_main(target) else target


def _name_of(entry: Entry) -> PurePosixPath:
    return PurePosixPath(entry.path.name)


def load(tree: Tree, listing: Listing) -> tuple[Skill, tuple[Problem, ...]]:
    """Read a skill. Raises `Broken`."""
    main, problems = listing.place / listing.main, listing.problems
    entries = dict(listing.files)
    document = header.parse(_read(tree, entries[listing.main], main), main)
    names = (header.skill_name(it or document.fields.get("name", "")) for it in listing.names)
    if not (name := next(filter(None, names), None)):
        raise Broken("bad_name", main, line=1, detail=header.MAX_NAME)
    if document.is_cut:
        line, limit = document.description_line, header.MAX_DESCRIPTION
        problems += (problem_at("long_description", main, line=line, detail=limit),)
    files = [
        SkillFile(str(path), _read(tree, entry, listing.place / path), entry.is_executable)
        for path, entry in listing.files
        if str(path).lower() != MAIN.lower()
    ]
    files.append(SkillFile(MAIN, document.written(name)))
    return Skill(name, document.description, tuple(sorted(files, key=lambda it: it.path))), problems


def _read(tree: Tree, file: Entry, place: PurePosixPath) -> bytes:
    try:
        return tree.read(file)
    except OSError as error:
        raise Broken("unreadable", place, detail=error.strerror) from None
