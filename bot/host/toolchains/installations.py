"""Shows a sandbox each program with the code beside it, and nothing else. It all blocks."""

import os
import re
import shutil
from pathlib import Path

from bot.host.system.programs import interpreters_of
from bot.host.system.symlinks import is_within, real
from bot.host.toolchains import covers
from bot.host.toolchains.survey import Survey, is_program

MAX_LOOSE_PROGRAMS = 100
"""For a folder on the PATH that is not shown whole, so that each program needs its own mount."""

SCRIPTS = ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".jar"

_FOR_PROGRAMS = "bin", "sbin", ".bin", "shims", "condabin"
_LIBRARIES = "lib", "lib64", "libexec"
_IN_A_PREFIX = "bin", *_LIBRARIES, "include", "share", "node_modules"
_IN_CONDA = "conda-meta", "ssl", "*-conda-*"
_IN_A_PROJECT = (
    *("package.json", "pyproject.toml", "uv.lock", ".python-version", "README*", "dist", "build"),
    *("src", "*.py", "*.js", "*.mjs", "*.cjs", "*.ts"),
)
_PROJECT_MARKS = "package.json", "pyproject.toml", "requirements.txt"
_RUNTIME_MARKS = "pyvenv.cfg", "pkg/tool", "lib/modules"
"""The marks of a virtual environment, of Go and of Java, which need all of their folder."""
_INSTALLED_MARKS = *_RUNTIME_MARKS, "conda-meta", "include/node", "include/python3*"
"""An installer has filled a folder that has one of these, so it is not searched for secrets."""
_WRAPPED = re.compile(r"""^\s*exec\s+["']?(/|~/|\$\{?HOME\}?/)([^\s"'$]+)""", re.MULTILINE)


def show_search_path(survey: Survey) -> None:
    """Show a folder with a name such as `bin` whole. Of any other, show only the programs."""
    for entry in survey.search_path:
        way = survey.way_to(entry)
        if not way or survey.home.is_relative_to(folder := way[-1]):
            continue
        was_visible = survey.is_visible(folder)
        if was_visible and not folder.is_relative_to(survey.home):
            survey.show(entry)
            if folder.parent.is_relative_to("/opt"):
                covers.cover_installation(survey, folder.parent)
        elif folder.name in _FOR_PROGRAMS or was_visible:
            _show_installation(survey, folder)
            survey.show(entry)
            if was_visible or survey.glob(folder.parent, _INSTALLED_MARKS):
                covers.cover_top(survey, folder)
            else:
                covers.cover_within(survey, folder, only_code=True)
            for found in survey.entries(folder):
                if found.is_symlink() or not was_visible:
                    show_program(survey, Path(found))
        else:
            programs = sorted(filter(is_program, map(Path, survey.entries(entry))))
            for program in programs[:MAX_LOOSE_PROGRAMS]:
                show_program(survey, program)


def show_program(survey: Survey, program: Path) -> None:
    """Show a program or a script, with its package, its interpreter and what it wraps."""
    if program in survey.visited or program.name.startswith("."):
        return
    survey.visited.add(program)
    if _stays_in_view(survey, program) or not (way := survey.way_to(program)):
        return
    if not (is_program(file := way[-1]) or (file.suffix in SCRIPTS and file.is_file())):
        return
    if not survey.is_visible(file) and "node_modules" not in file.parts:
        covers.cover_if_secret(survey, file)
    for step in way:
        if step.is_file() and not survey.is_visible(step):
            _show_package(survey, step)
    survey.show(program)
    _show_what_it_runs(survey, file)


def _show_what_it_runs(survey: Survey, file: Path) -> None:
    names = interpreters_of(file)
    for name in names:
        if found := shutil.which(name, path=os.pathsep.join(map(str, survey.search_path))):
            show_program(survey, Path(found))
    if names and names[-1].endswith("sh"):
        for start, rest in _WRAPPED.findall(survey.read(file)):
            show_program(survey, (Path("/") if start == "/" else survey.home) / rest)


def show_project(survey: Survey, folder: Path) -> None:
    """Show the code of a project that a program is run from."""
    if _is_private(survey, folder) and survey.glob(folder, _PROJECT_MARKS):
        for path in survey.glob(folder, (*_IN_A_PROJECT, *_IN_A_PREFIX, folder.name)):
            _show_searched(survey, path)
        _show_prefix(survey, folder / ".venv")


def _show_package(survey: Survey, file: Path) -> None:
    """Show the installation or the project of a program that a link or a command names."""
    folder = file.parent
    _show_installation(survey, folder)
    if "node_modules" not in folder.parts:
        top = folder.parent if folder.name in (*_FOR_PROGRAMS, "dist", "build", "src") else folder
        show_project(survey, top.parent if top.name == ".venv" else top)


def _show_installation(survey: Survey, folder: Path) -> None:
    """Show the libraries that belong to a folder of programs, and not the project around them."""
    if modules := [parent for parent in (folder, *folder.parents) if parent.name == "node_modules"]:
        _show_searched(survey, modules[-1])
    elif folder == real(survey.home / ".local/bin"):  # Its `share` has other programs' logins.
        for path in survey.glob(folder.parent, _LIBRARIES):
            _show_searched(survey, path)
    elif folder.name in _FOR_PROGRAMS:
        _show_prefix(survey, folder.parent)


def _show_prefix(survey: Survey, prefix: Path) -> None:
    if prefix in survey.visited or not _is_private(survey, prefix):
        return
    survey.visited.add(prefix)
    if survey.glob(prefix, _RUNTIME_MARKS):
        survey.show(prefix)
    elif survey.glob(prefix, _INSTALLED_MARKS):
        conda = _IN_CONDA if survey.watch(prefix / "conda-meta") else ()
        for path in survey.glob(prefix, (*_IN_A_PREFIX, *conda)):
            survey.show(path)
    else:
        for path in survey.glob(prefix, _IN_A_PREFIX):
            _show_searched(survey, path)
    covers.cover_installation(survey, prefix)
    covers.cover_top(survey, prefix / "bin")
    if (python := prefix / "bin/python").is_symlink():
        show_program(survey, python)


def _show_searched(survey: Survey, path: Path) -> None:
    """Show a file or a folder in which a person may have left a secret."""
    if survey.is_visible(path):
        return
    survey.show(path)
    if not (way := survey.way_to(path)) or not survey.is_visible(way[-1]):
        return
    if path.name == "node_modules":
        covers.cover_modules(survey, path)
    elif path.is_dir():
        covers.cover_within(survey, way[-1], only_code=path.name in _FOR_PROGRAMS)
    else:
        covers.cover_if_secret(survey, way[-1])


def _is_private(survey: Survey, folder: Path) -> bool:
    """Whether a folder is one tool's, unlike the home and the places where all keep their data."""
    return not any(is_within(it, [folder]) for it in survey.shared) and bool(survey.way_to(folder))


def _stays_in_view(survey: Survey, program: Path) -> bool:
    """Whether a link leads to a plain file that is shown. Most do, and this is quick to tell."""
    if not os.path.islink(program):  # noqa: PTH114 (never raises)
        return False
    target = Path(os.path.normpath(program.parent / program.readlink()))
    return survey.is_visible(program) and survey.is_visible(target) and real(target) == target
