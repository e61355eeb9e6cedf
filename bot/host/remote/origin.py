"""A remote of the user's repository, reached with a forge's token or the user's credentials."""

import contextlib
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from bot.host.remote import lfs, pipes, views
from bot.host.system import mounts, packs, remotes
from bot.host.system.git import GIT, NO_HOOKS, Git, without_credentials
from bot.host.system.remotes import Listing
from bot.host.system.symlinks import is_within, real
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.publishing import GitLogin

_ONLY_THIS = "--no-follow-tags", "--recurse-submodules=no"
_ONLY_OBJECTS = "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"
# Git LFS would try a refused token for ever, so that is given out no more.
_HELPER = r"""!f() {
    if [ "$1" = erase ]; then : >"$FORGE_REFUSED"; fi
    [ -e "$FORGE_REFUSED" ] || printf 'username=%s\npassword=%s\n' "$FORGE_USER" "$FORGE_PASSWORD"
}; f"""


@dataclass(frozen=True, slots=True)
class Verdict:
    """The remote's answer to a push."""

    refusal: str | None
    messages: str = ""


@dataclass(frozen=True, slots=True)
class Remote:
    git: Git
    name: str
    """Its name in that git's repository, or an address."""
    fallback: "Remote | None" = None
    """The same remote with the user's own credentials, for what a token may not do."""

    async def list_refs(self, *patterns: str) -> Listing:
        return Listing.parse(await self._ask("ls-remote", "--symref", then=patterns))

    async def fetch(self, objects: Collection[str]) -> None:
        """Fetch by id. That moves no ref of the user's, so it needs no lock."""
        if wanted := "".join(f"{name}\n" for name in objects).encode():
            await self._ask("fetch", "--quiet", *_ONLY_OBJECTS, "--stdin", feed=wanted)

    async def upload_large_files(self, workspace: Workspace, commit: str) -> None:
        if await self._in_agents_hands(workspace):
            return
        try:
            await lfs.upload(self.git, self.name, workspace, commit)
        except Failed:
            if not self.fallback:
                raise
            await self.fallback.upload_large_files(workspace, commit)

    async def push(self, workspace: Workspace, commit: str, ref: str, *, lease: str) -> Verdict:
        """Set a ref, if it is still at `lease`. That is empty for a new ref."""
        remote = self
        if folder := await self._in_agents_hands(workspace):
            await packs.carry(commit, self.git, workspace.git)
            remote = Remote(workspace.git, str(folder))
        options = "--porcelain", *_ONLY_THIS, f"--force-with-lease={ref}:{lease}"
        done = await remote._run("push", *options, then=(f"{commit}:{ref}",))
        lines = done.text.splitlines()
        rejected = (line.split("\t")[-1] for line in lines if line.startswith("!\t"))
        return Verdict(next(rejected, "[failed]") if done.status else None, done.errors)

    async def _in_agents_hands(self, workspace: Workspace) -> Path | None:
        """The remote's folder, if it is mounted writable. Its hooks may then be an agent's."""
        if not workspace.spec.sandbox:
            return None
        address = await self.git("ls-remote", "--get-url", "--", self.name)
        folder = real(self.git.folder / address.removeprefix("file://"))
        writable = mounts.writable(workspace.folder, workspace.spec.sandbox.mounts)
        return folder if folder.is_dir() and is_within(folder, writable) else None

    async def _ask(self, *command: str, then: tuple[str, ...] = (), feed: bytes = b"") -> str:
        done = await self._run(*command, then=then, feed=feed)
        if done.status:
            raise Failed("git", f"git {command[0]}", done.errors)
        return done.text

    async def _run(self, *command: str, then: tuple[str, ...], feed: bytes = b"") -> pipes.Output:
        """Run a command of git's, which gets the remote after its options, and `then` the rest."""
        is_named = self.name in (await remotes.of(self.git)).names if "push" in command else False
        options = remotes.not_as_mirror(self.name) if is_named else ()
        argv = *GIT, *NO_HOOKS, *options, *command, "--", self.name, *then
        done = await pipes.run(self.git, *argv, feed=feed)
        if self.fallback and done.status and not done.text:  # A refusal of one ref is final.
            again = await self.fallback._run(*command, then=then, feed=feed)
            return again if again.text or not again.status else done
        return done


async def of(source: Git) -> Remote:
    """The repository's main remote, with the user's own credentials."""
    return Remote(source, await remotes.main_of(source))


async def name_for_pushes(source: Git) -> str:
    """The main remote, or its address for pushes if it has one of its own."""
    name = await remotes.main_of(source)
    pushes = await source.ask("remote", "get-url", "--push", name)
    return pushes if pushes and pushes != await source.ask("remote", "get-url", name) else name


@contextlib.asynccontextmanager
async def reach(source: Git, name: str, login: GitLogin | None) -> AsyncIterator[Remote]:
    """A remote or an address. If that is the forge's, its token is tried first."""
    if name.startswith("-"):
        raise Failed("git", "git ls-remote", f"{without_credentials(name)} is not an address.")
    own = Remote(source, name)
    address = login and without_credentials(await source("ls-remote", "--get-url", name))
    if not (login and address and address.lower().startswith(f"{login.url.rstrip('/')}/".lower())):
        yield own
        return
    main = await remotes.main_of(source)
    async with views.of(source, {f"remote.{main}.url": address}) as view:
        yield Remote(replace(view, env=_environment(login, view.folder)), main, fallback=own)


def _environment(login: GitLogin, view: Path) -> dict[str, str]:
    """Git asks a helper only for the addresses that it is for, also after a redirect."""
    scope = f"credential.{login.url.rstrip('/')}"
    settings = {
        "credential.helper": "",  # This drops the user's helpers, which would store the token.
        f"{scope}.helper": _HELPER,
        f"{scope}.useHttpPath": "true",
    }
    env = {"FORGE_USER": login.user, "FORGE_PASSWORD": login.password}
    env["FORGE_REFUSED"] = str(view / ".git/refused")
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env | {"GIT_CONFIG_COUNT": str(len(settings))}
