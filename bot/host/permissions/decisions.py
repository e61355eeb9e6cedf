"""What an agent wants to do, and whether a mode or a rule settles it without a person."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bot.host.permissions import commands
from bot.host.system.exposure import SETTINGS
from bot.host.system.site import Site
from bot.link import rules
from bot.link.messages import Facts, Permissions, Rules

MAX_OFFERED = 8


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    kind: rules.Kind
    subjects: tuple[str, ...]
    """The shell command as the model wrote it, every file that it edits, every file or folder
    that it reads or searches, or the tool's name."""
    title: str
    body: str
    """Exactly what is asked for: the command, a diff, or the tool's arguments."""
    language: str = ""
    """How the body is highlighted. Rules read a command in `bash` with the shell's grammar."""
    leaves_sandbox: bool = False
    """The command would run outside the agent's own sandbox."""
    is_filtered: bool = False
    """A search that shows only names, or from which the driver keeps what is `unreadable`."""
    is_reading: bool = False
    """A command that the host runs in the agent's place, and holds to what the turn may read."""
    tool: str = field(default="", compare=False)
    """The agent's name for the tool, by which a `tool:` rule denies a call of any kind."""
    folder: str = field(default="", compare=False)
    """Where a command starts, if that is not the top of the workspace."""


@dataclass(frozen=True, slots=True)
class Decision:
    allow: bool
    reason: str = ""
    """The reason for a denial, which the model is told."""
    answers: tuple[str, ...] = ()
    is_passed: bool = False
    """No policy objected, and nobody was asked."""


def settle(request: Request, mode: Permissions, known: Rules, site: Site) -> Decision | None:
    """Decide a request that no deny rule covers. None means that a person must be asked."""
    if request.is_reading or is_plain_read(request, site):
        return Decision(allow=True)
    if mode == "read":
        return Decision(allow=False, reason="This turn may only read the workspace.")
    is_free_edit = mode == "edits" and request.kind == "edit" and not request.leaves_sandbox
    is_allowed = mode == "auto" or (
        _is_ordinary(request, site) and (is_free_edit or _is_covered(request, known, site))
    )
    return Decision(allow=True) if is_allowed else None


def is_delicate(request: Request, site: Site) -> bool:
    """Whether a request needs a person even if the agent's own settings would allow it."""
    return request.leaves_sandbox or _is_protected(request, site)


def offer(request: Request, known: Rules, site: Site) -> list[str]:
    """The rules that Always allow adds. A whole tool is too much to allow with one click."""
    if request.kind == "tool" or not _is_ordinary(request, site):
        return []
    for patterns in _candidates(request, known, site):
        spelled = [rules.spelled(_prefix(request), pattern) for pattern in dict.fromkeys(patterns)]
        offered = [rule for rule in spelled if rule]
        is_fit = 0 < len(offered) == len(spelled) <= MAX_OFFERED
        if is_fit and _is_covered(request, Rules(allow=(*known.allow, *offered)), site):
            return offered
    return []


def _candidates(request: Request, known: Rules, site: Site) -> Iterator[list[str]]:
    """The patterns that could be offered for a request, the most useful first."""
    prefix, subjects = _prefix(request), _as_ruled(request, site)
    if _is_shell(request):
        subjects = [site.with_folder(subjects[0], request.folder)]
        yield commands.offer(subjects[0], rules.patterns(known.allow, prefix), site)
    if prefix in ("edit", "read"):
        paths = [path for path in subjects if not rules.allows(known.allow, prefix, [path])]
        yield [_edit_pattern(path) if prefix == "edit" else glob.escape(path) for path in paths]
    elif all(map(commands.is_exact, subjects)):
        yield [subject.strip(rules.BLANKS) for subject in subjects]


def _edit_pattern(path: str) -> str:
    """All of a file's folder, unless that is the top or a hidden one, such as `.github`."""
    folder = Path(path).parent
    is_plain = folder.parts and not any(name.startswith(".") for name in folder.parts)
    return f"{glob.escape(str(folder))}/*" if is_plain else glob.escape(path)


def _is_covered(request: Request, known: Rules, site: Site) -> bool:
    if _is_shell(request):
        command = site.with_folder(request.subjects[0], request.folder)
        return commands.is_covered(command, rules.patterns(known.allow, _prefix(request)), site)
    return rules.allows(known.allow, _prefix(request), _as_ruled(request, site))


def _is_shell(request: Request) -> bool:
    return request.kind == "run" and request.language == "bash" and len(request.subjects) == 1


def facts(request: Request, site: Site, is_allowed: bool, is_guest: bool) -> Facts:
    rules_apply = not (is_guest or request.leaves_sandbox) and _is_ordinary(request, site)
    return Facts(request.kind, tuple(_as_ruled(request, site)), is_allowed, rules_apply)


def _prefix(request: Request) -> rules.Prefix:
    return "unsandboxed" if request.leaves_sandbox else request.kind


def _as_ruled(request: Request, site: Site) -> list[str]:
    if request.kind not in ("edit", "read"):
        return list(request.subjects)
    return [site.names_of(path)[-1] for path in request.subjects]


def _is_ordinary(request: Request, site: Site) -> bool:
    if request.kind == "edit":
        return is_inside(request, site) and not _is_protected(request, site)
    return bool(request.subjects)


def is_inside(request: Request, site: Site) -> bool:
    return bool(request.subjects) and all(map(site.relative, request.subjects))


def is_plain_read(request: Request, site: Site) -> bool:
    """Whether a request only reads the workspace, or the skills that the session was given."""
    is_known = (site.relative(path) or site.is_in_skills(path) for path in request.subjects)
    return request.kind == "read" and bool(request.subjects) and all(is_known)


def _is_protected(request: Request, site: Site) -> bool:
    """Whether a request edits settings, which neither a mode nor a rule waves through.

    Case is ignored, as `.Git` is `.git` on a Mac.
    """
    edited = request.subjects if request.kind == "edit" else ()
    names = (Path(name.casefold()) for path in edited for name in site.names_of(path))
    return any(SETTINGS.intersection(name.parts) for name in names if not name.is_absolute())
