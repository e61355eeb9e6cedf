import asyncio
import logging
import ssl
import traceback

import pytest
import trustme

from bot.testing.lark import LarkSimulator
from bot.testing.listener import Recorder
from bot.testing.platform import NotAcknowledged
from bot.testing.proxy import Proxy
from connectors.card import Button, Card
from connectors.errors import Refused, TryAgain
from connectors.model import Address, Joined, Message, Person


class Held(Recorder):
    """Holds commits open, and shows which have begun."""

    def __init__(self):
        super().__init__()
        self.may_commit.clear()
        self.begun = asyncio.Queue()

    async def accept(self, event):
        self.begun.put_nowait(event)
        await super().accept(event)


async def test_a_direct_message_arrives_once(lark, heard, ann, dm):
    sent = await lark.send(ann, dm.chat, "hello")
    await lark.redeliver(sent)
    expected = Message(id=sent, chat=dm.chat, sender=Person(id=ann), text="hello", is_direct=True)
    assert heard.events == [expected]


async def test_who_spoke_and_where(lark, heard, ann):
    group, topics = lark.group("team", [ann]), lark.topic_group("ideas", [ann])
    root = await lark.send(ann, group, f"ask @{lark.person('bo')} or @all", mention=True)
    await lark.send(lark.outsider("eve"), group, "hi", thread=root)
    topic = await lark.send(lark.other_bot("ci"), topics, "built")
    await lark.add_bot(ann, group)
    first, reply, opening, joined = heard.events
    assert (first.text, first.mentions_bot, first.thread) == ("ask @bo or @all", True, None)
    assert (reply.thread, reply.sender.is_external) == (root, True)
    assert (opening.thread, opening.sender.is_bot) == (topic, True)
    assert joined == Joined(id=joined.id, chat=group, inviter=Person(id=ann))


async def test_fragments_are_joined(lark, heard, ann, dm):
    lark.push.fragment_size = 100
    await lark.send(ann, dm.chat, "长" * 500)
    assert [event.text for event in heard.events] == ["长" * 500]


async def test_what_we_ignore_is_acknowledged(lark, heard):
    assert await lark.push.deliver("im.message.message_read_v1", {})
    assert await lark.push.deliver("im.message.receive_v1", {"message": None})
    assert heard.events == []


async def test_a_failed_commit_is_not_acknowledged(lark, heard, ann, dm):
    heard.is_broken = True
    with pytest.raises(NotAcknowledged) as failure:
        await lark.send(ann, dm.chat, "hello")
    heard.is_broken = False
    await lark.redeliver(failure.value.message)
    assert [event.text for event in heard.events] == ["hello"]


async def test_events_keep_their_order_and_stopping_lets_them_finish(
    lark, connector, listen, ann, dm
):
    held = Held()
    listening = await listen(connector, held)
    sends = [asyncio.create_task(lark.send(ann, dm.chat, str(n))) for n in range(20)]
    assert [(await held.begun.get()).text for _ in sends] == [str(n) for n in range(20)]
    assert not any(send.done() for send in sends)
    listening.cancel()
    held.may_commit.set()
    assert await asyncio.gather(*sends) == [event.id for event in held.events]
    with pytest.raises(asyncio.CancelledError):
        await listening


async def test_a_dropped_socket_ends_listening(lark, connector, listen, ann, dm):
    before, held = asyncio.all_tasks(), Held()
    listening = await listen(connector, held)
    send = asyncio.create_task(lark.send(ann, dm.chat, "one"))
    await held.begun.get()
    await lark.drop_sockets()
    with pytest.raises(NotAcknowledged):
        await send
    held.may_commit.set()
    await listening
    left = [task.get_coro().__qualname__ for task in asyncio.all_tasks() - before]
    assert [name for name in left if not name.startswith("RequestHandler")] == []

    waiting = asyncio.create_task(lark.send(ann, dm.chat, "two"))
    await listen(connector, again := Recorder())
    await waiting
    assert [event.text for event in again.events] == ["two"]


async def test_silence_is_noticed(lark, connector):
    lark.push.ping_interval, lark.push.is_silent = 1, True
    with pytest.raises(TryAgain, match="silent"):
        await connector.listen(Recorder())


@pytest.mark.parametrize("frame_type", ["event", "card"])
async def test_clicks_on_a_streaming_card(lark, connector, heard, ann, dm, frame_type):
    lark.click_frame_type = frame_type
    card = Card(text="…", buttons=(Button(label="Stop", action="stop:1"),), is_live=True)
    sent = await connector.post(dm, card, key="k")
    await lark.click(ann, lark.shown[0], "Stop")
    await connector.edit(sent, Card(text="done"))
    await lark.click(ann, lark.shown[0], "Stop")
    clicks = [(event.chat, event.message, event.sender.id, event.action) for event in heard.events]
    assert clicks == [(dm.chat, sent.id, ann, "stop:1")] * 2


async def test_two_bots_in_one_process(lark, heard, connect, listen, ann, dm):
    async with LarkSimulator() as other:
        await listen(connect(other), second := Recorder())
        await other.send(other.person("ann"), other.direct_chat(ann), "second")
        await lark.send(ann, dm.chat, "first")
    assert [event.text for event in heard.events + second.events] == ["first", "second"]


async def test_a_wrong_secret_is_refused_with_the_cause(connect):
    with pytest.raises(Refused, match=r"app secret invalid.*Check app_id"):
        await connect(app_secret="wrong").listen(Recorder())


async def test_nothing_secret_is_logged_printed_or_raised(
    lark, connector, heard, ann, dm, caplog, capfd
):
    caplog.set_level(logging.DEBUG)
    await lark.send(ann, dm.chat, "hello")
    lark.push.is_forbidden = True
    with pytest.raises(Refused, match="forbidden") as failure:
        await connector.listen(Recorder())
    written = caplog.text + "".join(traceback.format_exception(failure.value))
    secrets = [lark.push.ticket, lark.tenant.app_secret, *lark.front.tokens]
    assert [secret for secret in secrets if secret in written] == []
    assert capfd.readouterr() == ("", "")


@pytest.fixture
async def behind_proxy(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("lark.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with LarkSimulator(tls=tls, hostname="lark.test") as lark, Proxy() as proxy:
        yield lark, proxy, {"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": str(tmp_path / "ca.pem")}


async def test_the_proxy_and_the_ca_apply_to_everything(behind_proxy, connect, listen):
    lark, proxy, environ = behind_proxy
    connector, ann = connect(lark, environ=environ), lark.person("ann")
    await listen(connector, heard := Recorder())
    await lark.send(ann, lark.direct_chat(ann), "look", files=[("a.txt", b"data")])
    (attachment,) = heard.events[0].attachments
    assert [piece async for piece in connector.download(attachment)] == [b"data"]
    await connector.post(Address(chat=ann, to_person=True), Card(text="seen"), key="k")
    assert lark.shown[0].text == "seen"
    assert set(proxy.tunnels) == {f"lark.test:{lark.port}"}


async def test_an_unknown_ca_is_not_trusted(behind_proxy, connect):
    lark, proxy, _ = behind_proxy
    with pytest.raises(TryAgain, match="certificate"):
        await connect(lark, environ={"HTTPS_PROXY": proxy.url}).listen(Recorder())


async def test_the_libraries_pick_no_proxy_of_their_own(
    lark, connector, listen, ann, dm, monkeypatch
):
    def hang_up(reader, writer):
        visitors.append(writer)
        writer.close()

    visitors = []
    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as trap:
        url = f"http://127.0.0.1:{trap.sockets[0].getsockname()[1]}"
        for scheme in ("http", "https", "ws", "wss", "all"):
            monkeypatch.setenv(f"{scheme}_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        await listen(connector, Recorder())
        await lark.send(ann, dm.chat, "hello")
        await connector.post(dm, Card(text="hi"), key="k")
    assert visitors == []
