"""A message becomes a turn, and a turn becomes one card."""

import sys

import psutil
import pytest

from bot.testing.gateway import eventually, is_running

ESCAPE = """
import os, pathlib, signal, time
if not os.fork():
    os.setsid()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pathlib.Path("far").write_text(str(os.getpid()))
    time.sleep(600)
"""


async def test_a_message_is_answered_in_one_card(chat):
    card = await chat.owner.ask("echo $((6 * 7))x")
    assert "Done" in card
    assert "42x" in card
    assert "sh · " in card
    assert card.buttons == []
    assert len(chat.stage.shown) == 1


async def test_the_answer_streams_into_the_card(chat, latch):
    card = await chat.owner.say(f"echo first; {latch.wait}; echo second")
    await card.until("first")
    assert "Working" in card
    assert "second" not in card
    assert card.buttons == ["Stop"]
    latch.open()
    await card.until_done()
    assert "first\nsecond" in card


async def test_a_quick_turn_posts_only_its_answer(chat):
    chat.settings["cards"] = {"quiet_for": "1h"}
    card = await chat.owner.say("echo quick")
    assert "quick" in card
    assert len(card.shown.history) == 1


@pytest.mark.every_platform
async def test_a_long_turn_ends_with_a_mention(chat):
    chat.settings["cards"]["mention_after"] = 0
    await chat.owner.ask("echo hi")
    mention = await chat.sees("Done, after")
    assert mention.shown.mentions == {chat.owner.id}


async def test_the_agent_gets_the_text_alone(chat, workspace):
    chat.settings["agents"]["sh"]["command"] = ["tee", "heard"]
    await chat.owner.ask("a < b && 你好 'x'")
    assert (workspace / "heard").read_text() == "a < b && 你好 'x'"


async def test_turns_wait_their_turn_and_are_told_their_place(chat, workspace, latch):
    await chat.owner.say(f"{latch.wait}; echo 1 >> log")
    second = await chat.owner.say("echo 2 >> log")
    third = await chat.owner.say("echo 3 >> log")
    assert "number 1 in line" in second
    assert "number 2 in line" in third
    latch.open()
    await third.until_done()
    assert (workspace / "log").read_text() == "1\n2\n3\n"


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_turns_past_max_running_wait_and_say_so(chat, latch):
    chat.settings["max_running"] = 1
    await (await chat.owner.say(latch.wait)).until("Working")
    card = await chat.member.say("echo later")
    assert "number 1 in line for a free agent" in card
    latch.open()
    assert "later" in await card.until_done()


async def test_stop_ends_the_whole_process_tree(chat, workspace):
    (workspace / "escape.py").write_text(ESCAPE)
    card = await chat.owner.say(f"sleep 600 & echo $! > near; {sys.executable} escape.py; wait")
    files = workspace / "near", workspace / "far"
    await eventually(lambda: all(file.exists() and file.read_text() for file in files))
    await card.click("Stop")
    await card.until_done()
    assert f"Stopped by @{chat.owner.id}" in card
    assert not any(is_running(int(file.read_text())) for file in files)
    assert "next" in await chat.owner.ask("echo next")


async def test_the_stop_command_leaves_the_queue_running(chat):
    first = await chat.owner.say("sleep 600")
    second = await chat.owner.say("echo second")
    await chat.owner.send("/stop")
    assert "Stopped" in await first.until_done()
    assert "second" in await second.until_done()


async def test_a_waiting_turn_can_be_withdrawn(chat, workspace, latch):
    await chat.owner.say(latch.wait)
    card = await chat.owner.say("touch ran")
    await card.click("Withdraw")
    assert "Withdrawn" in await card.until_done()
    latch.open()
    await chat.owner.ask("true")
    assert not (workspace / "ran").exists()


async def test_new_stops_the_old_session_and_empties_its_queue(chat):
    running = await chat.owner.say("sleep 600")
    await running.until("Working")
    waiting = await chat.owner.say("echo never")
    await chat.owner.say("/new")
    assert "Stopped" in await running.until_done()
    assert "Withdrawn" in await waiting.until_done()
    assert "No session here" in await chat.owner.say("/status")


async def test_a_failure_shows_the_status_and_the_errors(chat):
    card = await chat.owner.ask("echo partial; echo broken >&2; exit 3")
    for expected in ("Failed", "partial", "exit status 3", "broken"):
        assert expected in card


async def test_no_answer_is_said(chat):
    assert "gave no answer" in await chat.owner.ask("true")


async def test_bytes_that_are_not_text_do_no_harm(chat):
    assert "a\ufffdb" in await chat.owner.ask(r"printf 'a\377b'")


async def test_a_missing_program_is_said_in_the_chat(chat):
    chat.settings["agents"]["sh"]["command"] = ["no-such-agent"]
    assert "no-such-agent, was not found" in await chat.owner.ask("hello")


async def test_a_missing_workspace_is_said_in_the_chat(chat, workspace):
    workspace.rmdir()
    assert f"{workspace} does not exist" in await chat.owner.ask("hello")


@pytest.mark.cold
@pytest.mark.platforms("slack")
async def test_an_agent_gets_only_the_allowed_environment(chat, workspace):
    token = chat.bot["bot_token"]
    chat.bot["bot_token"] = "${TOKEN}"
    chat.gateway.environ |= {"TOKEN": token, "OTHER": "1", "WANTED": "2", "SSH_AUTH_SOCK": "3"}
    chat.settings["agents"]["sh"] |= {"pass_env": ["WANTED"], "env": {"OWN": "4"}}
    await chat.owner.ask("env > mine")
    mine = dict(line.split("=", 1) for line in (workspace / "mine").read_text().splitlines())
    assert {"WANTED": "2", "SSH_AUTH_SOCK": "3", "OWN": "4"}.items() <= mine.items()
    assert mine["HOME"] == str(chat.gateway.home)
    assert not {"TOKEN", "OTHER"} & mine.keys()
    assert token not in psutil.Process(chat.gateway.host_pid).environ().values()


async def test_a_long_answer_arrives_whole_and_in_order(chat):
    await chat.owner.ask("seq -f 'line %g 的内容' 3000")
    await chat.sees("line 3000 的内容")
    lines = [line for post in chat.stage.shown for line in post.text.splitlines()]
    wanted = [f"line {number} 的内容" for number in range(1, 3001)]
    assert [line for line in lines if line.startswith("line ")] == wanted


@pytest.mark.every_platform
async def test_a_huge_answer_is_its_opening_and_a_file(chat):
    card = await chat.owner.ask("seq 50000")
    assert "in the file answer.md" in card
    assert (await chat.file("answer.md")).split() == [b"%d" % n for n in range(1, 50001)]


@pytest.mark.every_platform
async def test_an_answer_pings_nobody(chat, workspace):
    (workspace / "pings").write_text(f"<!channel> <@{chat.member.id}> <at id=all></at> <script>")
    card = await chat.owner.ask("cat pings")
    assert "<!channel>" in card
    assert card.shown.mentions == set()


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_message_over_the_limit_is_refused(chat):
    assert "over the limit of 200 KB" in await chat.owner.say("x" * 205_000)


async def test_a_file_reaches_the_workspace(chat):
    content = bytes(range(256)) * 5000
    card = await chat.owner.say("ls .crewline-uploads/*", files=[("chart.png", content)])
    await card.until_done()
    [file] = chat.workspace.glob(".crewline-uploads/*/*.png")
    assert file.read_bytes() == content
    assert file.name in card


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_file_that_cannot_be_fetched_is_named(chat):
    chat.simulator.fail("download", "server_error", "server_error")
    await chat.owner.send("echo went on", files=[("chart.png", b"picture")])
    await chat.sees("could not be fetched")
    await chat.sees("went on")
