"""Points the git and the `gh` in a session's sandbox at the host.

The settings are in a folder of the host's, which the sandbox can read. The clone only includes
them, so its remote keeps the real address, and nothing in it goes stale with a host's port.
"""

import asyncio
import contextlib
import inspect
import os
import shlex
import shutil
import stat
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.host.remote import gh, submodules
from bot.host.remote.submodules import Submodule
from bot.host.system import remotes
from bot.host.system.git_config import quoted, section
from bot.host.system.sandbox import PYTHON
from bot.host.system.site import Site
from bot.host.system.symlinks import open_in, opened_folder, real
from bot.host.workspaces.workspace import Workspace
from bot.link.paths import HostPaths

MAX_CONFIG = 2**20


async def install(workspace: Workspace, url: str, token: str) -> None:
    """Write the session's folder, unless it has this address and token already."""
    folder, access = _folder_of(workspace), f"{url}/gh {token}"
    with contextlib.suppress(OSError):
        if (folder / "access").read_text() == access:
            return
    script = shlex.join((PYTHON, "-I", "-S", str(folder / "gh.py"), str(folder / "access")))
    has_submodules = ((source := workspace.source()).folder / ".gitmodules").exists()
    known = await submodules.of(await workspace.trusted_source()) if has_submodules else []
    texts = {
        "clone": _for_the_clone(url, token, await remotes.main_of(source)),
        "gitconfig": _for_all_repositories(workspace, url, token, known),
        "gh.py": inspect.getsource(gh),
        "bin/gh": f'#!/bin/sh\nexec {script} "$@"\n',
        "access": access,
    }
    await asyncio.to_thread(_write, folder, texts)


def with_remote(site: Site, workspace: Workspace) -> Site:
    return replace(
        site, sandbox=site.sandbox and replace(site.sandbox, remote=_folder_of(workspace))
    )


def uninstall(paths: HostPaths, session: str) -> None:
    shutil.rmtree(paths.remotes / session, ignore_errors=True)


async def connect_clone(workspace: Workspace) -> None:
    """Have the clone include the session's settings, if it does not. No link is followed."""
    if workspace.is_cloned:
        _connect(workspace, await remotes.main_of(workspace.source()))


def _connect(workspace: Workspace, remote: str) -> None:
    include = section("include", path=str(_folder_of(workspace) / "clone"))
    with (
        contextlib.suppress(OSError),  # The agent has taken the repository apart.
        opened_folder(workspace.folder, Path(".git")) as folder,
        open("config", "r+b", opener=partial(open_in, folder)) as file,
    ):
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return
        config = os.fsdecode(file.read(MAX_CONFIG))
        if include not in config:
            file.seek(0, os.SEEK_END)
            file.write(os.fsencode(f"\n{include}{_upstream(workspace, remote, config)}"))


def _folder_of(workspace: Workspace) -> Path:
    return workspace.paths.remotes / workspace.session


def _upstream(workspace: Workspace, remote: str, config: str) -> str:
    """Have a bare `git pull` bring in the base, until `git push -u` names the pushed branch."""
    base, heading = workspace.mark("ready").read_text(), f"branch {quoted(workspace.branch)}"
    if f"[{heading}]" in config or not base.startswith(f"{remote}/"):
        return ""
    return section(heading, remote=remote, merge=f"refs/heads{base.removeprefix(remote)}")


def _for_the_clone(url: str, token: str, remote: str) -> str:
    # Git starts a remote helper as `git remote-NAME`, so an alias can be one.
    helper = f'!f() {{ exec git remote-http "$1" {url}/origin; }}; f'
    return "".join(
        (
            section(f"remote {quoted(remote)}", vcs="crewline"),
            section("alias", **{"remote-crewline": helper}),
            section('protocol "crewline"', allow="always"),
            section("push", default="current", followTags="false", gpgSign="false"),
            section("lfs", url=f"{url}/origin/lfs", locksVerify="false"),
            _for_the_host(url, token),
        )
    )


def _for_all_repositories(
    workspace: Workspace, url: str, token: str, known: Sequence[Submodule]
) -> str:
    # `setup` runs before the clone is connected.
    condition = quoted(f"gitdir:{real(workspace.folder)}/.git")
    early = section(f"includeIf {condition}", path="clone")
    rewrites = (
        section(f'url "{url}/{submodule.name}"', insteadOf=address)
        for submodule in known
        for address in submodule.addresses
    )
    return "".join(
        (section("include", path="/etc/gitconfig"), early, _for_the_host(url, token), *rewrites)
    )


def _for_the_host(url: str, token: str) -> str:
    heading = f'http "{url}"'
    # An empty value drops the headers that were set before it.
    return section(heading, proxy="", extraHeader="") + section(
        heading, extraHeader=f"Authorization: Bearer {token}"
    )


def _write(folder: Path, texts: dict[str, str]) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "bin").mkdir(exist_ok=True)
    for name, text in texts.items():
        (folder / name).write_bytes(os.fsencode(text))
    (folder / "bin/gh").chmod(0o700)
