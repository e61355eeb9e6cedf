import asyncio
from pathlib import Path

import pytest

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.fixture
def deployed(chat, tmp_path):
    """A file with a line for each deployment."""
    log = tmp_path / "deployed"
    command = ["sh", "-c", f'echo "$0 $1" >> {log}; [ "$1" != broken ]']
    chat.add_plugin(Path(__file__).parents[1] / "deploy.py", command=command, targets=["staging"])
    return log


async def test_it_takes_two_people_and_outlives_a_restart(chat, deployed):
    card = await chat.member.at(chat.group()).say("/deploy staging v2", mention=True)
    await card.click("Approve")
    await chat.sees("One more person must")
    await card.click("Approve")
    await chat.sees("It takes someone else")
    await card.click("Approve", by=chat.stranger)
    await chat.sees("needs the member role")
    assert not deployed.exists()

    await chat.restart()
    await card.click("Approve", by=chat.owner)
    await card.until("is done")
    assert deployed.read_text() == "staging v2\n"
    assert card.buttons == []


async def test_three_presses_at_once_deploy_once(chat, deployed):
    people = chat.owner, chat.member, chat.person("third")
    chat.bot["members"].append(people[2].id)
    card = await chat.member.at(chat.group()).say("/deploy staging broken", mention=True)
    await asyncio.gather(*(chat.stage.click(person.id, card.shown, "Approve") for person in people))
    await card.until("failed with the status 1")
    await chat.sees("That request is over")
    assert deployed.read_text() == "staging broken\n"


async def test_a_wrong_or_cancelled_request_deploys_nothing(chat, deployed):
    assert "one of: staging" in await chat.member.say("/deploy moon")
    assert "A version is" in await chat.member.say("/deploy staging --force")
    card = await chat.member.say("/deploy staging")
    await (await card.click("Cancel")).until("Not deployed")
    await chat.stage.click(chat.member.id, card.shown, "Approve")
    await chat.sees("That request is over")
    assert not deployed.exists()
