"""Finds the skills of a source, and reads those that have changed. It all blocks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from bot.features.skills import contents
from bot.features.skills.contents import Listing
from bot.features.skills.folder_tree import Bounds, FolderTree
from bot.features.skills.reading import Broken, Problem, Reading, problem_at
from bot.features.skills.trees import Entry, Tree
from bot.link.skills import Skill

MAX_SKILLS = 200
MAX_MEGABYTES = 25
MAX_ENTRIES = 20_000
"""The files and folders that the search for a source's skills looks at."""
MAX_PROBLEMS = 50
MAX_LEVELS = 2
"""A skill may lie in a group's folder. A folder named `skills` does not count as a level."""

_AGENTS_FOLDERS = ".agents", ".claude"
_TOP = PurePosixPath()

Loaded = dict[Listing, tuple[Skill, tuple[Problem, ...]]]


def read_folder(folder: Path, bounds: Bounds, loaded: Loaded) -> Reading:
    """`loaded` is what the last reading left there, and spares this one the unchanged skills."""
    search = _Search()
    with search.noting(_TOP):
        tree = FolderTree(folder, bounds)
        return read(tree, tree.top, (folder.name, ""), loaded)
    return Reading(problems=tuple(search.problems))


def read(tree: Tree, top: Entry, names: tuple[str, ...], loaded: Loaded) -> Reading:
    """`names` are for a source that is itself one skill."""
    search, earlier = _Search(), dict(loaded)
    skills: dict[str, tuple[Skill, Listing]] = {}
    loaded.clear()
    with search.noting(_TOP):
        search.in_top(tree, top, names)
    room = MAX_MEGABYTES * 2**20
    for listing in search.found:
        with search.noting(listing.place):
            if len(skills) == MAX_SKILLS or listing.size > room:
                raise Broken("source_full", listing.place)
            skill, problems = loaded[listing] = earlier.get(listing) or contents.load(tree, listing)
            if skill.name in skills and skill == skills[skill.name][0]:  # It is linked twice.
                continue
            if skill.name in skills:
                raise Broken("same_name", listing.place, detail=skills[skill.name][1].place)
            skills[skill.name], room = (skill, listing), room - listing.size
            search.problems += problems
    worst_first = sorted(search.problems, key=lambda it: (not it.loses_skill, it.path))
    found = tuple(skills[name][0] for name in sorted(skills))
    return Reading(found, tuple(worst_first[:MAX_PROBLEMS]))


@dataclass(slots=True)
class _Search:
    found: list[Listing] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    seen: int = 0

    @property
    def progress(self) -> int:
        return len(self.found) + len(self.problems)

    @contextmanager
    def noting(self, place: PurePosixPath) -> Iterator[None]:
        """Note what goes wrong in the block, and go on after it."""
        try:
            yield
        except Broken as error:
            self.problems.append(error.problem)
        except OSError as error:
            self.problems.append(problem_at("unreadable", place, detail=error.strerror))

    def in_top(self, tree: Tree, top: Entry, names: tuple[str, ...]) -> None:
        children = self._children(tree, top)
        main = next(filter(contents.is_main, children), None)
        if main and not any(self._is_skill(tree, child) for child in children):
            self._add(tree, top, _TOP, names)
            return
        if main:
            self.problems.append(problem_at("misplaced", main.path.name))
        self._among(tree, children, _TOP, MAX_LEVELS, holds_only_skills=top.path.name == "skills")
        for child in children:
            if child.path.name in _AGENTS_FOLDERS and child.kind == "folder" and not self.found:
                inside = [it for it in self._children(tree, child) if it.path.name == "skills"]
                self._among(tree, inside, PurePosixPath(child.path.name), MAX_LEVELS)
        if self.seen >= MAX_ENTRIES:
            raise Broken("source_too_wide", _TOP, detail=MAX_ENTRIES)
        if not self.progress:
            raise Broken("no_skills", _TOP)

    def _among(
        self,
        tree: Tree,
        entries: list[Entry],
        parent: PurePosixPath,
        levels: int,
        *,
        holds_only_skills: bool = False,
    ) -> None:
        for entry in entries:
            name = entry.path.name
            if entry.kind == "file" or name.startswith(".") or contents.is_clutter(name):
                continue
            with self.noting(place := parent / name):
                target = tree.follow(entry, in_skill=None) if entry.kind == "link" else entry
                if not target:
                    raise Broken("untrusted_link", place)
                if target.kind == "folder" and self.seen < MAX_ENTRIES:
                    is_expected = holds_only_skills and not name.startswith("_")
                    self._in_folder(tree, target, place, levels, is_expected=is_expected)

    def _in_folder(
        self, tree: Tree, folder: Entry, place: PurePosixPath, levels: int, *, is_expected: bool
    ) -> None:
        children, before = self._children(tree, folder), self.progress
        if any(map(contents.is_main, children)):
            self._add(tree, folder, place, (place.name, ""))
            return
        is_for_skills = place.name == "skills" and "skills" not in place.parent.parts
        if levels := levels if is_for_skills else levels - 1:
            self._among(tree, children, place, levels, holds_only_skills=is_for_skills)
        is_misnamed = any(it.path.name.lower().startswith("skill.") for it in children)
        if self.progress == before and (is_expected or is_misnamed):
            raise Broken("no_main_file", place)

    def _add(self, tree: Tree, folder: Entry, place: PurePosixPath, names: tuple[str, ...]) -> None:
        if len(self.found) >= 2 * MAX_SKILLS:
            raise Broken("source_full", place)
        self.found.append(contents.listing_of(tree, folder, place, names))

    def _is_skill(self, tree: Tree, entry: Entry) -> bool:
        with suppress(OSError):
            inside = self._children(tree, entry) if entry.kind == "folder" else []
            return not entry.path.name.startswith(".") and any(map(contents.is_main, inside))
        return False

    def _children(self, tree: Tree, folder: Entry) -> list[Entry]:
        children = tree.children(folder, MAX_ENTRIES - self.seen)
        self.seen += len(children)
        return sorted(children, key=lambda entry: entry.path)
