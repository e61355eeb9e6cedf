"""Today's gateway opens what a killed release has left, and finishes all that was in flight."""

from dataclasses import replace

import pytest

from bot.testing import eventually

pytestmark = pytest.mark.asyncio(loop_scope="class")

MINUTE, HOUR, YEAR = 60, 3600, 365 * 86400
LASTING = {
    "api_tokens": "name, digest, created_at",
    "approvals": "id, turn_id, title, body, asked_at",
    "audit": "seq, at, chat, actor, action, detail",
    "chats": "chat, thread, agent",
    "flows": "id, kind, chat, session_id, created_at",
    "grants": "id, person, role, turns",
    "inbox": "seq, key, chat, received_at",
    "outbox": "seq, key, created_at",
    "schedules": "id, name, chat, author, task, created_at",
    "sessions WHERE id IN (SELECT session_id FROM turns)": "id, chat, agent, workspace, created_at",
    "tool_calls": "id, turn_id",
    "trigger_receipts": "key, digest, turn_id",
    "turn_steps": "*",
    "turns": "seq, id, session_id, prompt, created_at",
    "turns WHERE state = 'done'": "id, tokens, day, started_at, ended_at",
}
"""What no work changes or removes, by table. A flow deletes the sessions that it never used."""


async def done(card):
    assert "Done" in (await card.until_done()).text.partition("\n")[0]
    return card


class TestAQuarterOfAnHourLater:
    @staticmethod
    async def start(upgrade):
        upgrade.come_back(15 * MINUTE)
        await upgrade.chat.start(as_process=True)

    @pytest.mark.parametrize(
        ("card", "answer"),
        [("journal", "From the journal."), ("drowsy", "Begun after the crash.")],
        ids=["its end", "all of it"],
    )
    async def test_a_turn_in_the_journal_reaches_its_card(self, upgrade, card, answer):
        assert answer in await done(upgrade.card(card))
        assert "1.0k tokens" in upgrade.card(card)
        assert not upgrade.ran(answer)

    async def test_the_queued_turn_runs_and_the_running_one_waits_for_continue(self, upgrade):
        assert "Out of the queue." in await done(upgrade.card("queued"))
        running = await upgrade.card("running").until("Interrupted")
        assert not upgrade.ran("Carried on.")
        await running.click("Continue")
        await done(await upgrade.posts("Carried on.", to="queue"))
        assert len(upgrade.ran("Carried on.")) == len(upgrade.ran("Out of the queue.")) == 1

    async def test_the_old_allow_button_is_answered_and_continue_asks_anew(self, upgrade):
        chat, asker = upgrade.chat, upgrade.chat.person("approval")
        card = await upgrade.card("approval").until("Interrupted")
        assert card.buttons == ["Continue"]
        await chat.stage.click(asker.id, card.shown, "Allow")
        assert "Interrupted" in await upgrade.posts("changed nothing", to="approval")
        assert not upgrade.ran("make release")
        await card.click("Continue", by=asker)
        again = await upgrade.posts("make release", to="approval")
        assert "The answer was allow." in await done(await again.click("Allow", by=asker))

    @pytest.mark.parametrize(
        ("person", "answer"),
        [
            ("asked", "The answer was allow."),
            ("called", "The plugin has looked it up."),
            ("policy", "The answer was allow."),
            ("tool", "The plugin has looked it up."),
        ],
        ids=["journal's request", "journal's tool call", "plugin's policy", "plugin's tool"],
    )
    async def test_a_turn_that_waited_for_an_answer_can_be_continued(self, upgrade, person, answer):
        await (await upgrade.card(person).until("Interrupted")).click("Continue")
        await done(await upgrade.posts(answer, to=person))

    async def test_the_merge_lands_and_the_review_runs_to_its_merge(self, upgrade):
        """In this order, because a repository has one merge at a time."""
        await (await upgrade.card("merge").click("Merge")).until("Merge: merged")
        assert upgrade.git("ls-tree", "--name-only", "release") == "manual"
        review = await upgrade.card("review").until("yours to merge")
        for kept in ("Round 2 of 3", "It is only a draft.", "Fixed: Mended.", "Looks right."):
            assert kept in review
        await (await review.click("Merge")).until("Review: merged")
        assert upgrade.git("show", "main:notes") == "final"
        assert not upgrade.ran("Your commit was reviewed")

    async def test_a_check_that_was_running_is_run_again(self, upgrade):
        review = await upgrade.card("checked review").until("yours to merge")
        assert "The check passed" in review
        await (await review.click("Discard")).until("Review: discarded")

    async def test_the_race_is_decided(self, upgrade):
        race = await (await upgrade.card("race").click("Keep bob")).until("Race: decided")
        branch = race.text.partition("`crewline/")[2].partition("`")[0]
        assert upgrade.git("show", f"crewline/{branch}:entry") == "raced"

    async def test_the_goal_is_reached(self, upgrade):
        assert "All there." in await upgrade.card("goal").until("Goal: reached")
        assert not upgrade.ran("finish_goal")

    async def test_the_subtask_reports_to_its_caller(self, upgrade):
        told = await done(await upgrade.posts("Its work is the commit", to="dispatch"))
        assert "ann · Done" in told

    async def test_the_hand_off_runs_and_its_agent_hears_only_what_is_new(self, upgrade):
        told = await done(upgrade.card("handed"))
        assert "from the agent ann" in told
        assert "Over to bob." in told
        assert "Said before bob listened." not in told

    async def test_schedules_that_came_due_fire_once(self, upgrade):
        for word in ("Once.", "Again.", "Digested."):
            await done(await upgrade.posts(f"\n{word}\n"))
            assert upgrade.ran(word) == [f"echo {word}"]
        await upgrade.chat.person("schedule").send("/schedule list")
        assert "echo Again." in await upgrade.posts("2100-01-05 12:10", to="schedule")

    async def test_scheduled_runs_end_and_an_all_clear_stays_quiet(self, upgrade):
        chat = upgrade.chat
        await done(await chat.sees("\nAudited.\n"))
        await eventually(lambda: any("No news." in str(event) for event in upgrade.events))
        await chat.gateway.until_posted(chat.group("reports"))
        assert not chat.having("No news.")

    async def test_a_token_gets_the_answers_to_its_old_requests(self, upgrade):
        for request, answer in zip(upgrade.scene["requests"], ("First.", "Second."), strict=True):
            status, turn = await upgrade.repeat(request, path="/api/turns?wait=30")
            assert (status, turn["state"], turn["answer"].strip()) == (200, "done", answer)
            for field in ("id", "session", "chat", "origin", "asker", "created_at"):
                assert turn[field] == request["answer"][field]
        assert not upgrade.ran("First.")

    async def test_a_webhook_knows_its_delivery_and_its_incident(self, upgrade):
        delivery = upgrade.scene["delivery"]
        first = await done(await upgrade.chat.sees("Triaged."))
        assert await upgrade.repeat(delivery) == (200, delivery["answer"] | {"status": "duplicate"})
        assert (await upgrade.repeat(delivery, key="another"))[0] == 202
        await upgrade.chat.stage.until(lambda: len(upgrade.chat.having("Triaged.")) == 2)
        assert {shown.thread for shown in upgrade.chat.having("Triaged.")} == {first.shown.thread}

    async def test_each_turn_is_told_to_the_endpoint_as_it_was_asked(self, upgrade):
        rows = upgrade.recorded("id, origin, asker FROM turns WHERE state IN ('done', 'running')")

        def told():
            turns = (event["data"] for event in upgrade.events if event["type"] == "turn.finished")
            return {turn["id"]: (turn["id"], turn["origin"], turn["asker"]) for turn in turns}

        await eventually(lambda: {row[0] for row in rows} <= told().keys())
        assert set(rows) <= set(told().values())

    async def test_plugin_calls_that_had_not_begun_are_made_once(self, upgrade):
        await upgrade.card("pressed task").until("Taken: feed the cat")
        for text in (
            "Offered: sweep the floor",
            "That is bug 7.",
            "The plugin saw: A remarkable answer.",
            "The timed job has run.",
            "The manual job has run.",
            "`busy.manual` has run",
            "The later job has run.",
        ):
            await upgrade.posts(text)
            assert len(upgrade.posted(text)) == 1

    async def test_plugin_calls_that_had_begun_are_reported_and_not_repeated(self, upgrade):
        await upgrade.posts("cut short in !deploy", to="slow")
        await upgrade.posts("cut short in job manual", to="owner")
        await upgrade.posts("slow (job timed)", to="owner")
        for handler in ("deploy", "listen", "manual", "timed"):
            assert not upgrade.ran(f"slow.{handler}")

    async def test_a_plugin_has_its_say_before_the_turn_once(self, upgrade):
        assert (await done(upgrade.card("hook"))).text.count("The plugin has briefed you.") == 1

    async def test_a_plugin_has_its_old_button_and_its_store(self, upgrade):
        await (await upgrade.card("old task").click("Take it")).until("Taken: water the plants")

    async def test_the_inbox_is_handled(self, upgrade):
        card = await done(await upgrade.posts("\nIn a new group.\n"))
        assert card.shown.chat != upgrade.chat.person("inbox").chat
        assert not upgrade.chat.stage.rooms, "the release had already made the group"
        await done(await upgrade.posts("Out of the inbox.", to="inbox"))
        await done(await upgrade.posts("As edited.", to="inbox"))
        assert not upgrade.ran("With a typo.")
        await upgrade.card("inbox task").until("Taken: walk the dog")

    async def test_the_outbox_is_sent(self, upgrade):
        assert "An unsent edit." in await done(upgrade.card("outbox"))
        await done(await upgrade.posts("An unsent card.", to="outbox"))
        assert len(upgrade.chat.having("An unsent")) == 2
        assert not upgrade.ran("An unsent")

    async def test_people_keep_their_sessions_and_grants(self, upgrade):
        assert "The old title" in await upgrade.chat.person("journal").say("/sessions")
        assert "guest" in await upgrade.chat.stranger.say("/whoami")

    async def test_open_sessions_go_on_in_the_sandbox(self, upgrade):
        probe = f"git log -1 --format=%s; test -e {upgrade.chat.gateway.config} || echo Hid''den."
        card = await done(await upgrade.chat.person("journal").say(probe))
        assert "Hidden." in card
        assert "This session now works in the sandbox" in card
        assert "goes on from a summary" in card, "nothing says where this agent keeps its own"

        [(name,)] = upgrade.recorded("id FROM sessions WHERE title LIKE '%tee subtask'")
        folder = upgrade.folder / "state/worktrees" / name
        subtask = upgrade.recorded(f"thread FROM sessions WHERE id = '{name}'")[0][0]
        there = replace(upgrade.chat.person("dispatch"), thread=subtask)
        assert "Hidden." in await done(await there.say(f"cat subtask && {probe}"))
        assert (folder / ".git").is_dir()
        assert (folder / "subtask").read_text() == "done\n"
        assert name not in upgrade.git("worktree", "list")

    async def test_every_row_is_still_there(self, upgrade):
        for table, columns in LASTING.items():
            recorded = set(upgrade.recorded(query := f"{columns} FROM {table}"))
            assert recorded, table
            assert recorded <= set(upgrade.chat.gateway.select(query)), table


class TestYearsLater:
    """Every stored timer is overdue, and each schedule is past its grace."""

    @staticmethod
    async def start(upgrade):
        upgrade.come_back(3 * YEAR + 6 * HOUR)
        await upgrade.chat.start(as_process=True)

    async def test_turns_still_end(self, upgrade):
        assert "From the journal." in await done(upgrade.card("journal"))
        assert "Out of the queue." in await done(upgrade.card("queued"))
        await done(upgrade.card("handed"))

    async def test_the_approval_is_over_and_its_timers_have_run(self, upgrade):
        assert (await upgrade.card("approval").until("Interrupted")).buttons == ["Continue"]
        timers = {*upgrade.recorded("id FROM jobs WHERE kind IN ('remind', 'expire', 'wrap_up')")}
        assert len(timers) == 3
        await eventually(lambda: not timers & {*upgrade.chat.gateway.select("id FROM jobs")})

    async def test_a_missed_schedule_is_reported_and_can_be_run(self, upgrade):
        await upgrade.posts("“digest” was missed")
        missed = await upgrade.posts("“echo Once.” was missed", to="schedule")
        assert not upgrade.ran("Once.") + upgrade.ran("Digested.")
        await missed.click("Run now")
        await done(await upgrade.posts("\nOnce.\n", to="schedule"))
