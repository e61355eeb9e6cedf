"""What no mode and no person can allow: a deny rule's subject, or what a turn may not read."""

import os
from collections.abc import Iterator
from pathlib import Path

from bot.host.permissions import shell
from bot.host.permissions.decisions import Request
from bot.host.permissions.read_scope import ReadScope
from bot.link import rules

MAX_NAMED = 5
_TOO_WIDE = (
    "This would also read {names}, which this turn may not read. "
    "Name the folders or files that you need."
)


def find_denial(request: Request, scope: ReadScope) -> str | None:
    """The reason why nobody can allow a request, if there is one, for the model. Blocks."""
    try:
        return next(filter(None, _reasons(request, scope)), None)
    except shell.Uncheckable as error:
        return f"{error} to be checked against the rules. Narrow it."


def _reasons(request: Request, scope: ReadScope) -> Iterator[str | None]:
    paths = [scope.site.folder / subject for subject in request.subjects]
    yield _denial(scope, "tool", [request.tool] if request.tool else [])
    match request.kind:
        case "tool":
            yield _denial(scope, "tool", list(request.subjects))
        case "run":
            yield _denial(scope, "run", list(request.subjects))
            if not request.is_reading and (scope.is_limited or rules.patterns(scope.deny, "edit")):
                for command in request.subjects:
                    folder = scope.site.folder / request.folder
                    yield from _of_command(shell.footprint(command, folder), scope)
        case "edit":
            yield _of_writes(paths, scope)
            # An edit's diff and its result show what the file holds.
            yield from (_of_named(path, scope) for path in paths if os.path.lexists(path))
        case "read":
            yield from map(scope.objection, paths)
            if not request.is_filtered:
                yield from (_of_search(shell.Search(path, ()), scope) for path in paths)
    if request.leaves_sandbox:
        yield _denial(scope, "unsandboxed", list(request.subjects))


def _of_command(footprint: shell.Footprint, scope: ReadScope) -> Iterator[str | None]:
    yield _of_writes(footprint.writes, scope)
    yield from (_of_named(path, scope) for path in dict.fromkeys(footprint.reads))
    yield from (_of_search(search, scope) for search in footprint.searches)


def _of_named(path: Path, scope: ReadScope) -> str | None:
    """Check a named file. The person who approves a guest's call judges any that is outside."""
    is_held = scope.site.relative(str(path)) is not None or scope.is_private(path)
    if is_held and os.path.lexists(path):
        return scope.objection(path)
    return _denial(scope, "read", scope.site.names_of(path))


def _of_writes(paths: list[Path], scope: ReadScope) -> str | None:
    return _denial(scope, "edit", [name for path in paths for name in scope.site.names_of(path)])


def _of_search(search: shell.Search, scope: ReadScope) -> str | None:
    reached = [*filter(search.reaches, scope.unreadable(search.folder))] if scope.is_limited else []
    names = ", ".join(scope.site.names_of(path)[0] for path in reached[:MAX_NAMED])
    return _TOO_WIDE.format(names=names) if reached else None


def _denial(scope: ReadScope, kind: rules.Prefix, subjects: list[str]) -> str | None:
    if pattern := rules.denial(scope.deny, kind, subjects):
        return rules.FORBIDDEN.format(rule=pattern if kind == "run" else f"{kind}:{pattern}")
    return None
