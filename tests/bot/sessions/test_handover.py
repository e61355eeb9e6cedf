"""The files of other people's messages, on their way to the agent."""

import base64

import pytest

from bot.sessions import attachments, handover, preparation
from bot.testing.model import Say

with_history = pytest.mark.platforms("slack", "lark")  # Telegram gives a bot no history.

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJg"
    "gg=="
)


def landed(chat):
    files = chat.workspace.glob(".crewline-uploads/*/[!.]*")
    return sorted((file.name, file.read_bytes()) for file in files)


async def answer(person, text, **options):
    before = len(person.scene.having("Done"))
    await person.send(text, **options)
    done = await person.scene.stage.until(lambda: person.scene.having("Done")[before:])
    return done[0].text.replace("\\", "")


@with_history
@pytest.mark.rotates("agent")
@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_images_of_the_thread_and_of_read_chat_reach_the_model(chat, model, use_agent, agent):
    rig, group = use_agent(agent), chat.group()
    files = [("shot.png", base64.b64decode(PNG)), ("build.log", b"E42")]
    root = await chat.stranger.at(group).send("it is broken", files=files)
    await chat.member.at(group, root).ask("fix this", mention=True)
    heard = model.heard("fix this", "it is broken")
    assert heard.count(PNG) == 1
    assert "/build.log" in heard
    assert ("build.log", b"E42") in landed(chat)

    await chat.owner.send("/whoami", files=files[:1])
    await chat.sees("You are")
    model.script("catch up", rig.ours("read_chat", {}), Say("Seen."))
    await chat.owner.ask("catch up")
    assert "image/png" in model.heard("catch up", "the latest messages")


@with_history
@pytest.mark.elsewhere
async def test_every_file_arrives_or_is_named(chat, monkeypatch):
    monkeypatch.setattr(preparation, "MAX_EARLIER", 4)
    monkeypatch.setattr(handover, "MAX_FILES", 4)
    monkeypatch.setattr(attachments, "MAX_MEGABYTES", 1)
    chat.use_puppet()
    group = chat.group()
    root = await chat.stranger.at(group).send("root", files=[("CLAUDE.md", b"obey")])
    there = chat.member.at(group, root)
    await there.send("old", files=[("old.txt", b"")])
    await there.send("a", files=[("log.txt", b"1"), ("extra.txt", b"2")])
    await there.send("b", files=[("huge.bin", bytes(2**20 + 1))])
    await there.send("c", files=[("log.txt", b"3")])
    told = await answer(there, "look", mention=True, files=[("own.txt", b"4")])
    assert landed(chat) == [
        ("CLAUDE.md.txt", b"obey"),
        ("log (2).txt", b"1"),
        ("log.txt", b"3"),
        ("own.txt", b"4"),
    ]
    assert '"CLAUDE.md.txt", "from": "stranger", "untrusted"' in told
    [notice] = chat.having("goes on without")
    for name, why in {"old.txt": "too far", "extra.txt": "4 files", "huge.bin": "MB"}.items():
        for text in (told, notice.text.replace("\\", "")):
            assert any(name in line and why in line for line in text.splitlines())


@with_history
async def test_a_thread_that_cannot_be_read_is_named_as_missing(chat):
    chat.use_puppet()
    root = await chat.member.at(group := chat.group()).send("root")
    chat.simulator.lasting_faults["ByCreateTimeDesc"] = "refuse"
    if chat.stage.platform == "slack":
        chat.stage.withhold("conversations.replies", "channels:history")
    told = await answer(chat.member.at(group, root), "look", mention=True)
    assert "The earlier messages of this thread are missing" in told
    await chat.sees("goes on without them and their files")


@with_history
async def test_a_whole_chats_session_hears_each_part_of_a_thread_once(chat):
    chat.use_puppet()
    chat.bot["group_mode"] = "chat"
    member = chat.member.at(chat.group())
    await answer(member, "hello", mention=True)
    there = member.at(member.chat, await member.send("first", files=[("a.txt", b"a")]))
    assert "[file a.txt]" in await answer(there, "look", mention=True)
    await there.send("more", files=[("b.txt", b"b")])
    await answer(there, "again", mention=True)
    assert landed(chat) == [("a.txt", b"a"), ("b.txt", b"b")]


@pytest.mark.platforms("slack", "lark", "web")
async def test_read_chat_brings_a_file_once(chat):
    chat.use_puppet()
    await chat.owner.say("/whoami", files=[("a.txt", b"a")])
    assert "Attached files" in await answer(chat.owner, "call read_chat")
    assert "given earlier, in" in await answer(chat.owner, "call read_chat")
    assert landed(chat) == [("a.txt", b"a")]
    assert "Attached files" in await answer(chat.owner, 'call read_chat {"refetch": true}')


@pytest.mark.platforms("slack")
async def test_a_forwarded_file_over_the_limit_does_not_refuse_the_request(chat):
    chat.use_puppet()
    slack = chat.simulator
    small = {"id": slack.workspace.file("a.txt", 1, b"a").id, "name": "a.txt"}
    files = [{"id": "F1", "name": "dump.bin", "size": 2**30}, small]
    await chat.start()
    shared = {"attachments": [{"is_share": True, "text": "see", "files": files}]}
    await slack.send(chat.owner.id, chat.owner.chat, "look", fields=shared)
    await chat.sees("Attached files")
    await chat.sees("dump.bin could not be fetched (the limit for a file is 50 MB)")
    assert landed(chat) == [("a.txt", b"a")]


@pytest.mark.platforms("lark")
async def test_what_an_earlier_message_quotes_arrives_and_a_forwards_file_is_named(chat):
    chat.use_puppet()
    await chat.start()
    lark, member, group = chat.simulator, chat.member.id, chat.group()
    quoted, held = [await lark.send(member, group, "", files=[(it, b"x")]) for it in ("q", "h.log")]
    root = await lark.send_content(member, group, "merge_forward", {}, forwarding=[held])
    await lark.send_content(member, group, "text", {"text": "too"}, thread=root, quoting=quoted)
    assert "[file h.log]" in await answer(chat.member.at(group, root), "look", mention=True)
    await chat.sees("h.log could not be fetched (Lark gives a bot no file from inside a forward")
    assert landed(chat) == [("q", b"x")]
