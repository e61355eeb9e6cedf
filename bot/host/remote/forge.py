"""The pull request of one branch. This is the only place that runs `gh`."""

import re
import shutil
from dataclasses import dataclass

from bot.host.remote import pipes
from bot.host.system.git import Git
from bot.link.messages import Failed, Upstream


@dataclass(frozen=True, slots=True)
class Forge:
    git: Git
    """It runs in a repository that no confined agent can write to."""
    upstream: Upstream

    @property
    def head(self) -> str:
        """The branch as `gh` names it, with its owner if it is in a fork."""
        branch, url = self.upstream.branch, self.upstream.url
        owner = re.search(r"([^/:]+)/[^/]+/?$", url or "")
        return f"{owner[1]}:{branch}" if owner else branch

    @property
    def is_available(self) -> bool:
        return bool(shutil.which("gh"))

    async def open(self, target: str | None, *options: str) -> str | None:
        """Open the pull request, or find the one that is open. None where that cannot be done."""
        if not self.is_available:
            return None
        base = (f"--base={target}",) if target else ()
        return await self.find() or (await self._ask("create", *base, *options)).split()[-1]

    async def find(self) -> str | None:
        """The address of the open pull request."""
        found = (await self._ask("list", "--json=url", "--jq=.[].url")).split()
        return found[-1] if found else None

    async def run(self, verb: str, *options: str) -> pipes.Output:
        """Run `gh pr VERB` for this branch."""
        options_for = {"create": f"--head={self.head}", "list": f"--head={self.upstream.branch}"}
        which = options_for.get(verb, self.head)
        return await pipes.run(self.git, "gh", "pr", verb, which, *options)

    async def _ask(self, verb: str, *options: str) -> str:
        done = await self.run(verb, *options)
        if done.status:
            raise Failed("git", f"gh pr {verb}", done.errors or done.text[-2000:])
        return done.text
