"""Talk between people in a session's thread."""

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Say, Use

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")  # The web chat has one person.


@pytest.fixture
def begin(chat):
    async def open_thread(text="hello", until="Done"):
        await chat.owner.say("/whoami")  # Telegram names only those whom the bot has met.
        member = chat.member.at(chat.group())
        root = await member.send(text, mention=True)
        await chat.sees(until)
        return member.at(member.chat, root)

    return open_thread


def turns(chat):
    return chat.gateway.select("count(*) FROM turns")[0][0]


@pytest.mark.every_platform
async def test_talk_starts_no_turn_and_the_next_one_gets_it_once_with_its_files(chat, begin):
    chat.use_puppet()
    there, owner = await begin(), chat.owner.id
    assert await chat.ignores(there.send(f"@{owner} is it DNS?", files=[("dig.txt", b"NXDOMAIN")]))
    assert await chat.ignores(chat.stranger.at(there.chat, there.thread).send(f"@{owner} surely"))
    await chat.restart()
    card = await there.ask("go on")
    assert "is it DNS?" in card
    assert "not a member's words" in card
    assert [it.read_bytes() for it in chat.workspace.rglob("dig.txt")] == [b"NXDOMAIN"]
    assert "DNS" not in await there.ask(f"tell @{owner}", mention=True)
    assert turns(chat) == 3


async def test_a_command_and_a_message_to_an_agent_may_name_a_person(chat, begin):
    chat.use_puppet()
    chat.settings["agents"]["other"] = chat.settings["agents"]["puppet"]
    there = await begin()
    owner = chat.owner.at(there.chat, there.thread)
    assert "Usage" not in await owner.say(f"/grant @{chat.stranger.id}")
    await there.say("/team add other")
    assert await chat.ignores(there.send(f"@{chat.owner.id} lunch?"))
    for agent in ("other", "puppet"):
        assert "lunch?" in await there.ask(f"@{agent} ask @{chat.owner.id}")


async def test_talk_neither_answers_a_question_nor_interrupts(chat, begin):
    chat.use_puppet()
    chat.settings["when_busy"] = "interrupt"
    there = await begin('call ask_user {"question": "Which one?"}', until="Which one?")
    assert await chat.ignores(there.send(f"@{chat.owner.id} do you know?"))
    await there.send("the red one")
    await (await chat.sees("Done")).until("the red one")
    assert turns(chat) == 1


@pytest.mark.platforms("slack")
async def test_talk_goes_along_with_the_next_steering_message(chat, begin, claude, model, latch):
    claude["permissions"], chat.settings["when_busy"] = "auto", "steer"
    model.script("begin", Use("Bash", {"command": latch.wait}), Say("Finished."))
    there = await begin("begin", until="Bash until")
    assert await chat.ignores(there.send(f"@{chat.owner.id} use port 81"))
    await (await there.say("do as I said")).until("Added to")
    latch.open()
    await eventually(lambda: model.heard("do as I said", "use port 81"))


@pytest.mark.platforms("slack")  # It alone tells of both edits and deletions.
async def test_edited_deleted_and_missed_talk(chat, begin):
    chat.use_puppet()
    there, slack, owner = await begin(), chat.simulator, chat.owner.id
    await slack.edit(await there.send(f"@{owner} port 80"), f"@{owner} port 81")
    await slack.delete(await there.send(f"@{owner} my password"))
    assert await chat.ignores(there.send(f"@{owner} brb"))
    await chat.gateway.stop("gateway")
    await slack.send_unheard(there.id, there.chat, f"@{owner} meanwhile", thread=there.thread)
    await chat.start()
    card = await there.ask("go on")
    said = [it for it in ("port 80", "port 81", "password", "meanwhile") if it in card]
    assert said == ["port 81", "meanwhile"]
    assert turns(chat) == 2


async def test_where_a_mention_is_always_needed_the_next_turn_hears_the_rest(chat, begin):
    chat.use_puppet()
    chat.bot["mention"] = "always"
    there = await begin()
    await there.send("still broken", files=[("trace.txt", b"x")])
    card = await there.ask("fix this", mention=True)
    assert "still broken" in card
    assert "/trace.txt" in card
