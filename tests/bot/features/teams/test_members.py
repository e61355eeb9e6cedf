"""Several agents in one chat: who is on the team, who answers, and what each hears."""

import pytest

one_platform = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark", "telegram")


async def test_a_name_picks_who_answers(chat, shells):
    assert "I am one" in await chat.owner.ask("echo I am $ME")
    assert "@one` (default)" in await chat.owner.say("/team add Two")
    assert "two · Done" in await chat.owner.ask("@two true")
    assert "now one" in await chat.owner.ask("echo now $ME @two")
    await chat.owner.send("@team echo all $ME")
    for name in ("one", "two"):
        await (await chat.sees(f"all {name}")).until_done()
    await chat.owner.say("/team default two")
    await chat.restart()
    assert "then two" in await chat.owner.ask("echo then $ME")
    assert (await chat.owner.say("/sessions")).text.count("· open") == 2
    assert not any(post.mentions for post in chat.stage.shown)


async def test_bad_input_is_answered_and_leaves_nothing(chat, shells):
    shells["team"] = shells["one"]
    for text, answer in {
        "/team": "no team here",
        "/team brief be brief": "no team here",
        "/team add nobody": "no agent named nobody",
        "/team add two nobody": "no agent named nobody",
        "/team add team": "cannot be written after an @",
        "/team add one": "Here already",
        "/team add": "Usage",
        "/team dance": "Usage",
        "/team list": "no team here",
        "/team add two": "The team here",
        "@three true": "`three` is not on the team",
        "@tow true": "`tow` is not on the team",
        "/new @tow": "`tow` is not on the team",
        "@two": "nothing to read",
        "/team default three": "not on the team",
        "/team remove one two": "has to stay",
        f"/team brief {'x' * 4001}": "4000 characters at most",
    }.items():
        assert answer in await chat.owner.say(text), text
    assert "no session yet" in await chat.owner.say("/sessions")


async def test_with_worktrees_they_run_side_by_side_and_stop_apart(chat, shells, worktrees):
    await chat.owner.say("/team add two three")
    cards = {}
    for name in shells:
        cards[name] = await (await chat.owner.say(f"@{name} echo begun; sleep 600")).until("begun")
    await (await cards["one"].click("Stop")).until_done()
    await chat.owner.say("/stop @two")
    await cards["two"].until_done()
    assert "free" in await chat.owner.ask("echo free")
    assert "Stop" in cards["three"].buttons
    await chat.owner.say("/stop")
    assert "Stopped" in await cards["three"].until_done()


async def test_two_never_write_in_one_checkout_even_across_a_kill(chat, shells, workspace, latch):
    await chat.start(as_process=True)
    await chat.owner.say("/team add two")
    await chat.owner.send(f"@team echo $ME in >> log; echo up; {latch.wait}; echo $ME out >> log")
    await chat.sees("up")
    second = await chat.sees("another agent is writing")
    await chat.kill()
    await chat.start()
    latch.open()
    await second.until_done()
    assert (workspace / "log").read_text() == "one in\none out\ntwo in\ntwo out\n"
    assert len(chat.stage.shown) == 3
    assert not any("collide" in text for post in chat.stage.shown for text in post.history)


@one_platform
async def test_a_reader_runs_beside_a_writer(chat, shells, claude, model, latch):
    claude["permissions"] = "read"
    await chat.owner.say("/team add claude")
    writer = await (await chat.owner.say(f"echo begun; {latch.wait}")).until("begun")
    assert "claude · Done" in await chat.owner.ask("@claude look")
    assert "Stop" in writer.buttons


async def test_each_hears_the_brief_and_what_was_said_once(chat, puppets):
    puppets.script("ann", "first", ["say", "apples"])
    puppets.script("ann", "slow", ["say", "thinking"], ["wait", "go"], ["say", "pears"])
    puppets.script("bob", "break", ["fail"])
    await chat.owner.ask("first question")
    await chat.owner.say("/team add bob")
    assert "Be terse." in await chat.owner.say("/team brief Be terse.")
    await chat.owner.ask("@bob break")
    await chat.owner.ask("@bob second question")
    await chat.restart()
    await chat.owner.ask("@bob third question")
    await chat.owner.ask("fourth question")
    failed, second, third = puppets.heard("bob")
    assert "You are bob" in failed
    assert "Be terse." in failed
    assert "first question" in second, "a turn that failed may not have heard it"
    assert "apples" in second
    assert "apples" not in third
    fourth = puppets.heard("ann")[-1]
    assert fourth.index("second question") < fourth.index("third question")
    assert "apples" not in fourth


@one_platform
async def test_an_answer_that_comes_late_is_still_heard(chat, puppets, worktrees):
    puppets.script("ann", "slow", ["say", "thinking"], ["wait", "go"], ["say", "pears"])
    await chat.owner.say("/team add bob cat")
    slow = await (await chat.owner.say("slow question")).until("thinking")
    await chat.owner.ask("@cat quick question")
    await chat.owner.ask("@bob meanwhile")
    puppets.open("go")
    await slow.until_done()
    await chat.owner.ask("@bob afterwards")
    meanwhile, afterwards = puppets.heard("bob")
    assert "slow question" in meanwhile
    assert "pears" in afterwards
    assert "quick question" not in afterwards


async def test_removing_an_agent_stops_its_work_and_empties_its_queue(chat, shells, workspace):
    await chat.owner.say("/team add two")
    running = await (await chat.owner.say("@two echo begun; sleep 600")).until("begun")
    queued = await chat.owner.say("@two touch never")
    other = await chat.owner.say("echo free")
    await chat.owner.send("/team remove two")
    await chat.sees("works alone")
    assert "Stopped" in await running.until_done()
    assert "Withdrawn" in await queued.until_done()
    assert "free" in await other.until_done()
    assert not (workspace / "never").exists()
    assert "@two: not found" in await chat.owner.ask("@two"), "without a team it is only text"


async def test_commands_are_for_the_named_member_or_else_the_team(chat, puppets):
    say = chat.owner.say

    async def open_sessions():
        lines = (await say("/sessions")).text.splitlines()
        return sorted(line.split(" · ")[1] for line in lines if line.endswith("open"))

    await say("/team add bob cat")
    await chat.owner.ask("@bob hello")
    assert "bob" in await say("/mode"), "the default has no session, and bob has"
    assert "no session of cat" in await say("@cat /diff")
    await chat.owner.ask("hello")
    await say("/mode @bob ask")
    await say("@cat /model big")
    assert "big" in await say("/model @cat")
    assert "big" not in await say("/model")
    assert (await say("/status")).text.count("with permissions") == 2
    assert "permissions `ask`" in await say("/status @bob")
    assert "permissions `ask`" not in await say("@ann /status")
    await say("/close @bob")
    assert await open_sessions() == ["ann"]
    await say("/resume")
    assert await open_sessions() == ["ann", "bob"]
    assert "@bob` (default)" in await say("/agent bob")
    await say("/new @ann")
    assert await open_sessions() == ["bob"]
    await say("/resume @ann")
    await chat.owner.ask("/new afresh")
    assert await open_sessions() == ["bob"]
    assert "hello" not in puppets.heard("bob")[-1]
    await chat.owner.ask("@ann again")
    await say("/close")
    assert await open_sessions() == []


async def test_a_typed_answer_goes_to_the_agent_that_asked(chat, puppets, worktrees):
    for name in ("ann", "bob", "cat"):
        puppets.script(name, "ask", ["use", "ask_user", {"question": f"Colour for {name}?"}])
    await chat.owner.say("/team add bob cat")
    await chat.owner.send("@bob @cat ask me")
    bob, cat = await chat.sees("Colour for bob"), await chat.sees("Colour for cat")
    await chat.owner.send("red")
    await chat.sees("Several agents wait")
    await chat.owner.send("@cat green")
    assert "answered: green" in await cat.until_done()
    await chat.owner.send("blue")
    assert "answered: blue" in await bob.until_done()
    assert not puppets.heard("ann")


@with_people
async def test_a_chats_team_is_in_each_thread_and_a_thread_can_have_its_own(chat, shells):
    group = chat.group()
    top = chat.owner.at(group)
    before = chat.owner.at(group, (await top.ask("true", mention=True)).shown.thread)
    await top.say("/team add two", mention=True)
    first = chat.owner.at(group, (await top.ask("@two true", mention=True)).shown.thread)
    assert "I am one" in await first.ask("echo I am $ME")
    assert "I am two" in await before.ask("@two echo I am $ME")
    await first.say("/team add three")
    assert "I am three" in await first.ask("@three echo I am $ME")
    assert "not on the team" in await before.say("@three true")
    await top.say("/team remove two", mention=True)
    assert "works alone" in await before.say("/team")
    assert "I am two" in await first.ask("@two echo I am $ME")
    assert (await top.say("/sessions", mention=True)).text.count("· open") == 4


@pytest.mark.platforms("slack", "lark", "web")  # A Telegram bot cannot make a group.
async def test_a_team_goes_along_to_a_group_of_its_own(chat, shells):
    await chat.owner.say("/team add two")
    await chat.owner.send("/group @two echo born $ME")
    room = (await chat.sees("born two")).shown.chat
    assert room != chat.owner.chat
    assert "I am one" in await chat.owner.at(room).ask("echo I am $ME")


@with_people
async def test_a_person_with_an_agents_name_is_not_the_agent(chat, shells):
    await chat.owner.say("/team add two")
    assert "one · " in await chat.owner.ask(f"@{chat.person('two').id} 2>/dev/null")
    assert not any(post.mentions for post in chat.stage.shown)


@with_people
async def test_an_owners_only_member_stays_so(chat, shells):
    shells["two"]["owners_only"] = True
    chat.bot |= {"group_mode": "chat", "mention": "never"}
    owner, member = chat.owner.at(chat.group()), chat.member.at(chat.group())
    assert "Only an owner" in await member.say("/team add two")
    await owner.say("/team add two")
    assert "Only an owner" in await member.say("@one @two true")
    assert "I am one" in await member.ask("@team echo I am $ME")
    assert (await owner.say("/sessions")).text.count("· open") == 1


@one_platform
async def test_an_edit_can_change_whom_a_waiting_message_is_for(chat, shells, workspace, latch):
    await chat.owner.say("/team add two three")
    await (await chat.owner.say(f"echo begun; {latch.wait}")).until("begun")
    message = await chat.owner.send("@one @two echo old $ME >> log")
    deleted = await chat.owner.send("@team echo deleted >> log")
    await chat.simulator.edit(message, "@two @three echo new $ME >> log")
    await chat.simulator.delete(deleted)
    await chat.stage.until(lambda: len(chat.having("Withdrawn")) == 4)
    latch.open()
    await chat.stage.until(lambda: len(chat.having("Done")) == 3)
    assert (workspace / "log").read_text() == "new two\nnew three\n"


async def test_a_schedule_runs_with_the_member_that_was_named(chat, shells):
    await chat.owner.say("/team add two")
    await chat.owner.say("/schedule @two in 1h echo due $ME")
    await (await chat.owner.say("/schedule list")).click("Run now")
    await chat.sees("due two")


@one_platform
async def test_one_pick_of_a_workspace_counts_for_the_whole_team(chat, shells, tmp_path):
    chat.settings["workspaces"]["other"] = {"path": tmp_path / "other", "create": True}
    await chat.owner.say("/team add two")
    await chat.owner.send("@team echo $ME in $(basename $PWD)")
    await (await chat.sees("Pick a workspace")).click("other")
    await (await chat.sees("two in other")).until_done()
    await (await chat.sees("one in other")).until_done()
    await chat.stage.until(lambda: not chat.having("Pick a workspace"))
    await chat.owner.say("/repo work")
    assert "· open" not in await chat.owner.say("/sessions")


@one_platform
async def test_a_member_that_left_bot_yaml_is_said_so_and_can_be_removed(chat, shells):
    await chat.owner.say("/team add two")
    del shells["two"]
    await chat.restart()
    assert "no longer in bot.yaml" in await chat.owner.say("@two true")
    assert "works alone" in await chat.owner.say("/team remove two")


async def test_diff_shows_the_named_members_checkout(chat, shells, worktrees):
    await chat.owner.say("/team add two")
    for name in ("one", "two"):
        await chat.owner.ask(f"@{name} echo x > by-$ME")
    assert "by-two" in await chat.owner.say("/diff @two")
    assert "by-one" in await chat.owner.say("/diff")
