"""/race, on real repositories."""

import pytest

from bot.testing.gateway import eventually, is_running

pytestmark = pytest.mark.usefixtures("repository")
one_platform = pytest.mark.platforms("slack")


async def test_one_card_compares_and_keep_drops_the_others(chat, repository, maker, critic):
    repository.section["check"] = "grep -q right new"
    maker.does("echo right > new")
    critic.does("seq 3 > new; git add new; git commit -qm Count")
    card = await (await chat.owner.say("/race write | it")).until("pick one to keep")
    for shown in ("check passed", "+1 −0", "exit status 1", "+3 −0", "1.0k tokens", "deletes"):
        assert shown in card
    assert card.buttons == ["Keep maker", "Keep critic", "Discard all"]
    await (await card.click("Keep maker")).until("Race: decided")
    await chat.stage.click(chat.owner.id, card.shown, "Discard all")
    await chat.sees(f"@{chat.owner.id} has already chosen: Keep maker")
    await eventually(lambda: len(repository.ours) == 1)
    [kept] = repository.ours
    assert chat.spelled("/merge ") + kept in card

    merge = await (await chat.owner.say(f"/merge {kept}")).click("Merge")
    await merge.until("Merge: merged")
    assert repository.read("new") == "right"


@one_platform
async def test_a_failure_and_an_empty_result_cannot_be_kept(chat, repository, maker):
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"], "permissions": "auto"}
    maker.does("true")
    card = await (await chat.owner.say("/race --agents maker, sh exit 4")).until("pick one")
    assert "changed nothing" in card
    assert "exit status 4" in card
    assert card.buttons == ["Discard all", "Continue", "Stop"]
    await (await card.click("Discard all")).until("Race: discarded")
    await repository.until_tidy()


@one_platform
async def test_keep_ends_those_that_still_work(chat, repository, maker, critic, gates):
    maker.sandbox()
    maker.does("echo quick > new")
    critic.does("echo slow > new; gate slow")
    gates.shut("slow")
    card = await chat.owner.say("/race write")
    slow = await gates.reached("slow")
    await (await card.click("Keep maker")).until("Race: decided")
    await eventually(lambda: not (is_running(slow) or repository.ours))
    await chat.sees("(`new`) are kept")
    command = next(span for span in card.text.split("`") if span[1:].startswith("merge"))
    await (await (await chat.owner.say(command)).click("Merge")).until("Merge: merged")
    assert repository.read("new") == "quick"


@one_platform
async def test_stop_loses_no_work(chat, repository, maker, critic, gates):
    maker.does("echo half > new; gate one")
    critic.does("gate two")
    for name in ("one", "two"):
        gates.shut(name)
    card = await chat.owner.say("/race write")
    shells = [await gates.reached(name) for name in ("one", "two")]
    await (await card.click("Stop")).until("Race: stopped")
    stays = await chat.sees("so its checkout stays")
    await eventually(lambda: len(repository.ours) == 1 and not any(map(is_running, shells)))
    assert repository.ours[0] in stays
