"""Starts a server as the user, from nothing that a sandboxed agent could have written."""

import asyncio
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.host.bridges.declarations import StdioServer
from bot.host.system import mounts
from bot.host.system.exposure import exposed_folders
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, real, trail
from bot.link.messages import Failed
from bot.link.paths import HostPaths

_PATH_IN_TEXT = re.compile(r"""(?<![\w.:/~-])~?/[^\s:;,"']+|(?<=[:])~?/[^/\s:;,"'][^\s:;,"']*""")
_WORD = re.compile(r"""[^\s=:;,&|"']+""")
_MODULE = re.compile(r"\w+(\.\w+)+")
"""Such as `python -m` takes."""


class Planted(Failed):
    """A server's declaration names a path that a sandboxed agent can write."""


async def start(
    server: StdioServer, environ: Mapping[str, str], site: Site, paths: HostPaths
) -> Process:
    """Record it as one of the session's processes, so that it ends with them. Raises `Failed`."""
    argv, cwd, env = await asyncio.to_thread(prepare, server, environ, site, paths)
    return await Process.start(argv, cwd=cwd, env=env, records=site.records)


def prepare(
    server: StdioServer, environ: Mapping[str, str], site: Site | None, paths: HostPaths
) -> tuple[Sequence[str], Path, dict[str, str]]:
    """The command line, the folder and the environment. Blocks, and raises `Failed`.

    `site` is where the agent works, if it is confined.
    """
    writable = _writable(site, paths)

    def is_planted(path: Path) -> bool:
        return any(is_within(step, writable) for step in (*trail(path), real(path)))

    env = {**environ, **server.env}
    search = (Path(entry) for entry in env.pop("PATH", os.defpath).split(os.pathsep))
    trusted = (entry for entry in search if entry.is_absolute() and not is_planted(entry))
    env["PATH"] = os.pathsep.join(map(str, trusted)) or os.defpath
    empty = paths.root / "bridged"
    empty.mkdir(parents=True, exist_ok=True)
    cwd = Path(os.path.expanduser(server.cwd))  # noqa: PTH111 (`Path` raises for an unknown user)
    cwd = cwd if cwd.is_absolute() else empty
    program = str(cwd / server.command) if "/" in server.command else server.command
    if not (found := shutil.which(program, path=env["PATH"])):
        raise Failed("agent_missing", server.command)
    texts = *server.args, *(value for name, value in server.env.items() if name != "PATH")
    named = [re.sub("^~", str(Path.home()), it) for t in texts for it in _PATH_IN_TEXT.findall(t)]
    words = [word for text in texts for word in _WORD.findall(text)]
    named += [*words, *(word.replace(".", "/") for word in words if _MODULE.fullmatch(word))]
    used = [cwd / path for path in (found, *named, *server.args)] + [cwd] * (cwd != empty)
    if planted := next((it for it in used if not is_within(it, [empty]) and is_planted(it)), None):
        raise Planted("cannot_start", server.command, f"A sandboxed agent can write {planted}")
    return (found, *server.args), cwd, env


def _writable(site: Site | None, paths: HostPaths) -> list[Path]:
    """What this agent can write, and what the agents of other sessions can or could."""
    exposed = exposed_folders(paths.state_dir)
    own = mounts.writable(site.folder, site.sandbox.mounts if site.sandbox else ()) if site else []
    return [*own, *map(real, (paths.worktrees, paths.homes, *exposed))]
