"""What an agent wants to do, and whether a mode or a rule settles it without a person."""

from dataclasses import dataclass

from bot.host.site import Site
from bot.link import rules
from bot.link.messages import Facts, Permissions, Rules

# An edit here changes what may run later, so neither a mode nor a rule waves it through.
_PROTECTED = {".git", ".claude", ".codex", ".gemini", ".kimi-code", ".opencode"}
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


@dataclass(frozen=True, slots=True)
class Decision:
    allow: bool
    reason: str = ""
    """For the model, when it is denied."""
    answers: tuple[str, ...] = ()


def settle(request: Request, mode: Permissions, known: Rules, site: Site) -> Decision | None:
    """None means that a person must be asked."""
    subjects = _as_ruled(request, site)
    if rule := rules.denial(known.deny, request.kind, subjects):
        return Decision(allow=False, reason=f"This workspace's rules forbid it: {rule}")
    if mode == "read":
        return Decision(allow=False, reason="This turn may only read the workspace.")
    is_ordinary = _is_ordinary(request, site)
    is_free_edit = mode == "edits" and request.kind == "edit"
    is_allowed = is_ordinary and (is_free_edit or rules.allows(known.allow, request.kind, subjects))
    return Decision(allow=True) if mode == "auto" or is_allowed else None


def rule_for(request: Request, site: Site) -> str | None:
    is_ordinary = _is_ordinary(request, site)
    return rules.narrowest(request.kind, _as_ruled(request, site)) if is_ordinary else None


def facts(request: Request, site: Site, is_allowed: bool, is_guest: bool) -> Facts:
    rules_apply = not is_guest and _is_ordinary(request, site)
    return Facts(request.kind, tuple(_as_ruled(request, site)), is_allowed, rules_apply)


def _as_ruled(request: Request, site: Site) -> list[str]:
    if request.kind != "edit":
        return list(request.subjects)
    return [str(site.relative(path) or site.folder / path) for path in request.subjects]


def _is_ordinary(request: Request, site: Site) -> bool:
    paths = [site.relative(path) for path in request.subjects] if request.kind == "edit" else []
    is_inside = all(path and not _PROTECTED.intersection(path.parts) for path in paths)
    return bool(request.subjects) and is_inside
