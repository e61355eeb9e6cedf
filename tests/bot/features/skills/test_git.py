"""What is fetched from a repository, and that nothing of it runs."""

import asyncio

import pytest

from bot.features.skills import changes, fetching
from bot.features.skills.fetching import FetchFailed, fetch
from bot.features.skills.reading import Reading
from bot.gateway.configuration import load
from bot.link.skills import Skill, SkillFile
from tests.harness.git_server import TOKEN, serving

pytestmark = pytest.mark.platforms("web")


@pytest.fixture
def fetched(chat):
    async def run(written):
        chat.gateway.configure({"skills": written})
        config = load(chat.gateway.config, chat.gateway.environ)
        return await fetch(config, config.skills[0])

    return run


async def test_each_kind_of_ref_and_place_is_fetched(team, git, write_skill, fetched, tmp_path):
    write_skill(team.folder / "skills/ship", "two")
    write_skill(team.folder / "tools/more/lint", "lint")
    second = team()
    git(tmp_path, "clone", "-q", "--bare", team.folder, "bare")
    for written, commit, found in [
        (f"file://{team.folder}#v1", team.first, {"ship": "one"}),
        (f"{team.folder}@main", second, {"ship": "two"}),
        (f"{tmp_path}/bare@{team.first}", team.first, {"ship": "one"}),
        (f"{tmp_path}/bare#{team.first[:8]}", team.first, {"ship": "one"}),
        (f"{team.folder}#main:tools/more", second, {"lint": "lint"}),
        (f"{team.folder}#main:tools/more/lint", second, {"lint": "lint"}),
    ]:
        reading = await fetched(written)
        assert (reading.commit, reading.problems) == (commit, ())
        assert {skill.name: skill.description for skill in reading.skills} == found
    assert [it.kind for it in (await fetched(f"{team.folder}#v1:tools")).problems] == ["unreadable"]
    for ref, why in {"v9": "couldn't find remote ref v9", "abcdef12": "no commit abcdef12"}.items():
        with pytest.raises(FetchFailed, match=why):
            await fetched(f"{team.folder}#{ref}")


async def test_a_repository_may_be_one_skill(team, git, write_skill, fetched):
    git(team.folder, "rm", "-rq", "skills")
    write_skill(team.folder)
    team()
    assert [it.name for it in (await fetched(f"{team.folder}#main")).skills] == ["team-skills"]


async def test_nothing_of_a_repository_runs_and_its_links_stay_inside(
    chat, team, git, write_skill, fetched, tmp_path
):
    ran, ship = tmp_path / "ran", team.folder / "skills/ship"
    write_skill(ship, files={"run.sh": "$Id$\n", ".gitattributes": "* filter=x ident eol=crlf"})
    (ship / "run.sh").chmod(0o755)
    (team.folder / "shared.md").write_text("shared")
    (tmp_path / "secret").write_text("secret")
    links = {"shared.md": "../../shared.md", "out": "../../../secret", "far": tmp_path / "secret"}
    for name, target in links.items():
        (ship / name).symlink_to(target)
    git(ship / "module", "clone", "-q", team.folder, ".")
    team()
    (hooks := tmp_path / "hooks").mkdir()
    for name in ("reference-transaction", "post-checkout", "other"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {ran}\n")
        (hooks / name).chmod(0o755)
    for key in ("uploadpack.packObjectsHook", "core.fsmonitor"):
        git(team.folder, "config", key, hooks / "other")
    git(tmp_path, "config", "--global", "filter.x.smudge", hooks / "other")
    git(tmp_path, "config", "--global", "core.hooksPath", hooks)

    reading = await fetched(f"{team.folder}#main")
    assert reading.skills[0].files[1:] == (
        SkillFile("run.sh", b"$Id$\n", is_executable=True),
        SkillFile("shared.md", b"shared"),
    )
    assert {it.path.removeprefix("skills/ship/"): it.kind for it in reading.problems} == {
        "far": "link_left_out",
        "module": "file_left_out",
        "out": "link_left_out",
    }
    assert not ran.exists()


async def test_a_login_goes_only_to_its_own_server(chat, team, git, fetched, tmp_path):
    git(tmp_path, "config", "--global", "credential.helper", "store")

    async def redirect(reader, writer):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        writer.write(f"HTTP/1.0 302 Moved\r\nLocation: {address}{path}\r\n\r\n".encode())
        writer.close()

    with serving(tmp_path) as address:
        for login in (f"{TOKEN}-1", f"me:{TOKEN}"):
            reading = await fetched(address.replace("//", f"//{login}@") + "/team-skills#v1")
            assert reading.commit == team.first
        async with await asyncio.start_server(redirect, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            with pytest.raises(FetchFailed, match="could not read Username"):
                await fetched(f"http://me:{TOKEN}@127.0.0.1:{port}/team-skills#v1")
        saved = chat.gateway.home / ".git-credentials"
        assert not saved.exists()
        saved.write_text(address.replace("//", f"//me:{TOKEN}@") + "\n")
        assert (await fetched(address.replace("//", "//me@") + "/team-skills#v1")).skills


async def test_a_fetch_that_hangs_is_ended(fetched, monkeypatch):
    monkeypatch.setattr(fetching, "DEADLINE", 1)
    has_left = asyncio.Event()

    async def say_nothing(reader, writer):
        await reader.read()
        writer.close()
        has_left.set()

    async with await asyncio.start_server(say_nothing, "127.0.0.1", 0) as server:
        with pytest.raises(FetchFailed, match="longer than 1 s"):
            await fetched(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/skills#v1")
        await has_left.wait()


def test_a_diff_hides_nothing_that_an_agent_would_read():
    def reading(**files):
        return Reading((Skill("a", "", tuple(SkillFile(*file) for file in files.items())),))

    old = reading(note=b"one\n", logo=b"\0\xff\0")
    new = reading(note="one\U000e0041\n".encode(), logo=b"\0\xff", run=b"echo \xff; echo hidden\0")
    lines = changes.between(old, new).patch.splitlines()
    assert "+one<U+E0041>" in lines
    assert "+echo \ufffd; echo hidden<U+0000>" in lines
    assert "Binary file: 3 bytes before, 2 bytes after" in lines
