"""Finds the repositories under `repos.roots`."""

import os
from pathlib import Path

from bot.link import messages as link

MAX_DEPTH = 3
MAX_FOLDERS = 20_000


def find_repositories(call: link.FindRepositories) -> dict[str, link.WorkspaceSpec]:
    """Find repositories, by their paths under their roots. It follows no link, and blocks."""
    found: dict[str, link.WorkspaceSpec] = {}
    for root in map(Path, call.roots):
        for _, (name, folders, files) in zip(range(MAX_FOLDERS), os.walk(root), strict=False):
            folder, inside = Path(name), Path(name).relative_to(root)
            is_repository = ".git" in folders or ".git" in files
            if is_repository and not any(Path(path).is_relative_to(folder) for path in call.avoid):
                label = str(inside) if inside.parts else root.name
                label = f"{root.name}/{label}" if label in found else label
                found.setdefault(label, link.WorkspaceSpec(path=name, root=str(root)))
            goes_deeper = not is_repository and len(inside.parts) < MAX_DEPTH
            folders[:] = sorted(name for name in folders if goes_deeper and name[0] != ".")
    return found
