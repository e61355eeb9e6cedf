"""Bare git repositories, served over smart HTTP by git's own backend."""

import asyncio
import subprocess
import tempfile
from pathlib import Path

from aiohttp import web

_PROTECT_MAIN = """#!/bin/sh
[ "$1" != refs/heads/main ] || { echo "Protected branch update failed for $1." >&2; exit 1; }
"""


class GitError(Exception):
    pass


class GitHosting:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._environ = {
            "PATH": "/usr/bin:/bin:/usr/local/bin",
            "HOME": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }

    def path(self, repository: str) -> Path:
        return self._folder / f"{repository}.git"

    async def git(self, where: str | Path, *arguments: str | Path, by: str = "forge") -> str:
        """Run git in a repository of this name, or in a folder."""
        identity = "-c", f"user.name={by}", "-c", f"user.email={by}@example.com"
        done = await asyncio.to_thread(
            subprocess.run,
            ("git", *identity, "-c", "core.quotePath=false", *arguments),
            cwd=self.path(where) if isinstance(where, str) else where,
            env=self._environ,
            capture_output=True,
        )
        if done.returncode:
            raise GitError((done.stdout + done.stderr).decode(errors="replace"))
        return done.stdout.decode(errors="replace").rstrip("\n")

    async def create(self, repository: str, *, fork_of: str | None = None) -> None:
        how = ("clone", self.path(fork_of)) if fork_of else ("init", "--initial-branch=main")
        await self.git(self._folder, *how, "--bare", "--template=", self.path(repository))
        with (self.path(repository) / "config").open("a") as config:
            config.write("[receive]\nhideRefs = refs/pull\nhideRefs = refs/merge-requests\n")
            config.write("autogc = false\n[uploadpack]\nallowAnySHA1InWant = true\n")

    def protect_main(self, repository: str) -> None:
        (hooks := self.path(repository) / "hooks").mkdir(exist_ok=True)
        (hooks / "update").write_text(_PROTECT_MAIN)
        (hooks / "update").chmod(0o755)

    async def branches(self, repository: str) -> dict[str, str]:
        form = "--format=%(refname:strip=2) %(objectname)"
        lines = (await self.git(repository, "for-each-ref", form, "refs/heads")).splitlines()
        return dict(line.split() for line in lines)

    async def commit(
        self, repository: str, branch: str, parent: str | None, files: dict[str, str], by: str
    ) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            work = await self._checkout(repository, Path(name), parent)
            for file, text in files.items():
                (work / file).parent.mkdir(parents=True, exist_ok=True)
                (work / file).write_text(text)
            await self.git(work, "add", "--all", "--force")
            subject = f"Change {', '.join(files)}"
            await self.git(work, "commit", "--allow-empty", "-m", subject, by=by)
            await self.git(repository, "fetch", work, f"HEAD:refs/heads/{branch}")

    async def merge(
        self, repository: str, target: str, commit: str, method: str, message: str, by: str
    ) -> None:
        with tempfile.TemporaryDirectory(dir=self._folder) as name:
            start = commit if method == "rebase" else f"origin/{target}"
            work = await self._checkout(repository, Path(name), start)
            if method == "rebase":
                await self.git(work, "rebase", "--force-rebase", f"origin/{target}", by=by)
            elif method == "squash":
                await self.git(work, "merge", "--squash", commit, by=by)
                await self.git(work, "commit", "--allow-empty", "-m", message, by=by)
            else:
                await self.git(work, "merge", "--no-ff", "-m", message, commit, by=by)
            await self.git(repository, "fetch", work, f"HEAD:refs/heads/{target}")

    async def succeeds(self, repository: str, *arguments: str) -> bool:
        try:
            await self.git(repository, *arguments)
        except GitError:
            return False
        return True

    async def contains(self, repository: str, tip: str, commit: str) -> bool:
        return await self.succeeds(repository, "merge-base", "--is-ancestor", commit, tip)

    async def serve(self, request: web.Request, body: bytes, user: str | None) -> web.Response:
        """Answer a git client. The backend takes a push only from a `user`."""
        variables = {
            "GIT_PROJECT_ROOT": str(self._folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": "/{owner}/{name}.git/{service}".format_map(request.match_info),
            "QUERY_STRING": request.query_string,
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.content_type,
            "CONTENT_LENGTH": str(len(body)),
            "REMOTE_USER": user or "",
        }
        done = await asyncio.to_thread(
            subprocess.run,
            ("git", "http-backend"),
            input=body,
            env=self._environ | variables,
            capture_output=True,
        )
        head, _, answer = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        status = int(headers.pop("Status", "200").split()[0])
        return web.Response(status=status, headers=headers, body=answer)

    async def _checkout(self, repository: str, work: Path, commit: str | None) -> Path:
        await self.git(work, "clone", "--shared", "--no-checkout", self.path(repository), ".")
        if commit:
            await self.git(work, "checkout", "--detach", commit)
        return work
