import pytest


@pytest.fixture(autouse=True)
def feedback(chat):
    chat.settings["cards"]["feedback"] = True


async def test_an_answer_is_rated_and_commented_on_also_after_a_restart(chat, stored):
    card = await chat.owner.ask("echo the answer")
    assert card.buttons == ["👍", "👎"]
    await chat.restart()
    await (await card.click("👎")).until(chat.spelled("/comment"))
    assert (card.buttons, "the answer" in card) == (["👍", "👎 1"], True)
    assert "is kept" in await chat.owner.say("/comment too short, 太短")
    await card.click("👍")
    await chat.stage.until(lambda: card.buttons == ["👍 1", "👎"])
    assert stored("rating, comment FROM feedback") == [("up", "too short, 太短")]


@pytest.mark.platforms("slack", "lark", "telegram")
@pytest.mark.elsewhere
async def test_a_comment_goes_to_its_writers_last_thumb_in_that_chat(chat, stored):
    member = chat.member.at(chat.group())
    first = await member.ask("echo first", mention=True)
    second = await member.ask("echo second", mention=True)
    await first.click("👍")
    await first.click("👍 1", by=chat.owner)
    await second.click("👎")
    await first.click("👍 2")
    await first.click("👎", by=chat.stranger)
    await chat.sees("needs the guest role")
    assert "on an answer in this chat first" in await chat.member.say("/comment elsewhere")
    assert "not kept" in await member.say(f"/comment {'x' * 2001}", mention=True)
    await member.say("/comment good", mention=True)
    assert set(stored("prompt, person, comment FROM feedback JOIN turns ON id = turn_id")) == {
        ("echo first", member.id, "good"),
        ("echo first", chat.owner.id, ""),
        ("echo second", member.id, ""),
    }


@pytest.mark.platforms("slack")
async def test_a_vote_on_a_long_answer_posts_none_of_it_again(chat):
    card = await chat.owner.ask("seq 6000")
    await chat.sees("6000")
    before = len(chat.stage.shown)
    await (await card.click("👍")).until(chat.spelled("/comment"))
    await chat.owner.say("/comment long")
    assert 1 < before == len(chat.stage.shown) - 1


@pytest.mark.platforms("slack")
async def test_only_an_answer_has_thumbs_and_only_while_feedback_is_on(chat, stored):
    assert (await chat.owner.ask("echo broken; false")).buttons == []
    assert (await chat.owner.ask("true")).buttons == []
    card = await chat.owner.ask("echo rate me")
    del chat.settings["cards"]["feedback"]
    await chat.restart()
    await card.click("👍")
    await chat.sees("Feedback is turned off")
    assert (await chat.owner.ask("echo plain")).buttons == []
    assert not stored("* FROM feedback")
