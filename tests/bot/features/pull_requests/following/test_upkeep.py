"""Followed pull requests through a restore, and under retention."""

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
