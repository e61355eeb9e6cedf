"""A flow whose remote is away, and whose agents leave git-ignored files."""

import re
from pathlib import Path

import pytest


@pytest.mark.platforms("slack")
async def test_a_review_goes_on_without_its_remote_and_keeps_ignored_files(
    chat, repository, maker, critic, tmp_path
):
    repository.commit(**{".gitignore": "*.csv"})
    repository.git("remote", "add", "origin", str(tmp_path / "away"))
    maker.does("echo new > new; echo 1,2 > results.csv")
    critic.does(critic.approves)
    await chat.owner.send("/review write it")
    await chat.sees("could not be fetched")
    await (await (await chat.sees("Review:")).click("Merge")).until("Review: merged")
    notice = await chat.sees("are kept for")
    assert Path(re.search(r"/\S+/kept/\w+", notice.text)[0], "results.csv").read_text() == "1,2\n"
    await repository.until_tidy()
