"""A typed `allow` or `deny` counts as the click, for a request that its writer could have seen."""

import asyncio

import pytest

from bot.router import verdict_words
from bot.router.verdict_words import Typed
from bot.testing.model import Say

ALLOWED, DENIED = Typed("allowed"), Typed("denied")

with_people = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.mark.parametrize(
    ("texts", "typed"),
    [
        (
            ["allow", " Allow. ", "ALLOW!", "ａｌｌｏｗ！", "**allow**", "`allow`", ", allow"],
            ALLOWED,
        ),
        (
            ["允许", "允许。", "「允许」", "允許", "allow 👍", "allow :+1:", "\u200ballow\u3000"],
            ALLOWED,
        ),
        (["Allow this turn", "本轮允许"], Typed("turn")),
        (["deny", "Deny!", "拒绝。", "deny:", "ＤＥＮＹ"], DENIED),
        (
            ["deny: Use `x`, ok?", "Deny, Use `x`, ok?", "deny - Use `x`, ok?"],
            Typed("denied", "Use `x`, ok?"),
        ),
        (
            ["拒绝：别删", "拒绝，别删", "拒绝 别删", "deny\n别删", "deny. 别删", "拒绝——别删"],
            Typed("denied", "别删"),
        ),
        (
            ["allow me to explain", "allow?", "允许吗", "允许？", "allow, but not rm", "allow: x"],
            None,
        ),
        (
            [
                "don't allow",
                "不允许",
                "allowed",
                "deny all guests",
                "deny.py fails",
                "deny-list it",
            ],
            None,
        ),
        (
            [
                "拒绝所有访客",
                "拒绝 SQL 注入",
                "> allow",
                "~~allow~~",
                "allow 👎",
                "",
                "deny: " + "x" * 10_000,
            ],
            None,
        ),
    ],
)
def test_what_counts_as_a_verdict(texts, typed):
    assert [verdict_words.read(text) for text in texts] == [typed] * len(texts)


def asks_about(card, command):
    return command in card.text.partition("Permission needed")[2]


async def in_thread(chat, prompt):
    """The card of the owner's turn in a group, and the owner and the member in its thread."""
    card = await chat.owner.at(chat.group()).say(prompt, mention=True)
    await card.until("Waiting for approval")
    place = card.shown.chat, card.shown.thread
    return card, chat.owner.at(*place), chat.member.at(*place)


@pytest.mark.usefixtures("asker")
async def test_each_word_decides_one_request_and_starts_no_turn(chat):
    card = await chat.owner.say("ask first, second, third")
    for command, word in (("first", "Allow."), ("second", "拒绝"), ("third", "deny: too late")):
        await chat.stage.until(lambda command=command: asks_about(card, command))
        await chat.owner.send(word)
    assert "first=allow second=reject third=reject" in await card.until_done()
    assert "They said: too late" in " ".join(card.text.split())
    assert len(chat.stage.shown) == 1
    assert "third (too late)" in await chat.owner.read("/audit")
    assert "Done" in await chat.owner.ask("allow"), "with nothing waiting, it is a message"


@with_people
@pytest.mark.usefixtures("asker")
async def test_whoever_may_not_decide_is_told_and_a_reason_steers(chat):
    chat.settings["workspaces"]["work"]["self_approval"] = False
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card, owner, member = await in_thread(chat, "ask first, second")
    guest = chat.stranger.at(owner.chat, owner.thread)
    assert "needs the member role" in await guest.say("deny")
    assert "nobody approves their own turn" in await owner.say("allow", mention=True)
    assert "in the thread" in await chat.member.at(owner.chat).say("allow", mention=True)
    await member.send("deny: ask about the second")
    await chat.stage.until(lambda: asks_about(card, "second"))
    assert "nobody approves their own turn" in await member.say("allow")


@with_people
@pytest.mark.usefixtures("asker")
async def test_a_reason_may_name_a_person_but_a_word_to_a_person_is_talk(chat):
    card, owner, member = await in_thread(chat, "ask first")
    for talk in (f"@{member.id} allow", f"allow @{member.id}", f"@{member.id} deny: why not"):
        assert await chat.ignores(owner.send(talk))
    await owner.send(f"deny: ask @{member.id} first")
    assert "first=reject" in await card.until_done()


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("asking")
async def test_a_word_decides_a_request_that_an_earlier_release_has_shown(chat, sql):
    card = await (await chat.owner.say("true")).until("Waiting for approval")
    await chat.gateway.stop("gateway")
    sql("UPDATE outbox SET shown_action = NULL, shown_at = NULL")
    await chat.start()
    await chat.owner.send("allow")
    assert "Done" in await card.until_done()


@with_people
@pytest.mark.usefixtures("asker")
async def test_two_people_at_once_and_a_repeated_delivery_decide_one_request(chat):
    card, owner, member = await in_thread(chat, "ask first + second")
    await card.until("1 more will follow")
    for message in await asyncio.gather(owner.send("allow"), member.send("allow")):
        await chat.stage.redeliver(message)
    await chat.sees("came up only as you wrote")
    await chat.stage.until(lambda: asks_about(card, "second"))
    assert "first=allow second=reject" in await (await card.click("Deny")).until_done()


@pytest.mark.platforms("slack", "lark")
@pytest.mark.usefixtures("asker")
async def test_a_late_message_does_not_decide_a_later_request(chat):
    card, owner, _ = await in_thread(chat, "ask first, second")
    late = await chat.simulator.send_unheard(owner.id, owner.chat, "allow", thread=owner.thread)
    await card.click("Allow")
    await chat.stage.until(lambda: asks_about(card, "second"))
    await chat.stage.redeliver(late)
    await chat.sees("came up only as you wrote")
    await chat.restart()
    await owner.send("deny")
    assert "first=allow second=reject" in await card.until_done()


@pytest.mark.platforms("slack", "lark")
@pytest.mark.usefixtures("asker")
async def test_caught_up_words_decide_only_what_was_shown_before(chat):
    card = await chat.owner.say("ask first + second")
    await card.until("1 more will follow")
    await chat.gateway.stop("gateway")
    for _ in range(2):
        await chat.simulator.send_unheard(chat.owner.id, chat.owner.chat, "allow")
    await chat.start()
    await chat.sees("came up only as you wrote")
    await chat.stage.until(lambda: asks_about(card, "second"))
    assert "first=allow second=reject" in await (await card.click("Deny")).until_done()


@pytest.mark.usefixtures("asker")
async def test_in_a_team_a_name_says_whose_request_is_meant(chat):
    chat.settings["agents"] = dict.fromkeys(("ann", "bob"), chat.settings["agents"]["asker"])
    await chat.owner.say("/team add ann bob")
    card = await (await chat.owner.say("@ann ask one")).until("Waiting for approval")
    assert "decided nothing" in await chat.owner.say("@bob allow")
    await chat.owner.send("@ann deny")
    assert "one=reject" in await card.until_done()


@with_people
@pytest.mark.usefixtures("asking")
async def test_a_word_does_not_choose_between_two_cards(chat):
    chat.bot["guest_permissions"] = "ask"
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card, owner, _ = await in_thread(chat, "true")
    guests = await chat.stranger.at(owner.chat, owner.thread).say("true", mention=True)
    await guests.until("Waiting for approval")
    assert "several requests" in await owner.say("allow")
    assert "Waiting for approval" in card


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("asker")
async def test_a_request_whose_edit_has_not_arrived_cannot_be_decided(chat):
    card, owner, _ = await in_thread(chat, "ask first + unseen")
    await card.until("1 more will follow")
    chat.simulator.lasting_faults["unseen *"] = "rate_limit"
    await card.click("Allow")
    await owner.send("allow")
    await chat.sees("came up only as you wrote")
    chat.simulator.lasting_faults.clear()
    await chat.stage.until(lambda: asks_about(card, "unseen"))


@with_people
@pytest.mark.usefixtures("asking")
async def test_an_owner_answers_a_guests_request_under_their_own_copy(chat):
    chat.bot["guest_permissions"] = "ask"
    await chat.owner.say(f"/grant @{chat.stranger.id}")
    card = await chat.stranger.say("true")
    copy = await chat.sees("Permission needed", where=chat.owner.chat)
    assert "Allow this turn" not in copy.buttons
    assert "only by itself" in await chat.owner.say("allow this turn")
    await chat.owner.send("allow")
    assert "Allowed by" in await card.until_done()


@pytest.mark.platforms("web")
@pytest.mark.parametrize("name", ["claude", "codex", "opencode", "kimi", "gemini"])
@pytest.mark.rotates("name")
async def test_a_reason_reaches_the_model(chat, model, use_agent, workspace, name):
    rig = use_agent(name)
    calls = {"run": rig.shell("mkdir made"), "write": rig.write(workspace / "made", "text\n")}
    for kind, call in calls.items():
        model.script(f"cue-{kind}", call, Say("Left it."))
        card = await (await chat.owner.say(f"cue-{kind}")).until("Waiting for approval")
        await chat.owner.send(f"deny: never {kind} on Fridays")
        assert "Done" in await card.until_done()
        assert model.heard(f"never {kind} on Fridays")
    assert not (workspace / "made").exists()
