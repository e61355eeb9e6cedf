"""What an event leaves in doubt is asked of Slack."""

import asyncio

import pytest

from bot.testing.platform import NotAcknowledged
from connectors.card import Button, Card
from connectors.errors import TryAgain
from connectors.model import Edited, Person

THROUGH_AN_APP = {"bot_id": "BOTHER", "app_id": "AOTHER"}
STOP = Card(buttons=(Button(label="Stop", action="stop"),))


async def test_a_message_sent_through_an_app_is_its_persons_everywhere(
    slack, connector, listening, recorder, owner, here
):
    ci = slack.other_bot("ci")
    mine = await slack.send(owner, here.chat, "one", fields=THROUGH_AN_APP)
    theirs = await slack.send(ci, here.chat, "two", fields={"app_id": "ACI"})
    await slack.send(owner, here.chat, "three", fields=THROUGH_AN_APP | {"subtype": "bot_message"})
    senders = [Person(id=owner), Person(id=ci, is_bot=True), Person(id=owner, is_bot=True)]
    assert [message.sender for message in recorder.events] == senders
    assert [message.sender for message in await connector.history(here, limit=5)] == senders
    missed = await connector.missed(here, since=0)
    assert [message.sender for message in missed.messages] == senders

    await slack.edit(mine, "1")
    await slack.edit(theirs, "2")
    [edit] = recorder.events[3:]
    assert (type(edit), edit.message.sender, edit.message.text) == (Edited, senders[0], "1")


async def test_an_app_stays_a_bot_if_slack_will_not_say(slack, listening, recorder, owner, channel):
    slack.withhold("users.info", "users:read")
    await slack.send(owner, channel, "hello", fields=THROUGH_AN_APP)
    assert recorder.events[0].sender.is_bot


async def test_a_sender_in_doubt_is_left_for_slacks_retry(
    slack, connector, listening, recorder, owner, here
):
    slack.answer_with("users.info", "service_unavailable", "service_unavailable")
    sending = asyncio.create_task(slack.send(owner, here.chat, "one", fields=THROUGH_AN_APP))
    await asyncio.sleep(0)
    await slack.send(owner, here.chat, "two")
    with pytest.raises(TryAgain):
        await connector.missed(here, since=0)
    await slack.redeliver(next(iter(slack.workspace.channels[here.chat].messages)))
    said = [(message.text, message.sender.is_bot) for message in recorder.events]
    assert said == [("two", False), ("one", False)]
    await slack.drop_sockets()
    with pytest.raises(NotAcknowledged):
        await sending


async def test_a_look_up_keeps_a_chats_order_and_is_made_once(
    slack, listening, recorder, owner, channel
):
    await asyncio.gather(
        *(
            slack.send(owner, channel, str(n), fields={} if n % 2 else THROUGH_AN_APP)
            for n in range(6)
        )
    )
    slack.answer_with("users.info", "user_not_found")
    await slack.send(owner, channel, "6", fields=THROUGH_AN_APP)
    assert [(m.text, m.sender.is_bot) for m in recorder.events] == [
        (str(n), False) for n in range(7)
    ]


async def test_a_sibling_workspace_is_inside_and_another_organisation_is_not(
    slack, connector, listen, recorder, here
):
    people = slack.sibling("colleague"), slack.outsider("vendor")
    await listen(connector)
    await connector.post(here, STOP, key="k")
    for person in people:
        await slack.click(person, slack.shown[0], "Stop")
        await slack.send(person, here.chat, "hello")
        await slack.slash_command(person, here.chat)
    assert [event.sender.is_external for event in recorder.events] == [False] * 3 + [True] * 3
    missed = await connector.missed(here, since=0)
    assert [message.sender.is_external for message in missed.messages] == [False, True]


@pytest.mark.parametrize("subtype", ["thread_broadcast", "me_message", None])
async def test_a_caught_up_message_with_no_team(slack, connector, owner, here, subtype):
    for person in (owner, slack.outsider("vendor")):
        ts = await slack.send_unheard(person, here.chat, "hello")
        message = slack.workspace.channels[here.chat].messages[ts]
        del message["team"]
        message |= {"subtype": subtype} if subtype else {}
    missed = await connector.missed(here, since=0)
    assert [message.sender.is_external for message in missed.messages] == [False, True]


@pytest.mark.usefixtures("unlike_slack")  # Its types do not have these stubs. Its manual does.
async def test_a_file_with_only_an_id_gets_its_name(
    slack, connector, listening, recorder, owner, here
):
    file = slack.workspace.file("report.csv", 3, b"a,b")
    stubs = [{"id": key, "file_access": "check_file_info"} for key in (file.id, "FGONE")]
    await slack.send(owner, here.chat, "", fields={"subtype": "file_share", "files": stubs})
    [caught_up] = (await connector.missed(here, since=0)).messages
    for message in (recorder.events[0], caught_up):
        assert [(a.name, a.size) for a in message.attachments] == [
            ("report.csv", 3),
            ("FGONE", None),
        ]


async def test_a_mentioned_channel_has_its_name_if_the_sender_may_know_it(
    slack, listening, recorder, owner, channel
):
    for name, people in (("ours", {owner}), ("secret", set())):
        slack.workspace.channel(f"C{name.upper()}", name=name, kind="group").room.people = people
    ids = channel, "COURS", "CSECRET", "CUNSEEN"
    mentions = [{"type": "channel", "channel_id": key} for key in ids]
    section = {"type": "rich_text_section", "elements": mentions}
    blocks = [{"type": "rich_text", "elements": [section]}]
    await slack.send(owner, channel, "", fields={"blocks": blocks})
    await slack.send(owner, channel, "", fields={"text": f"see <#{channel}|>"})
    texts = [message.text for message in recorder.events]
    assert texts == ["#general#ours#CSECRET#CUNSEEN", "see #general"]
    assert slack.refusals == []
