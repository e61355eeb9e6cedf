"""Finds the repositories under `repos.roots`."""

import os
from pathlib import Path

from bot.link import messages as link

MAX_DEPTH = 3
MAX_FOLDERS = 20_000


def find_repositories(call: link.FindRepositories) -> dict[str, link.WorkspaceSpec]:
    """By their path under their root. Symbolic links are not followed. Blocks."""
    found: dict[str, link.WorkspaceSpec] = {}
    for root in map(Path, call.roots):
        for _, (name, folders, files) in zip(range(MAX_FOLDERS), os.walk(root), strict=False):
            folder, inside = Path(name), Path(name).relative_to(root)
            is_repository = ".git" in folders or ".git" in files
            if is_repository and not any(Path(each).is_relative_to(folder) for each in call.avoid):
                label = str(inside) if inside.parts else root.name
                label = f"{root.name}/{label}" if label in found else label
                found.setdefault(label, link.WorkspaceSpec(path=name, root=str(root)))
            goes_deeper = not is_repository and len(inside.parts) < MAX_DEPTH
            folders[:] = sorted(each for each in folders if goes_deeper and each[0] != ".")
    return found
