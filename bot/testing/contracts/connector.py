"""What the bot relies on in a connector, tried through a real gateway."""

import asyncio
import re

import pytest

from bot.base.deadlines import within
from bot.config.bots import load_platform
from bot.testing.chat import Chat
from bot.testing.listener import MemoryStore, Recorder
from bot.testing.platform import PATIENCE, Fault, NotAcknowledged
from connectors.base import Context
from connectors.network import Network


@pytest.mark.asyncio
class ChatContract:
    """For any `Stage`, which the subclass's fixture `chat_stage` gives."""

    async def test_a_turn_is_one_card_that_is_edited(self, chat: Chat) -> None:
        card = await chat.owner.say("echo 早; until [ -e ../go ]; do sleep 0.02; done; echo late")
        await card.until("早")
        assert card.buttons == ["Stop"]
        (chat.workspace / "../go").touch()
        assert "late" in await card.until_done()
        assert (len(chat.stage.shown), card.buttons) == (1, [])

    async def test_a_redelivered_message_runs_once(self, chat: Chat) -> None:
        message = await chat.owner.send("echo once >> ran")
        await chat.sees("Done")
        await chat.stage.redeliver(message)
        await chat.owner.ask("echo then >> ran")
        assert (chat.workspace / "ran").read_text() == "once\nthen\n"

    async def test_a_card_and_its_buttons_outlive_a_restart(self, chat: Chat) -> None:
        chat.settings["agents"]["sh"]["permissions"] = "ask"
        card = await (await chat.owner.say("echo $((6 * 7))")).until("Waiting for approval")
        await chat.restart()
        assert "42" in await (await card.click("Allow")).until_done()

    async def test_files_go_both_ways(self, chat: Chat) -> None:
        command = "cat $(find .crewline-uploads -name '*.txt'); yes | head -n 110000"
        await chat.owner.send(command, files=[("报告.txt", b"sent along\n")])
        assert (await chat.file("answer.md")).startswith(b"sent along\ny\n")

    async def test_a_long_answer_arrives_whole_and_in_order(self, chat: Chat) -> None:
        await chat.owner.send("seq -f '第%g行' 3000")
        await chat.sees("Done")
        await chat.stage.until(lambda: "第3000行" in chat.stage.shown[-1].text)
        said = re.findall(r"第(\d+)行", "\n".join(post.text for post in chat.stage.shown))
        assert said == [str(number + 1) for number in range(3000)]

    async def test_an_answer_is_text_and_notifies_nobody(self, chat: Chat) -> None:
        text = f"<!channel> <@{chat.owner.id}> <at id=all></at> @all <script> a &amp; b"
        (chat.workspace / "answer").write_text(text)
        card = await chat.owner.ask("cat answer")
        assert "<script>" in card
        assert not card.shown.mentions


class ConnectorContract(ChatContract):
    """For a platform with servers and several people: `chat_stage` gives a `Simulator`."""

    async def test_nothing_is_acknowledged_unless_it_is_committed(self, chat: Chat) -> None:
        section, recorder = dict(chat.simulator.settings()), Recorder()
        platform = load_platform(section.pop("platform"))
        context = Context(bot="team", network=Network({}), store=MemoryStore())
        connector = platform.connect(platform.settings(**section), context)

        async def listen() -> None:
            while True:
                await asyncio.gather(connector.listen(recorder), return_exceptions=True)
                await asyncio.sleep(0.1)

        listening = asyncio.create_task(listen())
        try:
            await within(PATIENCE, recorder.is_connected.wait())
            recorder.is_broken, chat.simulator.ack_patience = True, 0.5
            with pytest.raises(NotAcknowledged) as unheard:
                await chat.stage.send(chat.owner.id, chat.owner.chat, "hello")
            recorder.is_broken, chat.simulator.ack_patience = False, PATIENCE
            await chat.stage.redeliver(unheard.value.message)
            assert [getattr(event, "text", "") for event in recorder.events] == ["hello"]
        finally:
            listening.cancel()
            await asyncio.gather(listening, return_exceptions=True)
            await connector.aclose()

    @pytest.mark.parametrize("fault", ["rate_limit", "server_error", "lose_answer"])
    async def test_a_post_that_fails_still_arrives(self, chat: Chat, fault: Fault) -> None:
        chat.simulator.fail("post", fault)
        await chat.owner.send("echo first")
        await (await chat.sees("first")).until_done()
        await chat.owner.ask("echo second")
        assert chat.simulator.faults_met[fault] == 1
        is_doubled = fault == "lose_answer" and not chat.stage.finds_posts
        assert sum(not it.is_deleted for it in chat.stage.shown) == (3 if is_doubled else 2)

    async def test_a_lost_connection_is_made_again(self, chat: Chat) -> None:
        await chat.owner.ask("true")
        await chat.simulator.drop_sockets()
        assert "back" in await chat.owner.ask("echo back")

    async def test_in_a_group_it_knows_who_speaks_and_whether_to_it(self, chat: Chat) -> None:
        member = chat.member.at(chat.group())
        assert await chat.ignores(member.send("echo unmentioned"))
        assert "role member" in await member.say("/whoami", mention=True)
