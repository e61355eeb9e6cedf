"""Makes a subject's workspace the clone of a repository."""

import asyncio
import subprocess

from bench.subjects import Subject

LARGE = 20_000
"""Files."""

_SCRIPT = """
    git init -q -b main && git add . && git -c gc.auto=0 commit -qm First && git gc -q
    git clone -q . ../work && git -C ../work worktree add -q ../by-hand
    sleep 1 && git -C ../work status -s && git -C ../by-hand status -s
"""


async def make(it: Subject, files: int) -> None:
    """There is also a worktree of it to use by hand, named `by-hand`."""
    await asyncio.to_thread(_make, it, files)


def _make(it: Subject, files: int) -> None:
    origin = it.workspace.with_name("origin")
    for number in range(files):
        file = origin / f"package{number // 1000}/module{number // 50}/file{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 40)
    (it.gateway.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = b@example.com\n")
    subprocess.run(("sh", "-ec", _SCRIPT), cwd=origin, env=it.gateway.environ, check=True)
