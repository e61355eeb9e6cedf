"""What an agent wants to do, and whether a mode or a rule settles it without a person."""

from dataclasses import dataclass, field
from pathlib import Path

from bot.host.system.site import Site
from bot.link import rules
from bot.link.messages import Facts, Permissions, Rules

# An edit here changes what may run later, so neither a mode nor a rule waves it through.
_PROTECTED = {".git", ".agents", ".claude", ".codex", ".gemini", ".kimi-code", ".opencode"}
_PROTECTED |= {".mcp.json", "opencode.json", "opencode.jsonc"}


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
    leaves_sandbox: bool = False
    """The command would run outside the agent's own sandbox."""
    is_filtered: bool = False
    """A search that shows only names, or from which the driver keeps what is `unreadable`."""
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
    if request.kind == "read" and is_inside(request, site):
        return Decision(allow=True)
    if mode == "read":
        return Decision(allow=False, reason="This turn may only read the workspace.")
    is_free_edit = mode == "edits" and request.kind == "edit" and not request.leaves_sandbox
    is_covered = rules.allows(known.allow, _prefix(request), _as_ruled(request, site))
    is_allowed = _is_ordinary(request, site) and (is_free_edit or is_covered)
    return Decision(allow=True) if mode == "auto" or is_allowed else None


def is_delicate(request: Request, site: Site) -> bool:
    """Whether a request needs a person even if the agent's own settings would allow it."""
    return request.leaves_sandbox or _is_protected(request, site)


def rule_for(request: Request, site: Site) -> str | None:
    is_ordinary = _is_ordinary(request, site)
    return rules.narrowest(_prefix(request), _as_ruled(request, site)) if is_ordinary else None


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


def _is_protected(request: Request, site: Site) -> bool:
    """Whether a request edits a protected file. Case is ignored, as `.Git` is `.git` on a Mac."""
    edited = request.subjects if request.kind == "edit" else ()
    names = (Path(name.casefold()) for path in edited for name in site.names_of(path))
    return any(_PROTECTED.intersection(name.parts) for name in names if not name.is_absolute())
