"""A temporary repository that shares another's objects, and has none of its hooks or programs.

An agent in a worktree can write the workspace's git configuration. So the git that holds a forge's
token, or that merges other people's commits, runs in a view.
"""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.host.system.git import NO_HOOKS, Git
from bot.host.workspaces import seeds

_HARMLESS = r"^(http\.(.*\.)?(ssl(cainfo|capath|cert|key|verify)|postbuffer)|lfs\.(push)?url)$"
"""The settings that a server may need, and that name no program, proxy or other address for git."""
# Housekeeping would delete the objects that only the real repository's refs lead to.
_NO_HOUSEKEEPING = {"gc.auto": "0", "maintenance.auto": "false"}
_NO_PROGRAMS = "* !filter !working-tree-encoding merge=text\n"


@contextlib.asynccontextmanager
async def of(source: Git, settings: Mapping[str, str]) -> AsyncIterator[Git]:
    """A view with the remotes' branches, an empty working tree, and some more settings."""
    seed = await seeds.read(source, "HEAD")
    shared = Path(await source("rev-parse", "--path-format=absolute", "--git-common-dir"))
    store = {"lfs.storage": str(shared / (await source.ask("config", "lfs.storage") or "lfs"))}
    harmless = await seeds.settings_of(source, _HARMLESS)
    everything = {**seed.settings, **harmless, **store, **_NO_HOUSEKEEPING, **settings}
    with tempfile.TemporaryDirectory(prefix="crewline-") as folder:
        site = replace(source.site, folder=Path(folder), checkout=None)
        view = Git(site, seeds.PLAIN_REFS, NO_HOOKS)
        await view("init", "--quiet", "--template=", f"--object-format={seed.object_format}")
        await asyncio.to_thread(_fill, Path(folder), structs.replace(seed, settings=everything))
        yield view


def _fill(folder: Path, seed: seeds.Seed) -> None:
    seeds.plant(seed, repository := folder / ".git")
    for name in ("objects/info", "objects/pack", "objects"):
        (repository / name).rmdir()
    (repository / "objects").symlink_to(seed.objects)
    (repository / "info").mkdir(exist_ok=True)
    (repository / "info/attributes").write_text(_NO_PROGRAMS)
