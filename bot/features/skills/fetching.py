"""Fetches the commit that a git source's ref names now, and reads its skills."""

import asyncio
import contextlib
import os
import re
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE

from msgspec.structs import replace

from bot.base.translations import one_line
from bot.config.model import Config
from bot.config.skills import GitSource
from bot.features.skills import discovery
from bot.features.skills.git_tree import open_tree
from bot.features.skills.reading import Broken, Reading, problem_at
from bot.link.environment import ALLOWED, FOR_GITHUB, pick
from connectors.worker import Worker

DEADLINE = 120.0
MAX_MEGABYTES = 500
"""Of one download."""

_FOR_GIT = *ALLOWED, *FOR_GITHUB, "GIT_SSH*", "GIT_SSL_*", "GIT_ASKPASS", "GIT_CONFIG_*"
_FIXED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_NO_LAZY_FETCH": "1",
    "LC_ALL": "C",
}
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"),
    "fetch.unpackLimit=1",  # So that the download is one file, whose size is watched.
    *("http.lowSpeedLimit=1", "http.lowSpeedTime=120"),  # For a git that outlives the gateway.
)
_HELPER = """!f() { printf 'username=%s\\npassword=%s\\n' "$SKILLS_USER" "$SKILLS_PASSWORD"; }; f"""
_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s']*")

_READER = Worker("skills-git")


class FetchFailed(Exception):
    """Its text says why, and holds no credential."""


async def fetch(config: Config, source: GitSource, scratch: Path | None = None) -> Reading:
    """Raises `FetchFailed`."""
    try:
        with tempfile.TemporaryDirectory(prefix="skills-", dir=scratch) as folder:
            repository = _Repository(Path(folder), source, pick(config.environ, _FOR_GIT) | _FIXED)
            async with asyncio.timeout(DEADLINE):
                commit = await repository.download()
            return replace(await _READER.run(repository.read, commit), commit=commit)
    except TimeoutError:
        raise FetchFailed(f"it took longer than {DEADLINE:.0f} s") from None
    except (FetchFailed, OSError) as error:
        raise FetchFailed(one_line(config.mask.text(_URL_SECRETS.sub("", str(error))))) from None


@dataclass(frozen=True, slots=True)
class _Repository:
    """A bare repository of ours, so only the operator's own git settings count."""

    folder: Path
    source: GitSource
    env: dict[str, str]

    @property
    def _git(self) -> list[str]:
        return ["git", f"--git-dir={self.folder}", *_options(*_SETTINGS)]

    async def download(self) -> str:
        await self._run("init", "--quiet", "--bare", "--template=")
        ref = self.source.ref
        try:
            await self._fetch("--depth=1", refs=[ref])
        except FetchFailed as error:
            if _COMMIT.fullmatch(ref) and "unable to access" not in str(error):
                # A server gives no commit by its short name, and an old one not by its full name.
                await self._fetch(
                    refs=["+refs/heads/*:refs/all/heads/*", "+refs/tags/*:refs/all/tags/*"]
                )
                return await self._commit_of(ref)
            if "shallow" not in str(error):
                raise
            await self._fetch(refs=[ref])
        return await self._commit_of("FETCH_HEAD")

    def read(self, commit: str) -> Reading:
        """Blocks."""
        inside = PurePosixPath("/", self.source.path)
        name = re.split("[/:]", self.source.name.rstrip("/").removesuffix(".git"))[-1]
        try:
            with open_tree(self._git, self.env, commit) as tree:
                try:
                    top = tree.find(inside)
                except FileNotFoundError as error:
                    return Reading(problems=(problem_at("unreadable", "", detail=error.strerror),))
                if not top:
                    raise Broken("untrusted_link", "")
                return discovery.read(tree, top, (inside.name, "", name), {})
        except Broken as error:
            return Reading(problems=(error.problem,))

    async def _commit_of(self, name: str) -> str:
        try:
            return await self._run("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")
        except FetchFailed:
            raise FetchFailed(f"the repository has no commit {self.source.ref}") from None

    async def _fetch(self, *options: str, refs: list[str]) -> None:
        """A login reaches git through the environment, since anyone can read its arguments."""
        source, settings = self.source, list[str]()
        if source.username or source.password:
            server = "/".join(source.url.split("/")[:3])  # And not one that it redirects to.
            # The operator's own helpers may know a name's password, but must not store a secret.
            first = "helper=" if source.secret else f"{server}.username={source.username}"
            settings = [f"credential.{first}", f"credential.{server}.helper={_HELPER}"]
        flags = "--quiet", "--no-tags", "--no-recurse-submodules", *options
        await self._run(*_options(*settings), "fetch", *flags, "--", source.url, *refs)

    async def _run(self, *arguments: str) -> str:
        login = {"SKILLS_USER": self.source.username, "SKILLS_PASSWORD": self.source.password}
        process = await asyncio.create_subprocess_exec(
            *self._git,
            *arguments,
            cwd=self.folder,
            env=self.env | login,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,  # Without a terminal, ssh cannot wait for a password.
        )
        talk = asyncio.create_task(process.communicate())
        try:
            while not (await asyncio.wait([talk], timeout=0.5))[0]:
                if await asyncio.to_thread(self._size) > MAX_MEGABYTES * 2**20:
                    raise FetchFailed(f"the download is larger than {MAX_MEGABYTES} MB")
        finally:
            if not talk.done():
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                await asyncio.wait([talk], timeout=1)
                talk.cancel()
        output, errors = (it.decode(errors="replace").strip() for it in talk.result())
        if process.returncode:
            raise FetchFailed(re.sub(r"(?m)^(fatal|error): ", "", errors.partition("\n\n")[0]))
        return output

    def _size(self) -> int:
        with contextlib.suppress(FileNotFoundError):  # Git has just renamed a file.
            return sum(file.stat().st_size for file in self.folder.glob("objects/pack/*"))
        return 0


def _options(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]
