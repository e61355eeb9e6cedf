"""Followed pull requests through a restore, retention and a closed session."""

from bot.features.backups import restore
from storage import sqlite


async def test_what_was_dealt_with_since_a_backup_does_not_run_again(scene, chat, forge, tmp_path):
    await scene.open()
    await scene.read_again()
    sqlite.copy(chat.gateway.state_dir / "crewline.db", backup := tmp_path / "backup.db")
    scene.next_rounds("echo Flaky.", "echo First.", "echo Second.")
    await scene.fail_check()
    await chat.sees("Flaky.")
    await forge.comment(scene.number, "One")
    await scene.answers(1)
    await chat.gateway.stop()
    restore.stage(backup, chat.gateway.state_dir)
    await chat.start()
    await scene.read_again()
    await forge.comment(scene.number, "Two")
    await scene.answers(2)
    assert len(scene.rounds) == 3
    assert not any(earlier in scene.rounds[2] for earlier in ("boom", "One"))


async def test_an_open_one_outlasts_retention_and_an_ended_one_goes(
    scene, chat, forge, sweep_after
):
    await scene.open()
    scene.next_rounds("echo First.", "echo Second.")
    await forge.comment(scene.number, "One")
    await scene.answers(1)
    await sweep_after(100)
    await forge.comment(scene.number, "Two")
    await scene.answers(2)
    await forge.merge(scene.number)
    await scene.card.until("#1: merged")
    assert len(scene.rounds) == 2
    await forge.until(lambda: not chat.gateway.select("id FROM jobs WHERE kind LIKE 'pull%'"))
    await sweep_after(500)
    for table in ("pull_requests", "forge_events", "sessions"):
        assert chat.gateway.select(f"* FROM {table}") == []


async def test_a_resumed_session_has_the_work_of_its_open_pull_request(scene, chat, forge):
    await scene.open()
    [(session,)] = chat.gateway.select("id FROM sessions")
    await chat.owner.say("/close")
    await forge.until(lambda: not chat.gateway.select("id FROM jobs WHERE kind = 'tidy'"))
    await scene.fail_check()
    await scene.card.until("Its session is closed")
    await chat.owner.say(f"/resume {session[:8]}")
    scene.next_rounds("echo It says $(cat app.txt).", "echo two > app.txt")
    assert "It says one." in await chat.owner.ask("Look")
    before = (await scene.pull()).commit
    await scene.card.click("Continue")
    await chat.stage.until(lambda: before[:8] not in scene.card)
    assert await scene.file("app.txt", (await scene.pull()).branch) == "two"

    await chat.owner.say("/close")
    await forge.merge(scene.number, "squash")
    await forge.until(lambda: not [*chat.gateway.state_dir.glob("worktrees/*/app.txt")])
