"""/stop, said where flows run."""

import pytest

from bot.testing.gateway import eventually, is_running

pytestmark = pytest.mark.usefixtures("repository", "critic")
with_threads = pytest.mark.platforms("slack", "lark")


@pytest.mark.parametrize("kind", ["Review", "Race"])
async def test_it_ends_a_flow_and_its_agents(chat, maker, critic, gates, kind):
    maker.does("gate busy")
    critic.does("true")
    gates.shut("busy")
    card = await chat.owner.say(f"/{kind.lower()} write")
    agent = await gates.reached("busy")
    await chat.owner.send("/stop")
    await card.until(f"{kind}: stopped")
    await chat.sees(f"{kind}: stopped.")
    await eventually(lambda: not is_running(agent))


async def test_it_ends_a_merge_in_its_check_and_the_one_in_line(chat, repository, gates):
    repository.section["check"] = "gate check"
    repository.branch("one", one="1")
    repository.branch("two", two="2")
    gates.shut("check")
    head, first = repository.head, await chat.owner.say("/merge one")
    check = await gates.reached("check")
    second = await (await chat.owner.say("/merge two")).until("one merge at a time")
    await chat.owner.send("/stop")
    for card in (first, second):
        await card.until("Merge: stopped")
    await eventually(lambda: not is_running(check))
    await repository.until_tidy()
    assert repository.head == head


@with_threads
async def test_it_leaves_another_threads_flow_and_a_colleagues_finished_one(chat, repository):
    repository.branch("one", one="1")
    owner = chat.owner.at(chat.group())
    card = await owner.say("/merge one", mention=True)
    await chat.stage.until(lambda: "Merge" in card.buttons)
    elsewhere = owner.at(owner.chat, await owner.send("lunch?"))
    for who in (elsewhere, chat.member.at(owner.chat)):
        assert "no session here" in await who.say("/stop", mention=True)
    await owner.at(owner.chat, card.shown.id).send("/stop", mention=True)
    await card.until("Merge: stopped")


@with_threads
async def test_in_an_agents_thread_it_ends_the_check_until_continue(
    chat, repository, maker, critic, gates
):
    repository.section["check"] = "gate check"
    maker.does("echo made > new")
    critic.does(critic.approves)
    gates.shut("check")
    card = await chat.owner.say("/review write")
    check = await gates.reached("check")
    thread = await chat.sees("builds here")
    await chat.owner.at(chat.owner.chat, thread.shown.id).send("/stop")
    await card.until("The step was stopped.")
    await eventually(lambda: not is_running(check))
    gates.open("check")
    await (await card.click("Continue")).until("The check passed")
