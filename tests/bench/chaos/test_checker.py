"""The checker can fail: a sound history passes, and each way of spoiling it is named."""

import pytest

from bench.chaos import release, report, timing
from bench.chaos.checker import MAX_FLOOD_NOTICES, check
from bench.chaos.history import Blow, Deed, History, Message, Post, Press, Rate, Span

CHAT = ("D1", None)
AGENT, HOST = 100, 10


def message(job, at, script="quick", **more):
    fields = {"kind": "request", "text": f"{job} {script}", "session": "s", "place": CHAT} | more
    return Message(job=job, began=at, ended=at + 0.1, **fields)


def deed(what, job, at, pid=AGENT, host=HOST):
    return Deed(what=what, job=job, at=at, pid=pid, host=host)


def card(name, at, *texts, place=CHAT, buttons=()):
    texts = [f"{text}\npuppet · 1 s" for text in texts]
    return Post(id=name, place=place, texts=texts, buttons=[*buttons], changed_at=at)


def note(text, place=CHAT):
    return Post(id="note", place=place, texts=[text], changed_at=30)


def kill(victim, pid, at):
    return Blow(victim=victim, pid=pid, began=at, ended=at + 0.5)


@pytest.fixture
def history():
    """Two turns in one session. The gateway is killed during the second."""
    return History(
        messages=[message("job1", 10), message("job2", 20)],
        deeds=[
            *(deed("begin", "job1", 11), deed("finish", "job1", 12)),
            *(deed("begin", "job2", 21), deed("finish", "job2", 24)),
        ],
        posts=[
            card("one", 13, "Working", "Done\nanswered job1"),
            card("two", 25, "Working", "Done\nanswered job2"),
        ],
        blows=[kill("gateway", 1, 22)],
    )


def rules(history):
    return {violation.rule for violation in check(history)}


def cut_short(history, text):
    history.deeds.pop()
    history.posts[1] = card("two", 25, "Working", text)


def test_a_sound_history_passes_and_is_counted(history):
    assert check(history) == []
    figures = report.count(history)
    assert figures["messages"] == figures["cards: Done"] == 2
    assert figures["kills"] == figures["turns done across a kill of the gateway"] == 1
    assert not figures["steering messages answered"]


SPOILS = [
    ("lost", lambda h: h.posts.pop()),
    ("lost", lambda h: h.messages.append(message("job3", 30))),
    ("lost", lambda h: h.messages.append(message("", 30, kind="stop"))),
    ("lost", lambda h: h.posts[1].texts.append("Done\nThe agent gave no answer.\npuppet")),
    ("duplicate", lambda h: h.posts.append(note("Your press changed nothing. It is over."))),
    ("unacknowledged", lambda h: setattr(h.messages[1], "ended", None)),
    ("duplicate", lambda h: h.posts.append(card("again", 26, "Done\nanswered job2"))),
    ("duplicate", lambda h: h.posts.append(note("Stopping."))),
    ("duplicate", lambda h: h.posts.extend([note("the agent is waiting for your approval")] * 2)),
    ("duplicate", lambda h: h.rooms.update(C1="job1")),
    ("stray post", lambda h: h.posts.append(note("Something broke inside the bot."))),
    ("ran twice", lambda h: h.deeds.append(deed("begin", "job2", 26))),
    ("ran twice", lambda h: h.deeds.extend([deed("act", "job2", 22), deed("act", "job2", 23)])),
    ("ran twice", lambda h: h.deeds.append(deed("continue", "job2", 26))),
    ("out of order", lambda h: setattr(h, "deeds", h.deeds[2:] + h.deeds[:2])),
    ("left working", lambda h: h.posts[1].buttons.append("Stop")),
    ("changed after its end", lambda h: h.posts[1].texts.insert(0, "Stopped\npuppet")),
    ("orphan", lambda h: h.deeds.append(deed("crowded", "", 26))),
    ("orphan", lambda h: h.orphans.append("the process 7")),
    ("ended by itself", lambda h: h.exits.append("Traceback")),
    ("broke a platform's rule", lambda h: h.refusals.append("chat.update: msg_too_long")),
]


@pytest.mark.parametrize(("rule", "spoil"), SPOILS)
def test_each_violation_is_named_alone(history, rule, spoil):
    spoil(history)
    assert rules(history) - {"lost"} == {rule} - {"lost"}
    assert rule in rules(history)


def test_a_card_that_still_works(history):
    history.posts[1] = card("two", 25, "Working\nanswered job2")
    assert rules(history) == {"left working"}


def test_a_lost_card_is_not_made_up_for_by_a_duplicate(history):
    history.posts[1] = card("two", 25, "Done\nanswered job1")
    assert rules(history) == {"lost", "duplicate"}


def test_a_steering_message_must_be_answered(history):
    history.posts[1] = card("two", 21, "Added to the running turn")
    assert rules(history) == {"lost"}
    history.posts[0] = card("one", 25, "Done\nanswered job1\nanswered job2")
    assert not rules(history)


def test_a_kill_of_the_gateway_alone_excuses_no_interruption(history):
    cut_short(history, "Interrupted")
    assert rules(history) == {"interrupted without cause", "cut short without cause"}
    history.blows.append(kill("host", 9, 5))
    assert rules(history) == {"interrupted without cause", "cut short without cause"}
    history.blows.append(kill("host", HOST, 23))
    assert not rules(history)


def test_a_failure_needs_its_own_cause(history):
    cut_short(history, "Failed\nSomething broke inside the bot.")
    history.blows.append(kill("agent", AGENT, 23))
    assert rules(history) == {"failed without cause"}
    history.posts[1] = card("two", 25, "Failed\nThe agent crashed")
    assert not rules(history)


def test_only_a_person_stops_a_turn(history):
    cut_short(history, "Stopped")
    assert rules(history) == {"stopped without cause", "cut short without cause"}
    history.presses.append(Press(label="Stop", post="two", began=23, ended=23.1))
    assert not rules(history)


def test_a_withdrawn_turn_must_not_run(history):
    history.posts[1] = card("two", 25, "Withdrawn")
    history.presses.append(Press(label="Withdraw", post="two", began=20.5, ended=20.6))
    assert rules(history) == {"ran unallowed"}
    del history.deeds[2:]
    history.posts.append(note("@ann Withdrawn, after 10 s."))
    assert not rules(history)


def test_a_tool_needs_its_approval(history):
    history.messages[1] = message("job2", 20, "ask")
    history.deeds.append(deed("act", "job2", 23))
    history.presses.append(Press(label="Deny", post="two", job="job2"))
    assert rules(history) == {"ran unallowed"}
    history.presses[0].label = "Allow"
    assert not rules(history)


@pytest.mark.parametrize(
    ("is_killed", "has_acted", "host", "is_excused"),
    [(1, 0, HOST, True), (0, 0, HOST, False), (1, 1, HOST, False), (1, 0, 11, False)],
)
def test_a_prompt_is_repeated_only_to_a_killed_agent_that_had_run_no_tool(
    history, is_killed, has_acted, host, is_excused
):
    again = deed("begin", "job2", 23, 101, host), deed("finish", "job2", 24, 101, host)
    history.deeds[3:] = [*[deed("act", "job2", 21.5)] * has_acted, *again]
    history.blows += [kill("agent", AGENT, 22)] * is_killed
    assert ("ran twice" not in rules(history)) == is_excused
    assert report.count(history)["prompts repeated after their agent's kill"] == is_excused


@pytest.mark.parametrize(
    ("kind", "has_acted", "is_excused"),
    [("schedule", 0, True), ("schedule", 1, False), ("request", 0, False)],
)
def test_only_a_parked_runs_agent_may_be_ended_unasked(history, kind, has_acted, is_excused):
    history.messages[1].kind, history.messages[1].text = kind, "job2 ask"
    again = deed("resume", "job2", 23, 101), deed("finish", "job2", 24, 101)
    history.deeds[3:] = [*[deed("act", "job2", 21.5)] * has_acted, *again]
    assert ("cut short without cause" not in rules(history)) == is_excused


@pytest.mark.parametrize(
    ("was_parked", "is_host_killed"), [(True, True), (True, False), (False, True)]
)
def test_a_parked_run_may_lose_a_later_host_as_it_resumes(history, was_parked, is_host_killed):
    history.messages[1].kind, history.messages[1].text = "schedule", "job2 ask"
    history.deeds.pop()
    waiting = "Waiting for approval (parked)" if was_parked else "Waiting for approval"
    history.posts[1] = card("two", 25, waiting, "Interrupted\nScheduled: job2 ask\nAllowed by @a")
    history.blows += [kill("host", HOST + 1, 24)] * is_host_killed
    assert ("cut short without cause" not in rules(history)) == (was_parked and is_host_killed)


def test_messages_that_overtook_each_other_on_the_way_may_run_in_either_order(history):
    history.messages[0].ended = 20.5
    history.deeds = history.deeds[2:] + history.deeds[:2]
    assert not rules(history)


def test_a_birth_makes_one_group_and_one_link(history):
    history.messages.append(message("job3", 30, kind="birth", place=("D1", "m3"), session="born"))
    history.deeds += [deed("begin", "job3", 31), deed("finish", "job3", 32)]
    history.posts.append(card("three", 33, "Done\nanswered job3", place=("C1", None)))
    history.rooms["C1"] = "job3-quick"
    assert rules(history) == {"lost"}
    history.posts.append(note("This has a group of its own: job3"))
    assert not rules(history)
    history.rooms["C2"] = "job3-quick"
    assert rules(history) == {"duplicate"}


def test_only_a_birth_that_fell_back_may_leave_a_group_with_a_greeting(history):
    history.messages.append(message("job3", 30, kind="birth", place=("D1", "m3"), session="born"))
    history.deeds += [deed("begin", "job3", 31), deed("finish", "job3", 32)]
    history.rooms["C1"] = "job3-quick"
    history.posts += [
        note("I could not make a group for this"),
        note("Hello! I put a coding agent to work", place=("C1", None)),
        card("three", 33, "Done\nanswered job3", place=("D1", "m3")),
    ]
    assert not rules(history)
    history.posts[-1].place = "C1", None
    assert rules(history) == {"stray post"}


def test_the_story_of_a_violation_tells_its_message_and_the_faults(history):
    history.deeds.append(deed("begin", "job2", 26))
    [violation] = check(history)
    story = "\n".join(report.story(history, violation))
    assert "written 'job2 quick'" in story
    assert "FAULT gateway" in story
    assert story.count("begin job2") == 2


SET_ASIDE = "This message could not be delivered. An owner can retry it."
FILE_SET_ASIDE = "The file answer.md could not be delivered. An owner can retry it."
REFUSED = "100 messages are already waiting in this session, which is the limit."


def test_only_an_answer_that_always_fails_may_be_replaced_by_a_notice(history):
    history.posts[1] = note(SET_ASIDE)
    assert rules(history) == {"set aside without cause", "lost"}
    history.messages[1].part = "post413"
    assert not rules(history)
    history.posts[1] = note("The platform has not taken this message yet. The bot keeps trying.")
    assert rules(history) == {"left working", "lost"}
    history.posts.pop()
    assert rules(history) == {"lost"}


def test_a_long_turn_is_announced_once_also_if_a_notice_has_replaced_its_card(history):
    history.messages[1].part = "post413"
    history.posts[1:] = [note(SET_ASIDE), *[note("@ann Done, after 1 min.")] * 2]
    assert not rules(history)
    history.posts.append(history.posts[-1])
    assert rules(history) == {"duplicate"}
    history.posts[1:3] = [
        note("The platform has not taken this message yet. The bot keeps trying.")
    ]
    assert rules(history) == {"left working", "lost"}


def test_a_file_that_always_fails_needs_both_its_card_and_one_notice(history):
    history.messages[1].part = "file500"
    assert rules(history) == {"lost"}
    history.posts.append(note(FILE_SET_ASIDE))
    assert not rules(history)
    history.posts.append(note(FILE_SET_ASIDE))
    assert rules(history) == {"set aside without cause"}
    del history.posts[1:3]
    assert rules(history) == {"lost"}


def digest(*parts):
    return note("\n".join((*parts, "@ann, many of your messages came at once, so …")))


def test_a_flood_is_refused_in_few_notices_that_leave_nothing_out(history):
    jobs = [f"job{number}" for number in range(3, 4 + MAX_FLOOD_NOTICES)]
    history.messages += [message(job, 26, part="flood") for job in jobs]
    history.posts += [note(REFUSED)] * len(jobs)
    assert rules(history) == {"flood not folded"}
    listed = [f"- `{job} quick`" for job in jobs]
    history.posts[2:] = [digest(REFUSED, "That is the reply to these 9 messages:", *listed)]
    assert not rules(history)
    history.posts.append(history.posts[2])
    assert rules(history) == {"duplicate"}
    history.posts[2:] = [digest(REFUSED, "That is the reply to these 8 messages:", *listed[1:])]
    assert rules(history) == {"lost"}


def test_a_flood_may_be_partly_refused_and_partly_withdrawn(history):
    history.messages += [message(job, 26, part="flood") for job in ("job3", "job4")]
    history.posts += [card("three", 25, "Queued"), note(REFUSED)]
    assert "lost" in rules(history)
    history.presses.append(Press(label="Withdraw", post="three", began=26, ended=26))
    history.messages[-1].began = history.messages[-1].ended = 28
    history.posts[2] = card("three", 27, "Queued", "Withdrawn")
    assert not rules(history)


def test_a_kill_is_remembered_when_its_process_id_is_used_again(history):
    history.deeds.pop()
    history.posts[1] = card("two", 25, "Working", "Interrupted")
    history.blows += [kill("host", HOST, 22), kill("agent", HOST, 900)]
    assert not rules(history)
    assert report.count(history)["kills"] == len(history.blows)


def test_only_a_download_that_hangs_may_be_reported_missing(history):
    history.posts.append(note("The file notes.txt could not be fetched."))
    assert rules(history) == {"stray post"}
    history.messages[0].part = "hanging download"
    assert not rules(history)


def test_only_a_flood_is_refused(history):
    history.messages.append(message("job3", 26))
    history.posts.append(note(REFUSED))
    assert rules(history) == {"stray post", "lost"}


def test_a_digest_is_held_to_the_rules_of_the_posts_that_it_replaces(history):
    history.messages += [message("job3", 26), *[message("", 27, kind="stop")] * 2]
    stops = (
        "Stopping.",
        "That is the reply to these 2 messages:",
        "- `/stop` × 2",
    )
    history.posts.append(digest("One more message is queued: `job3 quick`.", *stops))
    assert rules(history) == {"lost"}
    withdrawn = "Withdrawn, and not run.", "That is the reply to this message:", "- `job3 quick`"
    history.posts.append(digest(*withdrawn))
    assert not rules(history)
    history.deeds += [deed("begin", "job3", 28), deed("finish", "job3", 29)]
    assert rules(history) == {"ran unallowed"}


@pytest.mark.parametrize(("stopped_at", "broken"), [(16, set()), (14, {"withdrawn without cause"})])
def test_a_late_digests_entry_needs_a_cause_after_its_own_message(history, stopped_at, broken):
    history.messages += [message("job3", 15), message("", stopped_at, kind="stop")]
    withdrawn = "Withdrawn, and not run.", "That is the reply to this message:", "- `job3 quick`"
    history.posts += [note("Stopping."), digest(*withdrawn)]
    assert rules(history) == broken


def test_a_folded_steering_message_that_its_turn_missed_gets_one_card(history):
    history.messages.append(message("job3", 26))
    added = "Added to the running turn", "That is the reply to this message:", "- `job3 quick`"
    history.posts += [digest(*added), card("three", 29, "Done\nanswered job3")]
    history.deeds += [deed("begin", "job3", 28), deed("finish", "job3", 29)]
    assert not rules(history)
    history.posts.append(card("spare", 29, "Done\nanswered job3"))
    assert rules(history) == {"duplicate"}


def test_an_outcome_is_due_a_stated_time_after_the_last_fault(history):
    history.calms.append(Span(began=23))
    history.posts[1].changed_at = 23 + timing.OUTCOME_WITHIN
    assert not rules(history)
    history.posts[1].changed_at += 1
    assert rules(history) == {"late"}
    history.messages[1].part = "flood"
    assert not rules(history)
    history.posts[1].changed_at = 24 + timing.FLOOD_OUTCOME_WITHIN
    assert rules(history) == {"late"}


def test_a_bystander_does_not_wait(history):
    history.messages[1].part = "bystander"
    assert not rules(history)
    assert report.count(history)["most seconds that a bystander waited"] == 5
    history.posts[1].changed_at = 21 + timing.BYSTANDER_WITHIN
    assert rules(history) == {"delayed by another chat"}


@pytest.mark.parametrize(
    ("times", "is_over"),
    [
        ([1, 2, 6], False),
        ([1, 2, 5.9], True),
        ([21, 23, 24], False),  # The second gateway cannot know of the first one's call,
        ([21, 23, 24, 25], True),  # but it knows of its own.
    ],
)
def test_each_run_of_the_gateway_keeps_to_the_rates(history, times, is_over):
    history.rates.append(Rate(pool="chat.update", calls=2, seconds=5, times=times))
    assert rules(history) == ({"over a rate"} if is_over else set())


def test_a_removal_excuses_only_the_turns_that_used_what_was_removed(history):
    del history.deeds[2:]
    failed = "Failed\nThis session's workspace, spare, is no longer in bot.yaml"
    history.posts[1] = card("two", 25, failed)
    history.blows.append(Blow(victim="workspaces", began=19, ended=26))
    assert rules(history) == {"failed without cause"}
    history.messages[1].part = "workspaces"
    assert not rules(history)
    history.blows[-1].victim = "agents"
    assert rules(history) == {"failed without cause"}


def test_a_removed_bot_excuses_no_other_bots_turns(history):
    cut_short(history, "Failed\nThis bot was taken out of bot.yaml")
    history.blows.append(Blow(victim="bots", bot="spare", began=23, ended=26))
    assert rules(history) == {"failed without cause", "cut short without cause"}
    for written in history.messages:
        written.session = "spare queue 0"
    assert not rules(history)


def test_a_restore_may_interrupt_a_turn_but_repeats_none(history):
    cut_short(history, "Interrupted")
    history.posts.append(note("Restored from a backup"))
    assert "stray post" in rules(history)
    history.blows.append(Blow(victim="restore", began=23, ended=26))
    assert not rules(history)
    history.deeds.append(deed("begin", "job1", 26))
    assert rules(history) == {"ran twice"}


def test_a_restore_must_name_the_request_that_it_drops(history):
    history.blows += [Blow(victim=x, began=26, ended=29) for x in ("backup", "restore")]
    history.messages.append(message("job3", 27))
    history.posts.append(note("Restored from a backup"))
    assert rules(history) == {"lost"}
    history.posts[-1] = note("Restored from a backup\nThe request of 12:00: “job3 quick”")
    assert not rules(history)


def test_the_upgrade_is_skipped_where_history_lacks_the_release(tmp_path, monkeypatch):
    monkeypatch.setattr(release, "COMMIT", "0" * 40)
    assert release.unpack(tmp_path / "release") is None
