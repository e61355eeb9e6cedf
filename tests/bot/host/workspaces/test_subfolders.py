"""A workspace below the top of a repository, such as a package of a monorepo."""

import pytest

from bot.host.system.git import Git
from bot.host.workspaces import uploads
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.testing.gateway import eventually
from bot.testing.model import Say

pytestmark = pytest.mark.platforms("slack")

FILES = {"lib/shared": "old", "apps/api/own": "old", ".gitignore": "*.local\nbuilt"}


@pytest.fixture(autouse=True)
def section(chat, bubblewrap, default_folders, git, origin, workspace):
    """The workspace's settings."""
    for name, text in FILES.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text(f"{text}\n")
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "Add the packages")
    git(workspace, "pull", "-q")
    chat.settings["agents"]["sh"]["sandbox"] = None
    chat.settings["workspaces"]["work"]["path"] = str(workspace / "apps/api")
    return chat.settings["workspaces"]["work"]


async def test_a_member_works_in_a_clone_of_the_whole(chat, section, git, origin, workspace):
    section |= {"copy": ["*.local"], "setup": "cp api.local built", "check": "grep -q new own"}
    (workspace / "apps/api/api.local").write_text("copied\n")
    (workspace / "top.local").write_text("private\n")
    me = chat.member
    look = "git rev-parse --show-prefix; cat built; test ! -e ../../top.local"
    card = await (await me.say(f"{look}; exit", files=[("sent", b"x")])).until_done()
    assert "Done" in card
    assert "apps/api/\ncopied" in card
    await me.ask("echo new | tee own ../../lib/shared")
    assert "2 files changed" in await me.say("/diff")
    await me.say("/undo")
    await chat.sees("lib/shared")
    assert "old\nold" in await me.ask("cat own ../../lib/shared")
    assert "Done" in await me.ask("git mv own ../../lib && git reset -q --hard")
    await chat.restart()
    assert "Done" in await me.ask("echo new > own; git commit -qam New; git push -q")
    assert git(origin, "show", "--format=", "--name-only", "--branches=crewline") == "apps/api/own"
    assert "is pushed" in await me.say("/pr")
    card = await (await me.say("/merge")).until("check passed")
    await (await card.click("Merge")).until("Merge: merged")
    assert (workspace / "apps/api/own").read_text() == "new\n"
    await me.say("/close")
    await eventually(lambda: not [*(chat.gateway.state_dir / "worktrees").glob("*.ready")])
    assert not [*chat.gateway.state_dir.glob("kept/**/sent")]


@pytest.mark.rotates("worktrees")
@pytest.mark.parametrize("worktrees", [False, True])
async def test_a_session_moves_in_with_its_work(chat, section, workspace, worktrees):
    section |= {"worktrees": worktrees, "copy": ["*.local"]}
    (workspace / "apps/api/api.local").write_text("copied\n")
    (workspace / "notes").write_text("private\n")
    earlier = await chat.owner.ask("echo new | tee own added")
    chat.settings["agents"]["sh"]["sandbox"] = True
    await chat.restart()
    look = "cat own added api.local; git branch --show-current; test ! -e ../../notes"
    card = await chat.owner.ask(look)
    assert "Done" in card
    assert "new\nnew\ncopied\ncrewline/" in card
    await earlier.click("Undo")
    await chat.sees("Undid")
    assert "old" in await chat.owner.ask("cat own; test ! -e added")


async def test_a_session_that_began_in_the_folder_stays_there(chat, git, workspace):
    (workspace / ".git/info/exclude").write_text("api\n")
    await chat.member.ask("echo new | tee own added '[a] b.local'; test ! -e ../../lib")
    (workspace / ".git/info/exclude").unlink()
    await chat.restart()
    assert "new" in await chat.member.ask("cat added; git init -q")
    await chat.member.ask("rm -rf .git")
    assert "2 files changed, 2 insertions(+), 1 deletion(-)" in await chat.member.say("/diff")
    await chat.member.say("/new")
    assert "old\ncrewline/" in await chat.member.ask("git init -q x; cat own; git branch --show-c")


@pytest.mark.parametrize(
    "case",
    ["tracked", "untracked", "ignored", "placeholder", "home", "bot.yaml", "mounted", "stored"],
)
async def test_which_repositories_are_cloned(chat, git, workspace, monkeypatch, case):
    folder, paths = workspace / "apps/api", HostPaths(chat.gateway.state_dir)
    if case in ("untracked", "placeholder"):
        (folder := workspace / "data").mkdir()
        (folder / ".gitkeep").touch()
    (workspace / ".git/info/exclude").write_text("apps" if case == "ignored" else "")
    (config := workspace / "bot.yaml").touch()
    git(workspace, "add", *{"placeholder": ["data"], "bot.yaml": [config]}.get(case, []), "lib")
    git(workspace, "commit", "-qm", "More", "--allow-empty")
    paths.processes.mkdir(parents=True)
    if case == "home":
        monkeypatch.setenv("HOME", str(workspace))
    if case == "stored":  # A release that mounted every such folder recorded no decision.
        (paths.homes / "session").mkdir(parents=True)
    mounts = (f"{workspace}:rw",) if case == "mounted" else ()
    spec = link.WorkspaceSpec(str(folder), sandbox=link.Sandbox(mounts, (str(config),)))
    assert await Workspace(paths, "session", spec).offers_checkout() is (case == "tracked")


async def test_a_link_in_the_place_of_the_folder_leads_nowhere(chat, tmp_path):
    paths, sandbox = HostPaths(chat.gateway.state_dir), link.Sandbox((), ())
    paths.processes.mkdir(parents=True)
    (private := tmp_path / "private").mkdir()
    (private / "key").write_text("secret")
    (clone := paths.worktrees / "session").mkdir(parents=True)
    (clone / "api").symlink_to(private)
    site = scratch(paths, clone / "api", sandbox)
    with pytest.raises(PermissionError):
        site.read("key", limit=100)
    with pytest.raises(link.Failed):
        await Git(site).run("cat", "key", kind="exit", what="cat")
    uploads.receive(paths.incoming, link.PutFile("turn", 0, "sent", 0, b"x", is_last=True))
    with pytest.raises(NotADirectoryError):
        uploads.deliver(paths, "turn", site, "turn")


@pytest.mark.occasional
@pytest.mark.rotates("name")
@pytest.mark.parametrize("name", ["claude", "codex"])
async def test_a_real_agent_has_the_instructions_at_the_top(
    chat, git, origin, use_agent, model, name
):
    rig = use_agent(name)
    chat.settings["agents"][name] |= {"sandbox": None, "permissions": "auto"}
    (origin / {"claude": "CLAUDE.md", "codex": "AGENTS.md"}[name]).write_text("Indent by three.")
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "Instruct")
    model.script("ship", rig.shell("echo new > own; git commit -qam Mine; git push"), Say("OK."))
    assert "apps/api/own" in await chat.member.ask("ship")
    assert model.heard("Indent by three.")
    assert git(origin, "log", "-1", "--format=%s", "--branches=crewline") == "Mine"
