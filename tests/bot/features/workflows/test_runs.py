"""A run's steps, one after another, and what people decide on its card."""

import asyncio

import pytest

from bot.testing.gateway import eventually, is_running

one_platform = pytest.mark.platforms("slack")

RELEASE = """
inputs: [version]
steps:
  - agent: Write the notes for {version}.
  - run: test -s notes && echo tested {version} >> log
  - approve: Ship {version}?
  - agent: Tag it.
"""


@pytest.mark.every_platform
async def test_one_card_takes_a_release_to_its_end(chat, define, maker):
    define(RELEASE)
    maker.does("echo written > notes", "echo tagged >> log")
    card = await (await chat.owner.say("/workflow run release version=1.2")).until("for approval")
    assert "Ship 1.2?" in card
    assert card.buttons == ["Approve", "Reject"]
    assert maker.prompts[0].count("Write the notes for 1.2.") == len(maker.prompts) == 1
    await (await card.click("Approve")).until("Workflow release: finished")
    assert (chat.workspace / "log").read_text() == "tested 1.2\ntagged\n"
    assert card.text.count("✓") == 4
    assert "approved by" in card
    assert len(chat.having("Workflow release")) == 1


async def test_a_click_counts_once_and_reject_ends_the_run(chat, define):
    define("steps: [approve: First, approve: Second, run: touch ran]")
    card = await (await chat.owner.say("/workflow run release")).until("for approval")
    await asyncio.gather(card.click("Approve"), card.click("Approve"))
    await chat.sees("has already chosen: Approve")
    await card.until("✓ First")
    await (await card.click("Reject")).until("Workflow release: rejected")
    assert not (chat.workspace / "ran").exists()


async def test_results_conditions_and_a_bounded_repeat(chat, define, maker):
    define("""
    inputs: {channel: stable}
    steps:
      - repeat: 3
        until: tests.passed
        steps:
          - {run: "echo it is broken; test -e fixed", id: tests, continue_on_error: true}
          - {agent: "Mend this: {tests}", id: mend, if: tests.failed}
      - {run: touch beta, if: channel == "beta"}
      - {agent: Sum it up., id: summary}
      - run: printf %s {summary} {tests.exit_code} > result
    """)
    maker.does("true", "touch fixed", "echo '$(touch pwned) all well'")
    card = await (await chat.owner.say("/workflow run Release")).until("release: finished")
    assert "round 3 of 3" in card
    assert "only if" in card
    assert '"from": "tests", "text": "it is broken"' in maker.prompts[0]
    assert {file.name for file in chat.workspace.iterdir()} == {"fixed", "result"}
    assert (chat.workspace / "result").read_text() == "$(touch pwned) all well0"


async def test_a_failed_step_is_retried_or_skipped(chat, define):
    define("""
    steps:
      - run: echo try >> tries; echo what went wrong; test -e mended
      - {run: sleep 60, timeout: 0.1s}
      - {run: echo x >> rounds; exit 3, id: t, continue_on_error: true, repeat: 2, until: t.passed}
      - agent: test -e ready && touch finished
    """)
    card = await (await chat.owner.say("/workflow run release")).until("exit status 1.")
    assert "what went wrong" in card
    assert card.buttons == ["Retry", "Skip", "Stop"]
    (chat.workspace / "mended").touch()
    await (await card.click("Retry")).until("ran out of time")
    await (await card.click("Skip")).until("After round 2")
    await card.click("Retry")
    await eventually(lambda: (chat.workspace / "rounds").read_text() == "x\n" * 4)
    await eventually(lambda: chat.gateway.select("state FROM flows") == [("waiting",)])
    await (await (await card.until("After round 2")).click("Skip")).until("turn of sh failed")
    (chat.workspace / "ready").touch()
    await (await card.click("Retry")).until("release: finished")
    assert (chat.workspace / "tries").read_text() == "try\n" * 2
    assert (chat.workspace / "finished").exists()
    assert card.text.count("skipped by") == 2


async def test_stop_ends_the_command_and_closing_the_session_ends_the_run(chat, define, gates):
    define(f"steps: [run: gate slow, run: touch {chat.workspace}/after]")
    define("steps: [approve: Go on]", "waits")
    gates.shut("slow")
    card = await chat.owner.say("/workflow run release")
    command = await gates.reached("slow")
    await chat.owner.send("/stop")
    await card.until("release: stopped")
    await eventually(lambda: not is_running(command))
    card = await (await chat.owner.say("/workflow run waits")).until("for approval")
    await chat.owner.send("/close")
    await card.until("Its session was closed")
    assert not (chat.workspace / "after").exists()


async def test_a_run_keeps_its_definition_and_a_second_gets_its_own_session(chat, define):
    define("steps: [approve: Go on, run: echo old >> log]")
    first = await (await chat.owner.say("/workflow run release")).until("for approval")
    define("steps: [run: echo new >> log]")
    await chat.restart()
    await (await chat.owner.say("/workflow run release")).until("release: finished")
    await (await first.click("Approve")).until("release: finished")
    assert (chat.workspace / "log").read_text() == "new\nold\n"
    assert len({*chat.gateway.select("session_id FROM flows")}) == 2


@one_platform
async def test_what_is_wrong_with_the_command_is_said_and_nothing_starts(chat, define):
    define("{description: Ships it., inputs: [version, channel: stable], steps: [run: 'true']}")
    usage = chat.spelled("/workflow run release version=… [channel=stable]")
    for typed, said in (
        ("", f"{usage}` Ships it."),
        ("run relase", "There are: `release`"),
        ("run release", f"needs `version`. Write `{usage}`"),
        ("run release version=", "needs `version`"),
        ("run release 1.2", "cannot read `1.2`"),
        ("run release version=1 colour=red", "has no input `colour`"),
        ("run release version=1 Version=2", "given twice"),
        (f"run release version={'1' * 10_001}", "longer than 10,000"),
    ):
        assert said in await chat.owner.say(f"/workflow {typed}".strip())
    assert not chat.gateway.select("id FROM sessions")


@one_platform
async def test_commands_and_turns_take_turns_in_a_shared_folder(chat, define, repository, gates):
    repository.section["worktrees"] = False
    define("{inputs: [n], steps: [run: 'gate {n}; echo {n} >> log']}")
    for name in ("turn", "one", "two"):
        gates.shut(name)
    await chat.owner.send("gate turn; echo turn >> log")
    await gates.reached("turn")
    first = await (await chat.owner.say("/workflow run release n=one")).until("waiting for other")
    elsewhere = chat.owner.at(chat.group())
    second = await elsewhere.say("/workflow run release n=two", mention=True)
    gates.open("turn")
    await gates.reached("one")
    later = await (await chat.owner.say("echo later >> log")).until("behind a workflow's command")
    assert "waiting for other" in second
    await (await first.click("Stop")).until("release: stopped")
    await gates.reached("two")
    assert "Queued" in later
    gates.open("two")
    await later.until_done()
    assert repository.read("log").split() == ["turn", "two", "later"]
