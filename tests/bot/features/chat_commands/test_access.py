"""Who is let in, by whom, and for how long."""

import asyncio
import json

import pytest

from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")


async def pairing_code(chat):
    del chat.bot["owners"]
    await chat.start()
    return (await chat.gateway.printed("!pair")).split()[-1]


async def until_answer(actor, question, text):
    """Ask until the answer changes, for what comes about with time."""
    async with asyncio.timeout(30):
        while text not in await actor.say(question):
            await asyncio.sleep(0.1)


async def test_the_consoles_code_makes_one_owner_for_good(chat):
    code = await pairing_code(chat)
    assert "no owner yet" in await chat.stranger.say("echo hello")
    in_public = chat.stranger.at(chat.group())
    assert "only works in a direct message" in await in_public.say(f"!pair {code}", mention=True)
    assert "now this bot's owner" in await chat.owner.say(f"!pair {code.lower()}")
    assert "not on this bot's list" in await chat.stranger.say(f"!pair {code}")
    await chat.sees("Request for access")
    await chat.restart()
    assert "role owner" in await chat.owner.say("/whoami")
    assert code not in (await chat.owner.say("/audit")).text
    assert not any("!pair" in line for line in chat.gateway.lines)


async def test_wrong_guesses_are_limited(chat):
    code = await pairing_code(chat)
    for _ in range(5):
        assert "not the code" in await chat.stranger.say("/pair WRONG")
    assert "Too many wrong codes" in await chat.stranger.say(f"/pair {code}")
    assert "now this bot's owner" in await chat.owner.say(f"/pair {code}")


@pytest.mark.usefixtures("claude")
async def test_a_stranger_gets_one_answer_and_the_first_owner_decides(chat):
    second = chat.person("second")
    chat.bot["owners"].append(second.id)
    assert "asked its owners" in await chat.stranger.say("hello")
    mine = await chat.sees("Request for access", where=chat.owner.chat)
    theirs = await chat.sees("Request for access", where=second.chat)
    assert mine.buttons == ["Allow for an hour", "Allow for a day", "Allow for good", "Refuse"]
    assert "can read the workspace work" in mine
    assert await chat.ignores(chat.stranger.send("hello?"))

    await mine.click("Allow for an hour")
    await chat.stage.click(second.id, theirs.shown, "Refuse")
    await theirs.until(f"@{chat.owner.id} chose: Allow for an hour")
    await chat.sees("you may now talk", where=chat.stranger.chat)
    assert "Your access ends in" in await chat.stranger.say("/whoami")
    assert "Done" in await chat.stranger.ask("hello again")


async def test_a_refused_stranger_cannot_ask_again_that_day(chat):
    await chat.stranger.at(chat.group()).say("hello", mention=True)
    await (await chat.sees("Request for access")).click("Refuse")
    await (await chat.sees("Request for access")).until("chose: Refuse")
    await chat.sees("did not let you in")
    assert await chat.ignores(chat.stranger.send("please"))


async def test_a_strangers_talk_in_a_thread_of_ours_is_not_a_request(chat):
    card = await chat.member.at(chat.group()).ask("true", mention=True)
    assert await chat.ignores(chat.stranger.at(card.shown.chat, card.shown.thread).send("nice"))


@pytest.mark.usefixtures("claude")
async def test_a_grant_is_spent_only_by_turns_that_run(chat):
    guest = chat.stranger
    assert "2 turns, for 8 h" in await chat.owner.say(f"/grant @{guest.id} 2 turns 8h")
    first = await guest.send("one")
    await (await chat.sees("Done")).until_done()
    await chat.stage.redeliver(first)
    assert "over the limit" in await guest.say("x" * 205_000)
    assert "Turns left: 1" in await guest.say("/whoami")
    assert "Done" in await guest.ask("two")
    assert "used the turns" in await guest.say("three")
    await chat.owner.say(f"/grant {guest.id} 1 turn")
    assert "Done" in await guest.ask("three")


async def test_a_grant_ends_with_its_time(chat):
    await chat.owner.say(f"/grant @{chat.stranger.id} 0.2s")
    await until_answer(chat.stranger, "/whoami", "not on this bot's list")


@pytest.mark.parametrize("terms", ["20", "soon", "0 turns", "0s", "8h 8 turns 9 turns"])
@pytest.mark.platforms("slack")
async def test_bad_terms_grant_nothing(chat, terms):
    assert chat.spelled("Usage: `/grant") in await chat.owner.say(
        f"/grant @{chat.stranger.id} {terms}"
    )
    assert chat.spelled("Usage: `/grant") in await chat.owner.say("/grant some_name")
    assert "Guests" not in await chat.owner.say("/who")


async def test_members_are_added_listed_and_removed(chat):
    newcomer = chat.person("newcomer")
    await chat.owner.say(f"/member add @{newcomer.id}")
    listing = await chat.member.say("/who")
    assert all(person.id in listing for person in (chat.owner, chat.member, newcomer))
    card = await (await newcomer.say("sleep 600")).until("Working")
    await chat.owner.say(f"/member remove @{newcomer.id}")
    assert "Stopped" in await card.until_done()
    assert "bot.yaml" in await chat.owner.say(f"/revoke @{chat.member.id}")
    assert "not on this bot's list" in await newcomer.say("true")


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark")  # Telegram tells neither addresses nor members.
async def test_members_by_address_and_by_chat_lose_access_when_they_leave(chat):
    mailed, leaver = chat.person("mailed"), chat.person("leaver")
    outsider = chat.actor(chat.simulator.outsider("outsider"))
    staff = chat.simulator.group("staff", [leaver.id, outsider.id])
    chat.bot |= {"members": ["mailed@example.com", f"chat:{staff}"], "refresh_members": 0.1}
    assert "role member" in await leaver.say("/whoami")
    assert "role member" in await mailed.say("/whoami")
    assert "not on this bot's list" in await outsider.say("/whoami")
    chat.simulator.group("staff", [])
    await until_answer(leaver, "/whoami", "not on this bot's list")


@pytest.mark.platforms("slack")
async def test_members_by_user_group(chat):
    developer = chat.person("developer")
    chat.bot["members"] = f"group:{chat.simulator.user_group('developers', [developer.id])}"
    assert "role member" in await developer.say("/whoami")


@pytest.mark.every_platform
@pytest.mark.usefixtures("claude")
async def test_an_open_group_lets_in_its_own_organisation_within_a_quota(chat):
    chat.bot["guest_turns_per_day"] = 1
    outsider = chat.actor(chat.simulator.outsider("outsider"))
    group = chat.simulator.group("help", [chat.owner.id, chat.stranger.id, outsider.id])
    owner, guest = chat.owner.at(group), chat.stranger.at(group)
    assert "can read the workspace **work**" in await owner.say("/open", mention=True)
    assert "Done" in await guest.ask("one", mention=True)
    assert "today's turns" in await guest.say("two", mention=True)
    if chat.stage.platform != "telegram":  # It has no organisations.
        assert "not on this bot's list" in await outsider.at(group).say("one", mention=True)
    await owner.say("/open off", mention=True)
    assert "not on this bot's list" in await guest.say("/whoami", mention=True)


@pytest.mark.usefixtures("claude")
async def test_an_open_groups_guest_stays_in_the_opened_workspace(chat, tmp_path):
    chat.settings["workspaces"]["docs"] = {"path": tmp_path / "docs", "create": True}
    chat.settings["default_workspace"] = "work"
    owner, guest = chat.owner.at(chat.group()), chat.stranger.at(chat.group())
    private = await owner.ask("about the private one", mention=True)
    await owner.say("/open docs", mention=True)
    beside = guest.at(guest.chat, private.shown.thread)
    assert "Done" in await beside.ask("me too")
    assert "**docs**" in await beside.say("/status")
    await owner.say("/open work", mention=True)
    assert "Done" in await beside.ask("and now")
    assert "**work**" in await beside.say("/status")


async def test_a_guest_only_reads_whatever_the_sessions_mode(chat, claude, model, workspace):
    claude["permissions"] = "auto"
    chat.bot["group_mode"] = "chat"
    (workspace / "notes").write_text("inside-content")
    (secret := chat.gateway.home / "secret").write_text("outside-content")
    reading = Use("Read", {"file_path": f"{workspace}/notes"})
    model.script("as guest", reading, Use("Bash", {"command": "touch guest"}))
    model.script("as owner", Use("Bash", {"command": "touch owner"}))
    owner, guest = chat.owner.at(chat.group()), chat.stranger.at(chat.group())
    await owner.say("/open", mention=True)
    await owner.ask("hello", mention=True)
    card = await guest.ask(f"as guest @{secret}", mention=True)
    await owner.ask("as owner", mention=True)
    assert {file.name for file in workspace.iterdir()} == {"notes", "owner"}
    assert model.heard("inside-content")
    assert not model.heard("outside-content")
    assert not any("approval" in text for text in card.shown.history)


@pytest.mark.usefixtures("claude")
async def test_a_guest_who_may_ask_ignores_saved_rules_and_asks_the_owners(chat, model, workspace):
    chat.bot["guest_permissions"] = "ask"
    (chat.gateway.home / ".claude").mkdir()
    rules = json.dumps({"permissions": {"allow": ["Bash"]}})
    (chat.gateway.home / ".claude/settings.json").write_text(rules)
    model.script("touch it", Use("Bash", {"command": "touch made"}), Say("Touched."))
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await chat.stranger.say("touch it")
    await card.click("Allow")
    await chat.sees("needs the member role")
    assert not (workspace / "made").exists()
    await (await chat.sees("Waiting for approval", where=chat.owner.chat)).click("Allow")
    assert "Touched." in await card.until_done()
    assert (workspace / "made").exists()


async def test_a_guest_cannot_use_an_agent_that_cannot_be_held(chat):
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    assert "guests cannot use it" in await chat.stranger.say("true")


async def test_a_guest_stops_only_their_own_turns(chat):
    chat.bot["guest_permissions"] = "ask"
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    theirs = await chat.member.at(chat.group()).say("sleep 600", mention=True)
    guest = chat.stranger.at(theirs.shown.chat, theirs.shown.thread)
    assert "no session here" in await guest.say("/stop")
    await theirs.click("Stop", by=guest)
    await chat.sees("only stop your own")
    await guest.say("true")
    own = await guest.say("true")
    await own.click("Withdraw")
    assert "Withdrawn" in await own.until_done()
    assert "Turns left: 19" in await guest.say("/whoami")
    await theirs.until("Working")


@pytest.mark.usefixtures("asking")
async def test_the_audit_has_grants_approvals_budgets_and_commands(chat):
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    await (await (await chat.member.say("echo audited")).click("Deny")).until_done()
    await chat.owner.say("/budget day $5")
    await chat.member.say("/budget day off")
    log = (await chat.owner.say("/audit")).text.replace("\\", "")
    assert "owner grant: stranger guest" in log
    assert "member approval denied" in log
    assert "owner budget: day $5" in log
    assert chat.spelled("member command refused: /budget day off") in log


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark")  # Telegram's bots do not hear each other.
async def test_other_bots_need_a_listing_and_a_mention_and_give_no_commands(chat):
    listed, unlisted = (chat.simulator.other_bot(name) for name in ("listed", "unlisted"))
    chat.bot["members"].append(listed)
    chat.settings["agents"]["sh"]["command"] = ["cat"]
    group = chat.simulator.group("bots", [listed, unlisted, chat.owner.id])
    assert await chat.ignores(chat.actor(unlisted).at(group).send("hello", mention=True))
    card = await chat.actor(listed).at(group).ask("/status", mention=True)
    assert "/status" in card
    assert await chat.ignores(chat.actor(listed).at(group, card.shown.thread).send("more"))
    chat.bot["accept_commands_from_bots"] = True
    await chat.restart()
    assert "No session here" in await chat.actor(listed).at(group).say("/status", mention=True)


@pytest.mark.platforms("slack", "lark")  # Telegram's bots do not hear each other.
async def test_a_run_of_bot_turns_is_cut_off_with_one_notice(chat):
    other = chat.simulator.other_bot("other")
    chat.bot["members"].append(other)
    group = chat.simulator.group("bots", [other, chat.owner.id])
    bot = chat.actor(other).at(group)
    for _ in range(5):
        await bot.ask("true", mention=True)
    assert "messages from bots in a row" in await bot.say("true", mention=True)
    assert await chat.ignores(bot.send("true", mention=True))
    await chat.owner.at(group).say("/status", mention=True)
    assert "Done" in await bot.ask("true", mention=True)


async def test_a_members_continue_lends_a_guests_turn_no_rights(chat, workspace):
    chat.bot["guest_permissions"] = "ask"
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await (await chat.stranger.say("touch made")).until("Waiting for approval")
    await chat.gateway.stop()
    await chat.start()
    await card.click("Continue", by=chat.member)
    await card.until("Continued by")
    await chat.sees("Waiting for approval", where=chat.stranger.chat)
    assert not (workspace / "made").exists()
