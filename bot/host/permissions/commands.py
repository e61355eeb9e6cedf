"""Whether allow rules cover a shell command, and which rules would."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bot.host.permissions import chains, filters, prefixes
from bot.host.permissions.chains import Part
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.link import rules

_RUNS_ITS_INPUT = re.compile(r"(\S*/)?((ba|da|z|k)?sh|python[\d.]*|node|perl|ruby)( -s?)?")
_MOVES_FILES = {"ln", "mv", "cp", "rsync", "tar", "unzip", "patch"}
_REWRITES_TREE = {"am", "apply", "checkout", "cherry-pick", "clone", "merge", "pull", "rebase"}
_REWRITES_TREE |= {"reset", "restore", "revert", "stash", "switch"}


def is_covered(command: str, patterns: Sequence[str], site: Site) -> bool:
    """Whether a rule covers a command as a whole, or its parts need no further rule."""
    if any(rules.covers_command(command, p) for p in patterns):
        return True
    chain = chains.read(command, site.folder) if patterns else None
    return chain is not None and not _uncovered(chain, patterns, site)


def offer(command: str, patterns: Sequence[str], site: Site) -> list[str]:
    """A pattern for each part that is not covered yet. Empty if the parts cannot stand alone."""
    chain = chains.read(command, site.folder) or []
    offered = [_pattern_for(part, site) for part in _uncovered(chain, patterns, site)]
    return [*filter(None, offered)] if all(offered) else []


def is_exact(command: str) -> bool:
    """Whether a command, taken as a pattern, allows no more than it shows."""
    return not (command.rstrip().endswith(" *") or _RUNS_ITS_INPUT.fullmatch(command.strip()))


def _uncovered(chain: list[Part], patterns: Sequence[str], site: Site) -> list[Part]:
    found, may_have_changed, may_have_linked = [], False, False
    for part in chain:
        is_filter = part.is_piped and filters.reads_only_input(part.words)
        is_free = is_filter or (not may_have_linked and _stays_inside(part, site, may_have_changed))
        if not (is_free or any(_covers(pattern, part, site) for pattern in patterns)):
            found.append(part)
        may_have_changed |= part.words[0] not in ("cd", "mkdir")
        may_have_linked |= _may_place_link(part)
    return found


def _may_place_link(part: Part) -> bool:
    """Whether its words show that a part can put a link where a folder is now."""
    names = {word.rpartition("/")[2] for word in part.words}
    return bool(names & _MOVES_FILES or ("git" in names and names & _REWRITES_TREE))


def _stays_inside(part: Part, site: Site, may_have_changed: bool) -> bool:
    """Whether a part is a `cd` within the checkout.

    The parts before it may make or change a link, and then only a real folder is trusted.
    """
    return bool(part.destinations) and all(
        site.relative(str(path)) is not None
        and (not may_have_changed or (os.path.isdir(path) and path == real(path)))  # noqa: PTH112
        for path in part.destinations
    )


def _covers(pattern: str, part: Part, site: Site) -> bool:
    prefix = rules.prefix_of(pattern)
    is_match = pattern == part.text if prefix is None else part.words[: len(prefix)] == prefix
    if not is_match or _is_at_top(part, site):
        return is_match
    # Rules are written from the top. Elsewhere, `./run.sh` or `rm build` means another file.
    is_about_files = prefix is None and not prefixes.of(part.words)
    return not (is_about_files or any(map(_is_relative_path, prefix or part.words)))


def _pattern_for(part: Part, site: Site) -> str | None:
    if prefix := prefixes.of(part.words):
        pattern = f"{prefix} *"
    elif part.is_piped or not is_exact(part.text):
        return None  # What `sh` or `xargs rm` does depends on what it is fed.
    else:
        pattern = part.text
    return pattern if _covers(pattern, part, site) else None


def _is_at_top(part: Part, site: Site) -> bool:
    return all(site.relative(str(folder)) == Path() for folder in part.folders)


def _is_relative_path(word: str) -> bool:
    return word == ".." or ("/" in word and not word.startswith("/"))
