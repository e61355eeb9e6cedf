"""Keeps secrets out of the skills, plugins and scripts that a sandbox is shown. It all blocks.

A file that is there to hold credentials is covered. Any other is shown with its secrets masked,
since a skill or a hook that cannot be read would fail, and may block the prompt.
"""

import json
import logging
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from bot.base.inline_secrets import without_secrets
from bot.host.system import mounts
from bot.host.system.mounts import Furniture
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, real, trail
from bot.host.toolchains.covers import CODE, SECRET_FILE
from bot.host.toolchains.survey import Survey, is_program

log = logging.getLogger(__name__)

MAX_ENTRIES = 20_000
"""That are searched below one folder, the nearest first. Each start checks them for changes."""
MAX_SIZE = 2**20
MAX_MASKED = 200
"""Each takes a descriptor while the sandbox starts. Further files are covered instead."""

_INSTALLED = "node_modules", "site-packages", "__pycache__"
_ABOUT_SECRETS = re.compile(
    r".*\.(mdx?|toml|rules|s?css|html|svg|png|example|sample|template)|[^.]*tokens\.json"
)
_SETTINGS = re.compile(r".*\.(json[c5]?|toml|ya?ml|ini|cfg|conf|properties)")
_MANIFEST = re.compile(r"(.*[.-])?(plugin|marketplace|extension|mcp|lsp|app|hooks)\.json")


def screened(site: Site, furniture: Furniture) -> Furniture:
    """The furniture, with a cover or a masked text over each secret in what it shows."""
    assert site.sandbox
    declared, home = site.sandbox.mounts, real(Path.home())
    hidden, ours = [*map(real, site.sandbox.hidden)], [*map(real, site.sandbox.ours)]
    distrusted = mounts.distrusted(site.folder, declared, hidden)
    writable, mounted = mounts.writable(site.top, declared), mounts.named(declared)
    ways = ((path, trail(path, distrusted=distrusted)) for path in furniture.shown)
    tops = {way[-1]: path.name for path, way in ways if way and not home.is_relative_to(way[-1])}
    covered: list[Path] = []
    texts: dict[Path, str | None] = {}
    for top, name in tops.items():
        if not (top in furniture.files or is_within(top, (*ours, *writable))):
            skipped = (it for it in (*hidden, *ours, *writable, *mounted) if is_within(it, [top]))
            survey = _survey(top, name, frozenset(skipped))
            covered += survey.covered
            texts |= survey.files
    given = {*furniture.files, *furniture.overlays}  # A driver has taken their secrets out.
    masked = [(file, text or "") for file, text in texts.items() if file not in given]
    return replace(
        furniture,
        covered=[*furniture.covered, *covered, *(file for file, _ in masked[MAX_MASKED:])],
        overlays={**furniture.overlays, **dict(masked[:MAX_MASKED])},
    )


def _survey(top: Path, name: str, skipped: frozenset[Path]) -> Survey:
    latest = _latest(top, name, skipped)
    if (last := latest[0]) and last.is_current:
        return last
    survey = Survey({}, frozenset())
    for file in _files(survey, top, name, skipped):
        text = last.files.get(file) if last and last.agrees(survey, file) else _masked(file)
        if text is not None:
            survey.files[file] = text
            if file.suffix == ".py":  # Its compiled copy has the secret too.
                survey.cover(file.with_name("__pycache__"))
    latest[0] = survey
    return survey


@lru_cache(maxsize=1024)
def _latest(top: Path, name: str, skipped: frozenset[Path]) -> list[Survey | None]:
    """The place in which the last survey of a folder is kept."""
    return [None]


def _files(survey: Survey, top: Path, name: str, skipped: Iterable[Path]) -> Iterator[Path]:
    """Cover what has a credential's name, and yield the other files. `name` may be a link's."""
    ahead = deque([(top, name)])
    for _ in range(MAX_ENTRIES):
        if not ahead:
            return
        path, name = ahead.popleft()
        if path in skipped or name in _INSTALLED:
            continue
        survey.watch(path)
        if any(_is_for_credentials(path, it.lower()) for it in {name, path.name}):
            survey.covered.append(path)
        elif os.path.isdir(path):  # noqa: PTH112 (never raises)
            ahead += (
                (path / it.name, it.name) for it in survey.entries(path) if not it.is_symlink()
            )
        else:
            yield path
    log.warning("Only %d of the files in %s were searched for secrets", MAX_ENTRIES, top)


def _is_for_credentials(path: Path, name: str) -> bool:
    is_named = path.parent.name in ("secrets", "credentials") or SECRET_FILE.fullmatch(name)
    if not is_named or _ABOUT_SECRETS.fullmatch(name) or CODE.fullmatch(name):
        return False
    return name.startswith(".") or not (os.path.isdir(path) or is_program(path))  # noqa: PTH112


def _masked(file: Path) -> str | None:
    """The text to show in a file's place, if it needs another."""
    if not (text := _read(file)):
        return None
    if _MANIFEST.fullmatch(file.name) and not _is_json(text):
        return ""  # Nobody can tell which part of it is a secret.
    masked = without_secrets(text, is_settings=bool(_SETTINGS.fullmatch(file.name)))
    return masked if masked != text else None


def _read(file: Path) -> str:
    """A small file's text, unless a link has been put on the way to it since it was found."""
    try:
        with os.fdopen(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
            is_same = Path(f"/proc/self/fd/{opened.fileno()}").readlink() == file
            is_small = 0 < os.fstat(opened.fileno()).st_size <= MAX_SIZE
            data = opened.read(MAX_SIZE) if is_same and is_small else b""
    except OSError:
        return ""
    return "" if b"\0" in data else data.decode("utf-8-sig", "replace")


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
