"""A repository's remotes, and the refs that one of them has now."""

from dataclasses import dataclass
from typing import Self

from bot.host.system.git import Git

USUAL = "origin"


@dataclass(frozen=True, slots=True)
class Listing:
    refs: dict[str, str]
    """The object of each ref, in the remote's order, and of each peeled tag."""
    head: str | None
    """The ref of the default branch."""

    @classmethod
    def parse(cls, output: str) -> Self:
        """Read what `git ls-remote --symref` prints."""
        refs, head = {}, None
        for line in output.splitlines():
            target, _, name = line.partition("\t")
            if not target.startswith("ref: "):
                # A remote on this machine may be somebody's own repository, with a stash.
                if name == "HEAD" or not name.startswith(("refs/stash", "refs/crewline/")):
                    refs[name] = target
            elif name == "HEAD":
                head = target.removeprefix("ref: ")
        return cls(refs, head)


@dataclass(frozen=True, slots=True)
class Remotes:
    names: tuple[str, ...]
    main: str
    """The one that sessions fetch from and push to. It is `origin` where there is none."""

    SETTINGS = "config", "--get-regexp", r"^(remote\..*\.url|branch\..*\.remote)$"
    """The arguments with which git prints what `parse` reads."""

    @classmethod
    def parse(cls, output: str) -> Self:
        """Without an `origin`, the main remote is the first that a branch follows.

        One that no branch follows may only be a place to deploy to.
        """
        rows = [line.partition(" ") for line in output.splitlines()]
        urls = (key for key, _, _ in rows if key.startswith("remote."))
        names = tuple(key.removeprefix("remote.").removesuffix(".url") for key in urls)
        followed = (value for key, _, value in rows if key.startswith("branch."))
        return cls(names, next((name for name in (USUAL, *followed) if name in names), USUAL))

    def split(self, base: str) -> tuple[str, str]:
        """The remote and the branch that `main` or `upstream/main` stands for."""
        remote = next((name for name in self.names if base.startswith(f"{name}/")), self.main)
        return remote, base.removeprefix(f"{remote}/")


async def of(git: Git) -> Remotes:
    return Remotes.parse(await git.ask(*Remotes.SETTINGS) or "")


def not_as_mirror(remote: str) -> tuple[str, ...]:
    """Git's options for pushing one branch, which a clone made with `--mirror` would refuse."""
    return "-c", f"remote.{remote}.mirror=false"


async def main_of(git: Git) -> str:
    return (await of(git)).main
