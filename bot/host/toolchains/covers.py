"""Covers what may hold credentials in the folders that a sandbox is shown. It all blocks."""

import os
import re
from collections import deque
from pathlib import Path

from bot.base import secret_forms
from bot.host.toolchains.survey import Survey, is_program

MAX_FOLDERS = 64
"""How many subfolders are searched, the nearest first. Each start checks them for changes."""
MAX_SEARCHED_FILES = 400
MAX_SEARCHED_SIZE = 2**16

CODE = re.compile(r".*\.(py|[mc]?js|ts|rb|jar|pl|php|lua|awk|(ba|z)?sh|fish|so(\.[\d.]+)?)")
SECRET_FILE = re.compile(
    r"\.env(rc|\..*)?|(?!go\.env).*\.(env|key|p12|pfx|kdbx|tfvars|tfstate)|id_.*|\.(git|ssh|aws)"
    r"|\.?(net|npm|yarn|pypi|conda|mamba)rc(\.yml)?|.*\.pem"
    r"|pip\.conf|(config|uv|uv-receipt)\.toml|pipx_metadata\.json"
    r"|(.*[._-])?(credential|secret|token|password)s?([._-].*)?"
)
_NAME = "(?:TOKEN|SECRET|PASSW(?:OR)?D|(?:API|ACCESS|SECRET)_?KEY)"
_WRITTEN_OUT = re.compile(
    rf"""{_NAME}=["']?[A-Za-z\d][\w+/=!-]{{7,}}(?=["'\s;]|$)"""  # As a shell has it.
    rf"""|(?i:{_NAME}["']?\s*[=:]\s*["']|bearer )(?=[A-Za-z_-]*\d)[\w+/=!-]{{8,}}["']"""
)
_IN_AN_INSTALLATION = (
    *("etc/npmrc", "etc/conda", "conda-meta/state", "pkgs"),
    *("lib/node_modules/npm/npmrc", "conf/settings.xml"),
)
_IN_MODULES = "npm/npmrc", ".cache", ".vite", ".prisma"
"""A bundler's cache has the variables that it built with."""
_INSTALLED = re.compile(r"node_modules|(site|dist)-packages|python\d[\d.]*|third_party|__pycache__")


def cover_installation(survey: Survey, prefix: Path) -> None:
    """Cover what tools keep in an installation of theirs."""
    cover_top(survey, prefix)
    for name in _IN_AN_INSTALLATION:
        survey.cover(prefix / name)
    for name in ("bin/activate", "bin/postactivate"):
        cover_if_secret(survey, prefix / name)


def cover_modules(survey: Survey, modules: Path) -> None:
    for name in _IN_MODULES:
        survey.cover(modules / name)


def cover_top(survey: Survey, folder: Path) -> None:
    """Cover by their names the files at the top of a folder."""
    for entry in survey.entries(folder):
        is_named = SECRET_FILE.fullmatch(entry.name.lower())
        if is_named and (entry.name.startswith(".") or not is_program(Path(entry))):
            survey.cover(Path(entry))


def cover_within(survey: Survey, top: Path, *, only_code: bool = False) -> None:
    """Search a folder that a person may have filled, by its files' names and by their text."""
    folders, searched = deque([(top, only_code)]), 0
    for _ in range(MAX_FOLDERS):
        if not folders:
            return
        folder, only_code = folders.popleft()
        for entry in survey.entries(folder):
            path, is_named = Path(entry), bool(SECRET_FILE.fullmatch(entry.name.lower()))
            if entry.is_symlink() or _INSTALLED.fullmatch(entry.name):
                continue
            if is_named and entry.name.startswith("."):
                survey.cover(path)
            elif entry.is_dir():
                folders.append((path, only_code or is_named))
            elif (only_code or is_named) and not _is_code(entry):
                survey.cover(path)
            elif (searched := searched + 1) <= MAX_SEARCHED_FILES:
                cover_if_secret(survey, path)


def cover_if_secret(survey: Survey, file: Path) -> None:
    """Cover a small text, such as a script, that has a key or a password written out."""
    text = survey.read(file, limit=MAX_SEARCHED_SIZE)
    if "\0" not in text and (_WRITTEN_OUT.search(text) or secret_forms.masked(text) != text):
        survey.cover(file)


def _is_code(entry: os.DirEntry[str]) -> bool:
    return bool(CODE.fullmatch(entry.name)) or is_program(Path(entry))
