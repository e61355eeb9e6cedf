import pytest

pytestmark = pytest.mark.platforms("slack")


async def test_it_lists_what_waits_for_the_person_and_then_their_sessions(chat):
    chat.use_puppet()
    group = chat.group()
    done = await chat.member.at(group).ask("<!here> *all* done", mention=True)
    await chat.member.at(group).send("run rm -r build", mention=True)
    await chat.stage.until(lambda: any("Deny" in shown.buttons for shown in chat.stage.shown))
    await chat.owner.ask("the owner's secret")
    waiting, rest = (await chat.simulator.open_home(chat.member.id)).split("Your sessions")
    assert "run rm -r build" in waiting
    assert "<!here> *all* done" in rest
    assert done.shown.thread.replace(".", "") in rest  # Its link.
    assert "secret" not in waiting + rest


async def test_it_leaves_out_a_chat_that_the_person_has_left(chat):
    await chat.member.at(chat.group("private")).ask("echo merger", mention=True)
    chat.simulator.group("private", [chat.owner.id])
    page = await chat.simulator.open_home(chat.member.id)
    assert "merger" not in page
    assert "Nothing waits for you." in page


async def test_a_stranger_sees_no_list_and_the_owners_are_not_asked(chat):
    await chat.start()
    assert "does not let you list sessions" in await chat.simulator.open_home(chat.stranger.id)
    assert not chat.stage.shown


async def test_it_speaks_the_bots_language(chat):
    chat.bot["language"] = "zh"
    await chat.start()
    assert "等你处理" in await chat.simulator.open_home(chat.member.id)
