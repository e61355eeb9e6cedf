"""What `sh` finds in a furnished home, under real bubblewrap."""

import shutil
from dataclasses import replace

import pytest

from bot.host.drivers.base import Launch
from bot.host.home import screening
from bot.host.home.furnishing import shared
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.site import Site
from bot.link.messages import AgentSpec, Failed
from bot.link.user_folders import UserFolder
from bot.testing.parts import require_bubblewrap

FOLDER = UserFolder(path=".config/tool", variable="TOOL_HOME", shown=("*.md", "skills"))
XDG_FOLDER = UserFolder(
    path=".config/tool", variable="XDG_CONFIG_HOME", below="tool", shown=FOLDER.shown
)
ENTER = 'cd "${TOOL_HOME:-$HOME/.config/tool}"; exec 2>&1'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def home(tmp_path, monkeypatch):
    require_bubblewrap()
    for name in ("home", "work", "state"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def launch_in(top, *, env=None, folder=FOLDER, mounts=(), has_home=True):
    sandbox = Bubblewrap(
        mounts=mounts,
        hidden=(top / "other", top / "home/.config/tool/skills/workspace"),
        ours=(top / "state",),
        home=top / "state/home" if has_home else None,
    )
    agent = AgentSpec("command", ("sh", "-c"), env or {}, {})
    site = Site(top / "work", top / "state/record", sandbox)
    return Launch(agent=agent, site=site, permissions="auto", folders=(folder,))


async def run(launch, script):
    place = launch.locate(launch.folders[0])
    files = place.rewritten("settings", lambda text: text.replace("secret", "placeholder"))
    process = await launch.start([f"{ENTER}; {script}"], files=files)
    output = await process.stdout.read()
    await process.end()
    return output.decode().split()


@pytest.mark.parametrize(
    ("source", "found_by", "has_home"),
    [
        ("home/.config/tool", "default", True),
        ("home/.config/tool", "default", False),
        ("home/moved", "variable", True),
        ("outside/tool", "variable", True),
        ("outside/tool", "variable", False),
        ("home/dotfiles/tool", "link", True),
        ("outside/tool", "link", True),
        ("outside/tool", "xdg", True),
    ],
)
async def test_a_session_reads_the_shown_files_and_keeps_its_own(
    home, tmp_path, monkeypatch, source, found_by, has_home
):
    theirs = tmp_path / source
    write(theirs / "history", "private")
    write(theirs / "settings", "secret")
    write(theirs / "skills/plain", "plain")
    link(theirs / "skills/linked", write(home / "dotfiles/skill/text", "linked").parent)
    link(theirs / "skills/everything", "/")
    link(theirs / "skills/state", write(tmp_path / "state/database", "private"))
    link(theirs / "RULES.md", write(home / "dotfiles/rules", "rules"))
    if found_by == "link":
        link(home / ".config/tool", theirs)
    if found_by == "xdg":
        monkeypatch.setenv("XDG_CONFIG_HOME", str(theirs.parent))
    launch = launch_in(
        tmp_path,
        env={"TOOL_HOME": str(theirs)} if found_by == "variable" else {},
        folder=XDG_FOLDER if found_by == "xdg" else FOLDER,
        has_home=has_home,
    )
    read = f"cat settings RULES.md skills/plain skills/linked/text; grep -rs private {tmp_path}"
    change = "(echo x > RULES.md; echo x > skills/new) 2>/dev/null; echo x | tee talk > settings"
    assert await run(launch, f"{read}; {change}") == ["placeholderrulesplainlinked"]
    assert [(theirs / name).read_text() for name in ("settings", "RULES.md")] == ["secret", "rules"]
    assert not list(theirs.glob("talk")) + list(theirs.glob("skills/new"))
    if has_home:
        assert (launch.locate(launch.folders[0]).stored / "talk").read_text() == "x\n"
        assert await run(launch, "cat talk settings") == ["x", "placeholder"]
        (theirs / "settings").unlink()
        assert await run(launch, "test -e settings || echo gone") == ["gone"]


async def test_links_that_an_agent_has_planted_are_not_followed(home, tmp_path):
    theirs, victim = home / ".config/tool", write(tmp_path / "victim/tool/settings", "untouched")
    write(theirs / "settings", "secret")
    link(tmp_path / "other/planted", victim)
    link(theirs / "RULES.md", tmp_path / "other/planted")
    for planted, target in ((".config", victim.parents[1]), (".config/tool/settings", victim)):
        shutil.rmtree(tmp_path / "state/home", ignore_errors=True)
        link(tmp_path / "state/home" / planted, target)
        script = "cat settings RULES.md 2>/dev/null; mv ~/.config ~/away 2>/dev/null && echo moved"
        assert await run(launch_in(tmp_path), script) == ["placeholder"]
        assert victim.read_text() == "untouched"


async def test_only_a_writable_mount_gives_the_users_own_folder(home, tmp_path):
    settings = write(home / ".config/tool/settings", "secret")
    for mount in ("~/.config", "~/.config/tool"):
        assert await run(launch_in(tmp_path, mounts=(mount,)), "cat settings") == ["placeholder"]
    itself = launch_in(tmp_path, mounts=("~/.config/tool:rw",))
    assert await run(itself, "cat settings") == ["secret"]
    assert itself.locate(FOLDER).stored == settings.parent
    assert settings.read_text() == "secret"


async def test_a_program_cannot_get_in_the_way_of_those_that_join_it(home, tmp_path):
    write(home / ".config/tool/settings", "secret")
    write(home / "dotfiles/tool/rules", "rules")
    link(home / ".config/tool/RULES.md", home / "dotfiles/tool/rules")
    launch = launch_in(tmp_path)
    first, later = (replace(launch, site=shared(launch.site, is_first=it)) for it in (True, False))
    script = "for it in ~/dotfiles ~/dotfiles/tool; do mv $it $it.away 2>/dev/null; done; ls ~"
    assert await run(first, f"{script} ~/dotfiles; echo own > settings") == [
        *(f"{home}:", "dotfiles", f"{home}/dotfiles:", "tool")
    ]
    assert await run(later, "cat RULES.md settings") == ["rulesown"]


async def test_settings_that_cannot_be_read_are_named(home, tmp_path):
    write(home / ".config/tool/settings", "").write_bytes(b"\xff")
    with pytest.raises(Failed) as refusal:
        await run(launch_in(tmp_path), "true")
    assert f"{home}/.config/tool/settings cannot be read" in repr(refusal.value.failure)


async def test_what_is_shown_works_and_has_no_secret(home, tmp_path, monkeypatch):
    skills, secret = home / ".config/tool/skills", "API_TOKEN=HIDDEN-value"
    hook = write(skills / "rotate-secrets/run", f"#!/bin/sh\n{secret}\necho ran $API_TOKEN")
    hook.chmod(0o755)
    guide = write(skills / "rotate-secrets/secrets.md", "guide")
    for name in ("a/b/c/d/e/.git/config", "kit/.env", "kit/token", "kit/.mcp.json"):
        write(skills / name, "{HIDDEN-anywhere")
    write(skills / "kit/__pycache__/tool.pyc", "\0HIDDEN-value")
    write(skills / "kit/tool.py", 'password = "HIDDEN-value"')
    link(skills / "linked", write(home / "dotfiles/skill/SKILL.md", secret).parent)
    link(skills / "kit/credentials.json", write(home / "dotfiles/work", "HIDDEN-anywhere"))
    write(skills / "workspace/notes", f"HIDDEN-workspace {secret}")
    search = "grep -Rs HIDDEN ~"
    script = f"{hook}; cat {guide}; {search}"
    assert await run(launch_in(tmp_path), script) == ["ran", "[secret]", "guide"]
    guide.write_text(f"edited {secret}")
    assert (await run(launch_in(tmp_path), script))[2:] == ["edited", "API_TOKEN=[secret]"]
    assert await run(launch_in(tmp_path, mounts=(str(hook),)), str(hook)) == ["ran", "HIDDEN-value"]
    monkeypatch.setattr(screening, "MAX_MASKED", 1)
    assert await run(launch_in(tmp_path), search) == []
