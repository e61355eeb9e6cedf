"""One agent passes the work to another."""

import os
import signal

import pytest

from bot.testing.gateway import eventually

one_platform = pytest.mark.platforms("slack")


def hand_off(agent, text="carry on"):
    return ["use", "hand_off", {"agent": agent, "text": text}]


@pytest.mark.elsewhere
async def test_the_other_starts_when_the_callers_turn_ends(chat, puppets, worktrees):
    puppets.script(
        "ann", "begin", ["say", "@cat help"], hand_off("@Bob", "review <!here>"), ["wait", "go"]
    )
    puppets.script("bob", "review", ["say", "looks good"])
    await chat.owner.say("/team add bob cat")
    await chat.owner.send("begin")
    assert "review <!here>" in await chat.sees("ann handed to bob")
    other = await chat.sees("bob · Queued")
    puppets.open("go")
    assert "looks good" in await other.until_done()
    [heard] = puppets.heard("bob")
    assert "from the agent ann" in heard
    assert "on the branch crewline/" in heard
    assert "Handed to bob" in heard, "it hears the caller's whole answer"
    assert not puppets.heard("cat"), "a mention in an agent's text routes nothing"
    assert not any(post.mentions for post in chat.stage.shown)


@one_platform
async def test_an_agent_that_goes_on_is_ended(chat, puppets):
    chat.settings["teams"] = {"wrap_up": 0.1}
    puppets.script("ann", "begin", hand_off("bob"), ["wait", "never"])
    await chat.owner.say("/team add bob")
    await chat.owner.send("begin")
    await chat.sees("bob · Done")


async def test_stopping_the_caller_takes_the_hand_off_back(chat, puppets):
    puppets.script("ann", "begin", hand_off("bob"), ["wait", "never"])
    await chat.owner.say("/team add bob")
    card = await chat.owner.say("begin")
    other = await chat.sees("bob · Queued")
    await card.click("Stop")
    assert "Withdrawn" in await other.until_done()
    assert not puppets.heard("bob")


async def test_wrong_calls_are_answered_and_leave_nothing(chat, puppets):
    wrong = [
        (hand_off("cat"), "cat is not on the team"),
        (hand_off("ann"), "That is you"),
        (hand_off("bob", " "), "text"),
        (["use", "hand_off", {"agent": "bob"}], "missing required field"),
    ]
    puppets.script("ann", "wrong", *(step for step, _ in wrong))
    puppets.script("ann", "twice", hand_off("bob"), hand_off("bob"))
    await chat.owner.say("/team add bob")
    card = await chat.owner.ask("wrong")
    assert all(answer in card for _, answer in wrong)
    assert (await chat.owner.say("/sessions")).text.count("· open") == 1
    assert "already" in await chat.owner.ask("twice")
    await chat.sees("bob · Done")
    assert len(chat.having("handed to")) == 1


@one_platform
@pytest.mark.parametrize(
    ("cap", "refusal"), [("max_depth", "passed on 3 times"), ("max_per_hour", "within an hour")]
)
async def test_two_that_pass_work_back_and_forth_are_cut_off(chat, puppets, cap, refusal):
    chat.settings["teams"] = {cap: 3}
    puppets.script("ann", "yours", hand_off("bob", "yours"))
    puppets.script("bob", "yours", hand_off("ann", "yours"))
    await chat.owner.say("/team add bob")
    await chat.owner.send("yours")
    await (await chat.sees(refusal)).until_done()
    assert len(puppets.heard("ann") + puppets.heard("bob")) == 4
    again = await chat.owner.ask("yours")
    assert ("Handed to" in again) == (cap == "max_depth"), "a person's message starts a new chain"


@one_platform
async def test_a_hand_off_never_loosens_the_mode(chat, puppets, workspace):
    chat.settings["agents"]["ann"]["permissions"] = "ask"
    puppets.script("ann", "begin", hand_off("bob", "pass it on"))
    puppets.script("bob", "pass", hand_off("sh", "touch made"))
    await chat.owner.say("/team add bob sh")
    await chat.owner.send("begin")
    await (await (await chat.sees("sh · Waiting for approval")).click("Deny")).until_done()
    assert not (workspace / "made").exists()
    assert "Done" in await chat.owner.ask("@sh true"), "only that turn was held"


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_chain_has_the_first_askers_rights(chat, puppets):
    chat.settings["agents"]["sh"]["owners_only"] = True
    chat.bot |= {"group_mode": "chat", "mention": "never"}
    puppets.script("ann", "begin", hand_off("bob", "pass it on"))
    puppets.script("bob", "pass", hand_off("sh", "echo ran $((6 * 7))"))
    owner, member = chat.owner.at(chat.group()), chat.member.at(chat.group())
    await owner.say("/team add bob sh")
    await member.send("begin")
    await (await chat.sees("Only an owner may use the agent sh")).until_done()
    await owner.send("begin")
    await chat.sees("ran 42")
    assert len(chat.having("handed to sh")) == 1


@pytest.mark.parametrize("state", ["before the call", "handed", "caller ended", "other runs"])
async def test_a_killed_gateway_hands_off_once(chat, puppets, workspace, state):
    latches = ["call", "end", "finish"]
    steps = ["wait", "call"], ["run", "touch calling"], hand_off("bob"), ["wait", "end"]
    puppets.script("ann", "begin", ["say", "begun"], *steps, ["run", "touch ended"])
    puppets.script("bob", "carry on", ["say", "carrying"], ["wait", "finish"], ["say", "carried"])
    await chat.start(as_process=True)
    await chat.owner.say("/team add bob")
    await (await chat.owner.say("begin")).until("begun")
    if state != "before the call":
        puppets.open("call")
        await chat.sees("bob · Queued")
    if state == "other runs":
        puppets.open("end")
        await chat.sees("carrying")
    await chat.kill()
    if state in ("before the call", "caller ended"):
        puppets.open("call" if state == "before the call" else "end")
        await eventually(
            (workspace / ("calling" if state == "before the call" else "ended")).exists
        )
    await chat.start()
    for latch in latches:
        puppets.open(latch)
    await chat.sees("bob · Done")
    assert len(puppets.heard("bob")) == len(chat.having("handed to")) == 1
    assert len(chat.stage.shown) == 4


@one_platform
async def test_a_hand_off_outlives_the_host(chat, puppets):
    puppets.script("ann", "begin", hand_off("bob"), ["wait", "never"])
    await chat.owner.say("/team add bob")
    await chat.owner.send("begin")
    other = await chat.sees("bob · Queued")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    assert "Done" in await other.until_done()
