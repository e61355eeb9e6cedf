import os
import random
import shutil

import pytest

from bot.host.checkpoints import calls, files, restoring
from bot.host.checkpoints.service import Checkpoints
from bot.host.permissions.decisions import Request
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.testing.gateway import eventually

NAMES = ("a", "b", os.fsdecode(b'-"\xff\n'))


class Folder:
    def __init__(self, tmp_path):
        self.path, paths = tmp_path / "work", HostPaths(tmp_path / "work/state")
        paths.processes.mkdir(parents=True)
        self.workspace = Workspace(paths, "session", link.WorkspaceSpec(str(self.path)))
        self.checkpoints = Checkpoints(paths)

    async def begin(self, mode="auto"):
        agent = link.AgentSpec("command", ("sh",), {}, {})
        turn = Turn(link.Start("turn", "", "session", "", agent, self.workspace.spec, mode), None)
        turn.site = Site(self.path, self.workspace.paths.processes / "session")
        await self.checkpoints.begin(turn, lambda: False, shows_calls=True)
        return turn

    async def call(self, turn, kind, subject, act):
        turn.begin_step("call", subject)
        await turn.screen(
            Request(kind=kind, subjects=(subject,), title="", body="", language="bash")
        )
        act()
        turn.end_step("call", "done")

    async def revert(self, *, is_redo=False):
        call = link.Revert("session", self.workspace.spec, "turn", is_redo)
        return await self.checkpoints.revert(self.workspace, call)

    def tree(self):
        found = (path for path in self.path.rglob("*") if "state" not in path.parts)
        return {
            path: (
                path.lstat().st_mode,
                path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes(),
            )
            for path in found
        }

    def scramble(self, dice):
        for _ in range(12):
            path = self.path
            for name in dice.choices(NAMES, k=dice.randint(1, 3)):
                if path != self.path and (path.is_symlink() or not path.is_dir()):
                    path.unlink(missing_ok=True)
                    path.mkdir()
                path /= name
            is_folder = path.is_dir() and not path.is_symlink()
            shutil.rmtree(path) if is_folder else path.unlink(missing_ok=True)
            if (kind := dice.randrange(4)) == 0:
                path.symlink_to("/nowhere" * dice.randint(1, 2))
            elif kind < 3:
                path.write_bytes(dice.randbytes(dice.randrange(3)))
                path.chmod(dice.choice((0o400, 0o644, 0o755)))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.mark.parametrize("seed", range(4))
async def test_any_change_is_undone_and_redone_even_across_a_crash(folder, seed, monkeypatch):
    folder.scramble(dice := random.Random(seed))
    before, turn = folder.tree(), await folder.begin()
    for _ in range(2):
        await folder.call(turn, "run", "make", lambda: folder.scramble(dice))
    await folder.checkpoints.finish(turn)
    after, replace, moves = folder.tree(), os.replace, iter(range(seed % 2))

    def crash_soon(*names, **folders):
        if next(moves, None) is None:
            raise MemoryError
        replace(*names, **folders)

    with monkeypatch.context() as patched:
        patched.setattr(restoring.os, "replace", crash_soon)
        with pytest.raises(MemoryError):
            await folder.revert()
    assert not (await folder.revert()).changed_since.count
    assert folder.tree() == before
    await folder.revert(is_redo=True)
    assert folder.tree() == after


async def test_a_persons_edits_between_the_calls_survive(folder):
    def add(name, text):
        with (folder.path / name).open("a") as file:
            file.write(text)

    turn = await folder.begin()
    await folder.call(turn, "edit", "both", lambda: (add("both", "agent "), add("beside", "hand")))
    [snapshot] = folder.workspace.paths.checkpoints.glob("*/snapshot")
    await eventually(lambda: b"both" in snapshot.read_bytes())
    add("both", "hand ")
    add("first", "hand ")
    await folder.call(turn, "run", "make", lambda: (add("both", "agent"), add("first", "agent")))
    assert (await folder.checkpoints.finish(turn)).count == 2
    await folder.revert()
    left = {path.name: content for path, (_, content) in folder.tree().items()}
    assert left == {"both": b"agent hand agent", "beside": b"hand", "first": b"hand "}


async def test_a_command_is_not_blamed_for_what_was_saved_beside_an_edit(folder):
    (edited := folder.path / "edited").touch()
    turn = await folder.begin()
    await turn.screen(Request(kind="edit", subjects=("edited",), title="", body=""))
    edited.write_text("agent")
    (folder.path / "by hand").touch()
    await folder.call(turn, "run", "make", (folder.path / "made").touch)
    changes = await folder.checkpoints.finish(turn)
    assert [file.name for file in changes.files] == ["edited", "made"]


async def test_a_file_that_comes_to_be_ignored_is_undone_but_not_shown(folder):
    turn = await folder.begin()
    await folder.call(turn, "run", "make", lambda: (folder.path / "key").write_text("secret"))
    [snapshot] = folder.workspace.paths.checkpoints.glob("*/snapshot")
    await eventually(lambda: b"key" in snapshot.read_bytes())
    await folder.call(turn, "run", "make", lambda: (folder.path / ".gitignore").write_text("key"))
    assert (await folder.checkpoints.finish(turn)).count == 1
    assert "secret" not in await folder.checkpoints.diff(folder.workspace, "turn")
    await folder.revert()
    assert not folder.tree()
    await folder.revert(is_redo=True)
    assert (folder.path / "key").read_text() == "secret"


@pytest.mark.parametrize(
    "command",
    ["cat a > b", "ls; make", "git diff --output=a", "rg --pre rm a", "git stash", "echo $(rm a)"],
)
def test_a_command_that_may_write_is_not_taken_for_one_that_reads(tmp_path, command):
    request = Request(kind="run", subjects=(command,), title="", body="", language="bash")
    assert not calls.changes_nothing(request, Site(tmp_path, tmp_path))


@pytest.mark.parametrize(
    ("mode", "kind", "subject"),
    [("read", "run", "make"), ("auto", "read", "a"), ("auto", "run", "cd a && git log | head -3")],
)
async def test_a_turn_that_only_reads_is_not_recorded(folder, mode, kind, subject):
    await folder.call(turn := await folder.begin(mode), kind, subject, lambda: None)
    assert await folder.checkpoints.finish(turn) == link.TurnChanges()
    assert not folder.workspace.paths.checkpoints.exists()


async def test_a_folder_with_too_many_files_costs_only_the_checkpoint(folder, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 0)
    (folder.path / "a").touch()
    await folder.call(turn := await folder.begin(), "run", "make", (folder.path / "b").touch)
    assert await folder.checkpoints.finish(turn) is None
    assert await folder.revert() is None
