"""What programs write for a terminal reaches the chat as text."""

import pytest

pytestmark = pytest.mark.every_platform

NOISY = r"printf '10%%\r\033[31m\033]8;;file:///a\007no\033]8;;\007 luck\033[0m\n'"


def is_clean(card):
    return "no luck" in card.text.splitlines() and "\x1b" not in card.text


async def test_an_answer_has_no_codes_even_if_one_is_cut_in_two(chat, latch):
    card = await chat.owner.say(rf"printf 'one \033[3'; {latch.wait}; printf '2mtwo\033[0m'")
    await card.until("one")
    latch.open()
    await card.until_done()
    assert "one two" in card
    assert not any("\x1b" in text or "[3" in text for text in chat.stage.shown[0].history)


async def test_a_failure_has_no_codes(chat):
    assert is_clean(await chat.owner.ask(f"{NOISY} >&2; exit 3"))


async def test_a_failed_setup_has_no_codes(chat, git, workspace):
    git(workspace, "init", "-q")
    git(workspace, "commit", "-q", "--allow-empty", "-m", "Begin")
    chat.settings["workspaces"]["work"] |= {"worktrees": True, "setup": f"{NOISY}; exit 3"}
    assert is_clean(await chat.owner.ask("true"))
