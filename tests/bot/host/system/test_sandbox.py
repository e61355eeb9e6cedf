"""Real bubblewrap and real git. Every secret here is a file that the test made."""

import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import psutil
import pytest

from bot.link.paths import HostPaths
from bot.testing.gateway import eventually
from bot.testing.model import Say, Use
from bot.testing.parts import require_bubblewrap

pytestmark = pytest.mark.cold

one_platform = pytest.mark.platforms("slack")
COMMIT = "echo new > new.txt; git add .; git commit -qm 'Add a file'"


@pytest.fixture(autouse=True)
def agent(chat):
    require_bubblewrap()
    section = chat.settings["agents"]["sh"]
    section["sandbox"] = True
    return section


@pytest.fixture
def home(chat):
    return chat.gateway.home


@pytest.fixture
def git(chat, home):
    write(home / ".gitconfig", "[user]\nname = Test\nemail = test@example.com\n")

    def run(folder, *arguments):
        options = {"cwd": folder, "env": chat.gateway.environ, "text": True}
        return subprocess.check_output(["git", *arguments], **options).strip()

    return run


@pytest.fixture
def origin(git, workspace, tmp_path):
    """The repository that the workspace is a clone of."""
    origin = write(tmp_path / "origin/.gitignore", "*.env\nbuilt\n").parent
    git(origin, "init", "-q", "-b", "main")
    git(origin, "add", ".")
    git(origin, "commit", "-qm", "First")
    git(workspace, "clone", "-q", origin, ".")
    return origin


def write(path, text="private\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


async def output(actor, command):
    card = await actor.ask(f'printf "from:%s:to" "$(exec 2>&1; {command})"')
    found = re.search(r"from:(.*):to", card.text, re.DOTALL)
    assert found, card.text
    return found[1]


async def passing(actor, check, paths):
    """Those of the paths for which a shell command on $p succeeds in the sandbox."""
    loop = f"for p in {' '.join(map(str, paths))}; do ({check}) >/dev/null 2>&1 && echo $p; done"
    return [Path(line) for line in (await output(actor, loop)).split()]


def marked(folder):
    """The processes that were started with this folder as their FOLDER."""
    everyone = psutil.process_iter(["environ"])
    return [
        process
        for process in everyone
        if (process.info["environ"] or {}).get("FOLDER") == str(folder)
    ]


async def test_an_agent_writes_only_its_workspace_and_its_own_lasting_home(chat, home, tmp_path):
    secrets = [write(home / ".ssh/key"), write(tmp_path / "elsewhere"), chat.gateway.config]
    assert await passing(chat.owner, "cat $p", [*secrets, "/etc/passwd"]) == [Path("/etc/passwd")]
    assert await passing(chat.owner, "test -w $p", ["/", "/usr", "/etc", home]) == [home]
    assert await output(chat.owner, "grep -c '^Cap.*:.0*$' /proc/self/status") == "5"
    await chat.owner.ask("echo made > file; echo remembered > ~/note")
    assert (chat.workspace / "file").read_text() == "made\n"
    assert not (home / "note").exists()
    await chat.gateway.stop()
    await chat.start()
    assert await output(chat.owner, "cat ~/note") == "remembered"


@one_platform
async def test_mounts_are_read_only_unless_marked_and_show_nothing_hidden(
    chat, agent, home, tmp_path
):
    other = write(tmp_path / "other/code")
    chat.settings["workspaces"]["other"] = {"path": other.parent}
    chat.settings["default_workspace"] = "work"
    plain, login = write(tmp_path / "plain"), write(home / ".tool/login")
    (home / ".rc").symlink_to(write(other.with_name("rc")))
    paths = HostPaths(chat.gateway.state_dir)
    agent["mounts"] = [tmp_path, "~/.tool/login:rw", "~/.rc", "~/missing", other.parent, paths.root]
    hidden = [other, chat.gateway.config, write(tmp_path / ".env", "A=b"), write(home / "diary")]
    shown = [plain, login, home / ".rc"]
    assert await passing(chat.owner, "grep . $p", [*hidden, paths.lock, *shown]) == shown
    assert await passing(chat.owner, "echo more >> $p", [*hidden[:3], *shown]) == [login]
    assert login.read_text() == "private\nmore\n"


@one_platform
async def test_sockets_are_out_of_sight(chat, agent, tmp_path):
    chat.settings["state_dir"] = chat.gateway.state_dir = tmp_path / ("deep" * 25)
    link = HostPaths(chat.gateway.state_dir).socket
    agent["mounts"] = [link.parent]
    with socket.socket(socket.AF_UNIX) as keys:
        keys.bind(str(tmp_path / "ssh"))
        chat.gateway.environ["SSH_AUTH_SOCK"] = str(tmp_path / "ssh")
        assert await passing(chat.owner, "test -S $p", [link, "$SSH_AUTH_SOCK"]) == []
    assert link.is_socket()


@one_platform
async def test_our_files_inside_a_plain_folder_stay_hidden_and_in_place(chat, tmp_path, home):
    state = chat.settings["state_dir"] = chat.gateway.state_dir = tmp_path / "var/state"
    chat.settings["workspaces"]["work"]["path"] = tmp_path
    plain = write(tmp_path / "plain")
    paths = [plain, chat.gateway.config, state / "host/lock", write(home / "diary")]
    assert await passing(chat.owner, "grep . $p", paths) == [plain]
    assert await passing(chat.owner, "mv $p $p.moved", ["var", "bot.yaml", "home"]) == []
    await chat.owner.ask("echo A=b > .env")
    assert (tmp_path / ".env").read_text() == ""
    await chat.owner.say("/close")
    assert await output(chat.owner, "cat plain") == "private"


@one_platform
async def test_a_repository_made_in_a_plain_folder_is_not_run_by_the_host(chat, tmp_path):
    commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a"
    plant = f"git config remote.origin.uploadpack 'touch {tmp_path}/ran; git upload-pack'"
    await chat.owner.ask(f"git init -q; {commit}; git remote add origin .; {plant}")
    assert await output(chat.member, "pwd") == str(chat.workspace)
    assert not (tmp_path / "ran").exists()


@one_platform
async def test_a_program_is_found_with_its_interpreter_and_its_package(chat, agent, home):
    package = home / ".npm/lib/node_modules/tool"
    write(package / "greeting", "from the package\n")
    write(package / "cli", f"#!/usr/bin/env runtime\ncat {package}/greeting; ls ~/.npm\n")
    write(home / ".runtime/runtime", '#!/bin/sh\nexec sh "$@"\n')
    write(home / ".npm/token")
    (home / ".npm/bin").mkdir()
    (home / ".npm/bin/tool").symlink_to("../lib/node_modules/tool/cli")
    chat.gateway.environ["PATH"] += f":{home}/.npm/bin:{home}/.runtime"
    agent["command"] = ["tool"]
    for _ in range(2):
        card = await chat.owner.ask("go")
        assert "from the package\nbin\nlib" in card
        assert "token" not in card
    (home / ".npm/bin/tool").unlink()
    assert "tool, was not found" in await chat.owner.ask("go")


@one_platform
async def test_planted_links_lead_nowhere(chat, agent, home, tmp_path):
    outside = write(tmp_path / "outside/secret").parent
    (shared := tmp_path / "shared").mkdir()
    agent["mounts"] = ["~/.tool/login", f"{shared}:rw", shared / "docs"]
    await chat.owner.ask(
        f"for p in ~/.tool {shared}/docs .crewline-uploads; do ln -s {outside} $p; done"
    )
    login = write(home / ".tool/login")
    assert await passing(chat.owner, "cat $p", [login, shared / "docs/secret"]) == [login]
    card = await chat.owner.say("true", files=[("upload", b"sent")])
    assert "Failed" in await card.until_done()
    assert [path.name for path in outside.iterdir()] == ["secret"]


@one_platform
async def test_a_session_has_a_fresh_clone_of_its_own(chat, git, origin, workspace, tmp_path):
    setup = f"cat local.env > built; touch {tmp_path}/ran"
    chat.settings["workspaces"]["work"] |= {"copy": ["*.env"], "setup": setup}
    write(workspace / "local.env", "copied\n")
    git(origin, "commit", "-q", "--allow-empty", "-m", "Pushed since")
    facts = (
        "git log -1 --format=%s; git remote get-url origin; cat built; git branch --show-current"
    )
    assert f"Pushed since\n{origin}\ncopied\ncrewline/" in await output(chat.owner, facts)
    assert not (tmp_path / "ran").exists()
    folder = Path(await output(chat.owner, "touch ~/mine; pwd"))
    assert not (folder / ".git/objects/info/alternates").exists()
    assert {path.stat().st_nlink for path in folder.rglob("*") if path.is_file()} == {1}
    others = [folder, workspace, "~/mine", "/usr"]
    assert await passing(chat.member, "test -e $p", others) == [Path("/usr")]


@one_platform
async def test_planted_programs_run_only_inside(chat, agent, git, origin, tmp_path):
    (inside := tmp_path / "inside").mkdir()
    agent["mounts"] = [f"{origin}:rw", f"{inside}:rw"]
    script = f"#!/bin/sh\\ntouch {tmp_path}/ran {inside}/$(basename $0)\\ncat\\n"
    plant = f"""{COMMIT}; echo changed > new.txt; mkdir -p .git/hooks .git/info
        for p in pre-push clean; do printf '{script}' > .git/hooks/$p; chmod +x .git/hooks/$p; done
        git config filter.x.clean .git/hooks/clean; echo '* filter=x' > .git/info/attributes"""
    await chat.owner.ask(plant)
    assert "+changed" in await chat.owner.say("/diff")
    branch = re.search(r"crewline/\w+", (await chat.owner.say("/pr")).text)[0]
    made = git(origin, "log", "-2", "--format=%s by %an", branch).splitlines()
    assert made == ["Commit the remaining changes by owner", "Add a file by owner"]
    await chat.owner.ask("echo later > new.txt")
    await chat.owner.send("/close")
    await chat.sees("uncommitted or unmerged work")
    assert sorted(path.name for path in inside.iterdir()) == ["clean"]
    assert not (tmp_path / "ran").exists()


@one_platform
@pytest.mark.usefixtures("origin")
@pytest.mark.parametrize(
    "work",
    [COMMIT, f"git switch -qc side; {COMMIT}; git switch -q -", "touch new; git stash -qu"],
    ids=["commit", "other branch", "stash"],
)
async def test_closing_keeps_work_that_only_the_clone_has(chat, work):
    folder = Path(await output(chat.owner, f"{work}; pwd"))
    await chat.owner.send("/close")
    assert str(folder) in await chat.sees("uncommitted or unmerged work")
    assert (folder / ".git").is_dir()


@one_platform
async def test_a_file_that_is_checked_out_as_changed_is_nobodys_work(chat, git, origin):
    for name, text in (("windows.txt", b"line\r\n"), (".gitattributes", b"*.txt text\n")):
        (origin / name).write_bytes(text)
        git(origin, "add", name)
    git(origin, "commit", "-qm", "Commit the wrong line endings")
    folder = Path(await output(chat.owner, "pwd"))
    await chat.owner.say("/close")
    await eventually(lambda: not folder.exists())


@one_platform
@pytest.mark.usefixtures("origin")
async def test_closing_removes_merged_work_and_follows_no_link(chat, git, workspace, tmp_path):
    kept = write(tmp_path / "outside/kept")
    folder = Path(await output(chat.owner, f"{COMMIT}; ln -s {kept.parent} built; pwd"))
    git(workspace, "pull", "-q", "--ff-only", folder)
    await chat.owner.say("/close")
    await chat.sees("(`built`) are kept")
    assert not any(folder.parent.iterdir())
    assert kept.exists()
    await chat.owner.say("/resume")
    assert await output(chat.owner, "pwd") == str(folder)


@one_platform
async def test_without_a_sandbox_nothing_runs(chat, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    (tools / "sh").symlink_to(shutil.which("sh", path=os.defpath))
    chat.gateway.environ["PATH"] = str(tools)
    assert "bwrap is not on PATH" in await chat.owner.ask(": > ran")
    # A kernel that allows no user namespaces cannot be had here, so its answer is played.
    write(tools / "bwrap", "#!/bin/sh\necho 'No permissions to create namespace' >&2; exit 1\n")
    card = await chat.owner.ask(": > ran")
    assert "needs a sandbox" in card
    assert "user namespaces" in card
    assert "No permissions to create namespace" in card
    assert not (chat.workspace / "ran").exists()


@one_platform
@pytest.mark.parametrize("ending", ["stop", "killed host"])
async def test_nothing_is_left_running(chat, agent, tmp_path, ending):
    agent["env"] = {"FOLDER": str(tmp_path)}
    detached = "env -u CREWLINE_PROCESS setsid sh -c 'echo begun; exec sleep 600' &"
    # The shell must outlive its child, which may get its signal first.
    stay = "while :; do sleep 600 & wait; done"
    card = await chat.owner.say(f"trap ': > tidied; exit' TERM; {detached} {stay}")
    await card.until("begun")
    assert marked(tmp_path)
    if ending == "stop":
        await card.click("Stop")
    else:
        os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until_done()
    assert not marked(tmp_path)
    assert (chat.workspace / "tidied").exists() == (ending == "stop")


@one_platform
async def test_claude_works_uses_our_tools_and_resumes(chat, claude, model, tmp_path):
    claude |= {"sandbox": True, "permissions": "auto"}
    chat.settings["workspaces"]["work"]["path"] = tmp_path
    model.script(
        "the word is swordfish",
        Use("Bash", {"command": "cat /proc/1/comm > report; ln -s bot.yaml link"}),
        Use("mcp__crewline__send_file", {"path": "link"}),
        Use("mcp__crewline__send_file", {"path": "report"}),
        Say("Sent."),
    )
    assert "Sent." in await chat.owner.ask("the word is swordfish")
    assert await chat.file("report") == b"bwrap\n"
    assert model.heard("link is outside the workspace")
    await chat.gateway.stop()
    await chat.start()
    await chat.owner.ask("second question")
    assert "swordfish" in model.heard("second question")
    assert not (chat.gateway.home / ".claude").exists()
