"""The submodules that the user has checked out in the workspace, which a session may fetch."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path

from bot.host.remote.rights import Refused
from bot.host.system.git import Git
from bot.host.workspaces.seeds import without_login

_FACTS = r'printf "%s\0" "$PWD" "$(git config remote.origin.url)" "$(git remote get-url origin)"'


@dataclass(frozen=True, slots=True)
class Submodule:
    folder: Path
    addresses: frozenset[str]
    """Its remote, as written and as rewritten by `insteadOf`."""

    @property
    def name(self) -> str:
        return hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]


async def of(source: Git) -> list[Submodule]:
    listed = await source.ask("submodule", "foreach", "--quiet", "--recursive", _FACTS) or ""
    facts = iter(listed.split("\0"))
    return [
        Submodule(Path(folder), frozenset(map(without_login, filter(None, addresses))))
        for folder, *addresses in zip(facts, facts, facts, strict=False)
    ]


async def find(source: Git, name: str) -> Git:
    for submodule in await of(source):
        if submodule.name == name:
            return replace(source, site=replace(source.site, folder=submodule.folder))
    raise Refused("The workspace has no such submodule checked out.")
