"""/sessions mine."""

import re

import pytest

with_groups = pytest.mark.platforms("slack", "lark", "telegram")


def titles(reply):
    return re.findall(r"^- \[?(echo [\w ]*\w)", reply.text, re.MULTILINE)


def leave(chat, person, group):
    match (simulator := chat.simulator).platform:
        case "slack":
            simulator.workspace.channels[group].room.people.remove(person)
        case "lark":
            simulator.tenant.chats[group].members.remove(person)
        case "telegram":
            simulator.world.chats[int(group)].left.add(int(person))


@with_groups
@pytest.mark.every_platform
async def test_it_lists_mine_in_chats_i_am_in_with_those_that_wait_first(chat, asking):
    team, other, secret = map(chat.group, ("team", "other", "secret"))
    waiting = await chat.member.at(team).say("echo waits", mention=True)
    await waiting.until("Waiting")
    for who, text in (
        (chat.member.at(other), "echo older"),
        (chat.member.at(secret), "echo hidden"),
        (chat.owner.at(chat.group("owners")), "echo theirs"),
        (chat.member, "echo newer"),
    ):
        await (
            await (await who.say(text, mention=who.chat != chat.member.chat)).click("Deny")
        ).until_done()
    leave(chat, chat.member.id, secret)

    reply = await chat.member.say("/sessions mine")
    assert titles(reply) == ["echo waits", "echo newer", "echo older"]
    first = reply.text.splitlines()[0]
    assert "waits for you" in first
    assert re.search(rf"\]\(https://\S*{team.removeprefix('-100')}", first)
    assert "direct message" in await chat.member.at(team).say("/sessions mine", mention=True)


async def test_words_are_looked_for_in_every_request_whatever_their_case(chat):
    await chat.owner.ask("echo first")
    await chat.owner.ask("echo Straße 登录 100%")
    await chat.owner.say("/new")
    await chat.owner.ask("echo second")
    found = await chat.owner.say("/sessions Mine STRASSE 登录")
    assert titles(found) == ["echo first"]
    assert "closed" in found
    assert "None of your sessions" in await chat.owner.say("/sessions mine second %")
    assert "Usage" in await chat.owner.say("/sessions yours")


@pytest.mark.platforms("lark")
async def test_a_chat_that_cannot_be_checked_is_left_out_and_counted(chat):
    await chat.member.at(group := chat.group()).ask("echo there", mention=True)
    await chat.gateway.until_posted(group)
    chat.simulator.lasting_faults[group] = "server_error"
    reply = await chat.member.say("/sessions mine")
    assert "echo there" not in reply
    assert "left out (1)" in reply


@pytest.mark.platforms("slack")
async def test_a_request_waits_for_the_approver_and_not_for_who_may_not_allow_it(chat, asking):
    chat.bot["members"].append((lead := chat.person("lead")).id)
    chat.settings["workspaces"]["work"]["approvers"] = [lead.id]
    group = chat.simulator.group("team", [lead.id, chat.member.id])
    await (await chat.member.at(group).say("echo risky", mention=True)).until("Waiting")
    assert "waits for you" in await lead.say("/sessions mine")
    assert "waits for you" not in await chat.member.say("/sessions mine")
