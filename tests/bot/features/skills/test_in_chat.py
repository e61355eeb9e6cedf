"""Skills as a team uses them: /skills, what turns get, and updating a git source."""

import asyncio
import os
import shutil

import pytest

from bot.base.codec import decode
from bot.features.backups import restore
from bot.features.skills import library
from bot.features.skills.pins import Pin
from bot.features.skills.reading import Problem, Reading
from bot.link.skills import Skill, SkillFile
from storage import sqlite
from tests.harness.git_server import TOKEN, serving

on_slack = pytest.mark.platforms("slack")


@pytest.fixture
def address(tmp_path):
    with serving(tmp_path) as address:
        yield address


def plain(seen):
    return seen.text.replace("\\", "").replace("`", "")


async def test_folders_are_listed_and_reach_the_next_turn(chat, given, write_skill, caplog):
    folder = chat.gateway.config.parent
    for place in ("skills/ship", "skills/lint", "bot/ship", "bot/test", "own/test", "other/more"):
        write_skill(folder / place, f"of {place.partition('/')[0]}")
    write_skill(folder / "skills/loud", "<!channel> **bold** [a](b) <at id=all>")
    write_skill(folder / "skills/bad", "[never closed")
    chat.settings |= {"skills": ["./skills"], "default_workspace": "work"}
    chat.bot["skills"] = "./bot"
    chat.settings["workspaces"]["work"]["skills"] = ["./own"]
    chat.settings["workspaces"]["other"] = {"path": chat.workspace, "skills": ["./other"]}

    first = await given()
    assert first.pop("loud").startswith("<!channel>")
    assert first == {"lint": "of skills", "ship": "of bot", "test": "of own"}
    assert "./skills/bad/SKILL.md:2: The header is not valid YAML" in caplog.text
    listed = await chat.owner.say("/skills")
    for part in (
        "ship: of bot",
        "ship is not used, because ./bot has",
        "./skills/bad/SKILL.md:2: The header is not valid YAML",
        "**bold** [a](b)",
        "skills of their own: other",
    ):
        assert part in plain(listed)
    assert not listed.shown.mentions

    write_skill(folder / "skills/bad", "mended")
    write_skill(folder / "skills/lint", "edited")
    shutil.rmtree(folder / "skills/loud")
    assert await given() == first | {"bad": "mended", "lint": "edited"}
    assert "nothing to update" in await chat.owner.say("/skills update")


async def test_a_git_source_moves_only_to_the_commit_that_an_owner_was_shown(
    chat, given, team, write_skill
):
    write_skill(team.folder / "skills/old", "old")
    pinned = team()
    chat.settings["skills"] = [f"file://{team.folder}#main"]
    assert await given() == {"old": "old", "ship": "one"}
    assert "is up to date" in await chat.owner.say("/skills update")

    shutil.rmtree(team.folder / "skills/old")
    write_skill(team.folder / "skills/ship", "two")
    write_skill(team.folder / "skills/new", "new")
    write_skill(team.folder / "skills/bad", "")
    shown = team()
    offer = await chat.owner.say("/skills update team-skills")
    for part in ("Added: new", "Changed: ship", "Removed: old", "skills/bad/SKILL.md:2", shown[:8]):
        assert part in plain(offer)
    assert '-description: "one"\n+description: "two"' in offer
    assert pinned[:8] in await chat.owner.say("/skills")

    write_skill(team.folder / "skills/ship", "never shown")
    team()
    await chat.restart()
    assert await given() == {"old": "old", "ship": "one"}
    await (await offer.click("Update")).until("updated these skills")
    assert await given() == {"new": "new", "ship": "two"}
    assert (offer.buttons, "+description" in offer) == ([], True)

    shutil.rmtree(team.folder)
    await chat.restart()
    assert await given() == {"new": "new", "ship": "two"}
    assert "stay as they are" in await chat.owner.say("/skills update")


@on_slack
async def test_only_an_owner_updates_and_an_outdated_card_changes_nothing(
    chat, given, team, write_skill, stored
):
    chat.settings["skills"] = {"git": team.folder, "ref": "main"}
    group = chat.group()
    owner, member = chat.owner.at(group), chat.member.at(group)
    assert "ship" in await chat.member.say("/skills")
    assert "owner" in await chat.member.say("/skills update")
    assert "team-skills#main" in await chat.owner.say("/skills update other")

    write_skill(team.folder / "skills/ship", "two")
    team()
    outdated = await owner.say("/skills update", mention=True)
    data = os.urandom(2**20).hex()
    write_skill(team.folder / "skills/ship", "three", files={"data": data})
    team()
    offer = await chat.owner.say("/skills update")
    assert f"+{data}".encode() in await chat.file("skills.patch")
    await outdated.click("Update", by=member)
    await chat.sees("owner", where=group)
    await outdated.click("Update")
    await chat.sees("out of date")
    await (await outdated.click("Cancel")).until("cancelled")
    assert await given() == {"ship": "one"}
    await (await offer.click("Update")).until("updated")
    assert await given() == {"ship": "three"}

    chat.settings["skills"]["ref"] = "v1"
    await chat.restart()
    assert await given() == {"ship": "one"}
    del chat.settings["skills"]
    await chat.restart()
    assert "No skills are set up" in await chat.owner.say("/skills")
    assert stored("key FROM documents WHERE owner = 'skills'") == []


@on_slack
async def test_a_source_that_cannot_be_fetched_is_told_and_tried_again(
    chat, given, team, write_skill, address, tmp_path, monkeypatch, caplog, stored
):
    monkeypatch.setattr(library, "MIN_PAUSE", 0.2)
    monkeypatch.setattr(library, "MAX_PAUSE", 0.2)
    url = f"{address}/late"
    chat.settings["skills"] = [url.replace("//", f"//me:{TOKEN}@") + "#v1", tmp_path / "lint"]
    chat.settings["alerts"] = {"mute": ["memory", "load", "disk"]}
    write_skill(tmp_path / "lint", "lint")
    await chat.start()
    await chat.sees(f"{url}#v1 cannot be fetched")
    assert await given() == {"lint": "lint"}
    assert chat.having("Some skills could not be fetched")
    assert "The bot keeps trying" in await chat.owner.say("/skills")

    team.folder.rename(tmp_path / "late")
    await chat.sees("has been fetched")
    assert await given() == {"lint": "lint", "ship": "one"}
    assert TOKEN not in f"{caplog.text} {chat.stage.shown} {stored('* FROM documents')}"


@on_slack
async def test_a_restore_does_not_move_a_source_back(chat, given, team, write_skill, tmp_path):
    chat.settings["skills"], state_dir = f"{team.folder}#main", chat.gateway.state_dir
    assert await given() == {"ship": "one"}
    sqlite.copy(state_dir / "crewline.db", tmp_path / "backup.db")
    write_skill(team.folder / "skills/ship", "two")
    team()
    await (await (await chat.owner.say("/skills update")).click("Update")).until("updated")
    await chat.gateway.stop()
    shutil.rmtree(team.folder)
    restore.stage(tmp_path / "backup.db", state_dir)
    await chat.start()
    assert "ship`: two" in await chat.owner.read("/skills")


@on_slack
async def test_a_pin_outlives_a_kill_on_postgres(chat, team, write_skill, postgres):
    chat.settings |= {"skills": f"{team.folder}#main", "database": postgres.new_database()}
    await chat.start(as_process=True)
    assert "ship`: one" in await chat.owner.say("/skills")
    write_skill(team.folder / "skills/ship", "two")
    team()
    offer = await chat.owner.say("/skills update")
    await chat.kill()
    shutil.rmtree(team.folder)
    await chat.start()
    assert "ship`: one" in await chat.owner.say("/skills")
    await (await offer.click("Update")).until("updated")
    assert "ship`: two" in await chat.owner.say("/skills")


@on_slack
async def test_a_remote_that_never_answers_holds_turns_only_briefly(chat, given, monkeypatch):
    monkeypatch.setattr(library, "FIRST_FETCH_WAIT", 0.2)

    async def say_nothing(reader, writer):
        await reader.read()
        writer.close()

    async with await asyncio.start_server(say_nothing, "127.0.0.1", 0) as server:
        chat.settings["skills"] = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/a#v1"
        assert await given() == {}
        assert "still being read" in await chat.owner.say("/skills")
        await chat.gateway.stop()


@pytest.mark.platforms("web")
async def test_check_and_doctor_name_a_broken_skill(site, crewline, team, write_skill):
    folder = site.config.parent
    write_skill(folder / "skills/good")
    write_skill(folder / "skills/bad", "a\ndescription: b")
    write_skill(team.folder / "skills/worse", "'open")
    team()
    shell = {"driver": "command", "command": ["sh"]}
    sources = ["./skills", f"{team.folder}#main", "./gone.git#v1"]
    site.configure({"skills": sources, "agents": {"sh": shell}})
    checked, examined = await crewline("check"), await crewline("doctor")
    for result in (checked, examined):
        assert f"{folder}/skills/bad/SKILL.md:3: The header has description twice" in result.output
        assert "team-skills#main:skills/worse/SKILL.md:2: " in result.output
        assert "./gone.git#v1 cannot be fetched" in result.output
    assert (checked.exit_code, examined.exit_code) == (0, 1)
    assert "./skills: good" in examined.output


def test_what_is_stored_of_a_commit_stays_readable():
    assert decode(b'{"commit":"c","snapshot":"s","pieces":1}', Pin) == Pin("c", "s", 1)
    stored = b"""{"commit": "c", "problems": [{"kind":"no_header","path":"p","line":1,"detail":""}],
        "skills": [{"type": "Skill", "name": "a", "description": "b", "files":
        [{"type": "SkillFile", "path": "f", "content": "eA==", "is_executable": true}]}]}"""
    skill = Skill("a", "b", (SkillFile("f", b"x", is_executable=True),))
    assert decode(stored, Reading) == Reading((skill,), (Problem("no_header", "p", 1),), "c")
