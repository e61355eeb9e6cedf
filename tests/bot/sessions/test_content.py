"""All that people send reaches the agent, and all that agents write reaches the chat."""

import asyncio
import re

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Say
from connectors.markdown import markdown_parser

pytestmark = pytest.mark.every_platform

on_slack = pytest.mark.platforms("slack")
on_lark = pytest.mark.platforms("lark")
with_simulator = pytest.mark.platforms("slack", "lark", "telegram")


@pytest.fixture
def heard(chat, workspace):
    """Makes the agent one that keeps what it is told, and gives the file."""
    chat.settings["agents"]["sh"]["command"] = ["sh", "-c", "cat > heard; echo noted"]
    return workspace / "heard"


def words(text):
    return {"tag": "text", "text": text}


async def send_content(chat, kind, content, *, by=None, **options):
    """On Lark. The owner writes to the bot; anyone else writes where the bot does not hear."""
    if not chat.is_started:
        await chat.start()
    who = by or chat.owner
    return await chat.stage.send_content(
        who.id, who.chat, kind, content, is_heard=by is None, **options
    )


async def send_fields(chat, **fields):
    """On Slack."""
    await chat.start()
    await chat.stage.send(chat.owner.id, chat.owner.chat, "", fields=fields)


async def answer_with(chat, markdown):
    """The texts of the messages that an answer arrives in."""
    (chat.workspace / "answer").write_text(f"{markdown}\n\nTHE END")
    await chat.owner.send("cat answer")
    await chat.stage.until(
        lambda: chat.having("Done") and any("Working" not in m.text for m in chat.having("THE END"))
    )
    return [post.text for post in chat.stage.shown]


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), text, re.DOTALL)


@on_lark
async def test_code_in_a_post_is_fenced_in_its_place(chat, heard):
    code = {"tag": "code_block", "language": "PYTHON", "text": "print(1)\n"}
    await send_content(chat, "post", {"content": [[words("before")], [code], [words("after")]]})
    await chat.sees("noted")
    assert heard.read_text() == "before\n```python\nprint(1)\n```\nafter"


@on_lark
async def test_a_command_in_a_post_runs(chat):
    await chat.owner.ask("echo hi")
    row = [{"tag": "at", "user_id": "@_user_1"}, words(" /new")]
    await send_content(chat, "post", {"content": [row]}, mentions=[chat.stage.tenant.bot])
    await chat.stage.until(lambda: len(chat.stage.shown) == 2)
    assert "new session" in chat.stage.shown[1].text.lower()


@on_slack
async def test_markup_becomes_markdown_and_a_mention_a_name(chat, heard):
    link = "<https://example.com/x?a=1&amp;b=2|docs>"
    await send_fields(chat, text=f"a &lt; b &amp;&amp; see {link} <@{chat.member.id}>")
    await chat.sees("noted")
    assert heard.read_text() == "a < b && see [docs](https://example.com/x?a=1&b=2) @member"


@on_lark
async def test_a_picture_alone_and_a_quoted_file_reach_the_workspace(chat, workspace, heard):
    picture = {"content": [[{"tag": "img", "image_key": "i"}]]}
    await send_content(chat, "post", picture, resources={("image", "i"): b"picture"})
    await chat.sees("noted")
    assert [path.read_bytes() for path in workspace.rglob("image.png")] == [b"picture"]

    file = {"file_key": "f", "file_name": "plan.txt"}
    quoted = await send_content(chat, "file", file, by=chat.owner, resources={("file", "f"): b"go"})
    await send_content(chat, "text", {"text": "read this"}, quoting=quoted)
    await chat.stage.until(lambda: len(chat.having("noted")) == 2)
    assert [path.read_bytes() for path in workspace.rglob("plan.txt")] == [b"go"]


@on_lark
async def test_a_slow_forward_keeps_its_place_and_a_quoted_card_is_read(chat, claude, model):
    model.script("summarise that", Say("They settled on Tuesday."))
    model.script("are you sure", Say("Quite sure."))
    said = [(chat.member, "Monday?"), (chat.stranger, "I am away"), (chat.member, "So be it")]
    held = [await send_content(chat, "text", {"text": text}, by=who) for who, text in said]
    fetched = chat.stage.front.holds["get_message"] = asyncio.Event()
    await send_content(chat, "merge_forward", {}, forwarding=held)
    await chat.owner.send("summarise that")
    fetched.set()
    card = await (await chat.sees("They settled on Tuesday.")).until_done()
    forward = ("member", "Monday?", "stranger", "I am away", "member", "So be it")
    assert in_order(model.heard("summarise that"), *forward, "summarise that")

    await chat.owner.say("/new")
    await send_content(chat, "text", {"text": "are you sure"}, quoting=card.shown.id)
    await chat.sees("Quite sure.")
    assert "They settled on Tuesday." in model.heard("are you sure")
    assert "Monday?" not in model.heard("are you sure")


@on_slack
async def test_a_shared_card_is_read(chat, claude, model):
    model.script("are you sure", Say("Quite sure."))
    card = {"message": {"blocks": [{"type": "markdown", "text": "They settled on Tuesday."}]}}
    share = {"is_share": True, "author_name": "crewline", "text": "They", "message_blocks": [card]}
    await send_fields(chat, text="are you sure", attachments=[share])
    await chat.sees("Quite sure.")
    assert "They settled on Tuesday." in model.heard("are you sure")


@pytest.mark.platforms("slack", "lark")  # Telegram tells no bot of a deletion.
async def test_a_queued_message_can_be_taken_back(chat, workspace, latch):
    await chat.owner.say(latch.wait)
    message = await chat.owner.send("touch regretted")
    await chat.stage.until(lambda: len(chat.stage.shown) == 2)
    await chat.stage.delete(message)
    await chat.sees("Withdrawn")
    latch.open()
    await chat.owner.ask("true")
    assert not (workspace / "regretted").exists()


@on_slack
async def test_a_queued_message_can_be_corrected(chat, workspace, latch):
    await chat.owner.say(latch.wait)
    message = await chat.owner.send("touch wrong")
    await chat.stage.edit(message, "touch right")
    await chat.owner.send("/whoami")
    await chat.sees("You are")
    latch.open()
    await chat.owner.ask("true")
    assert ((workspace / "right").exists(), (workspace / "wrong").exists()) == (True, False)


@on_slack
async def test_a_sign_in_page_is_not_taken_for_the_file(chat, claude, model, workspace):
    model.script("read this", Say("I have no file."))
    chat.simulator.fail("download", "refuse", "refuse")
    await chat.owner.send("read this", files=[("plan.txt", b"go")])
    await chat.sees("I have no file.")
    await chat.sees("plan.txt")
    assert "plan.txt" in model.heard("read this")
    assert list(workspace.rglob("plan.txt")) == []


@on_lark
async def test_a_kind_that_cannot_be_read_is_named(chat, heard):
    await send_content(chat, "sticker", {"file_key": "f"})
    assert "sticker" in await chat.sees("cannot read")
    assert not heard.exists()


@with_simulator
async def test_a_long_answer_arrives_whole_and_in_valid_parts(chat):
    tables = [f"| t{number} |\n|---|\n| x |" for number in range(6)]
    chinese = "".join(chr(0x4E00 + number % 9973) for number in range(30_000))
    code = [f"print({number})  # and so on" for number in range(900)]
    rows = [f"| r{number} | {'x' * 40} |" for number in range(400)]
    header = "| row | value |\n|---|---|\n"
    fenced = "\n".join(["```py", *code, "```"])
    parts = await answer_with(
        chat, "\n\n".join([*tables, chinese, fenced, header + "\n".join(rows)])
    )
    whole = "\n".join(parts)
    assert in_order(whole, *tables)
    assert "".join(re.findall("[\u4e00-\u9fff]", whole)) == chinese
    blocks = [
        token for part in parts for token in markdown_parser().parse(part) if token.type == "fence"
    ]
    assert len(blocks) > 1
    assert {block.info for block in blocks} == {"py"}
    assert "".join(block.content for block in blocks).splitlines() == code
    assert re.findall(r"\| r\d+ .*", whole) == rows
    assert all(f"{header}| r" in part for part in parts if re.search(r"\| r\d", part))


@with_simulator
async def test_bold_stays_bold_and_a_picture_becomes_a_link(chat):
    [card] = await answer_with(chat, "**注意：**这里 ![chart](https://example.com/a.png)")
    page = markdown_parser().render(card)
    assert "<strong>注意：</strong>" in page
    assert '<a href="https://example.com/a.png">chart</a>' in page


@on_lark
async def test_an_address_that_the_audit_refuses_is_masked(chat):
    chat.stage.tenant.audits_addresses = True
    await chat.owner.send("echo 'Author: dev@example.com, on Tuesday'")
    card = await chat.sees("masked")
    assert in_order(card.text, "Author: ", ", on Tuesday")
    assert "dev@example.com" not in card


@on_lark
async def test_a_card_outlasts_the_streaming_limit(chat, workspace, latch):
    chat.bot["edit_interval"] = 0.2
    ending = "until [ -e end ]; do sleep 0.02; done"
    card = await chat.owner.say(f"echo first; {latch.wait}; echo second; {ending}; echo third")
    await card.until("first")
    chat.stage.advance(601)
    latch.open()
    assert "Working" in await card.until("second")
    (workspace / "end").touch()
    assert "first\nsecond\nthird" in await card.until_done()
    # Only the simulator's clock moved, so the bot learnt of the limit by being refused.
    assert all("300309" in refusal for refusal in chat.stage.refusals)
    chat.stage.refusals.clear()


@on_lark
async def test_a_card_id_that_stays_unknown_gives_way_to_an_ordinary_card(chat, latch):
    chat.stage.cardkit.unknown_ids = 2
    card = await chat.owner.say(f"{latch.wait}; echo answered")
    latch.open()
    assert "answered" in await card.until_done()
    assert chat.stage.cardkit.unknown_ids == 0
    assert chat.stage.tenant.messages[card.shown.id].is_patchable
    assert len(chat.stage.shown) == 1


@with_simulator
async def test_the_answer_arrives_though_its_question_is_gone(chat, workspace, latch):
    chat.settings["cards"] = {"quiet_for": "1h"}
    group = chat.group()
    script = f"touch begun; {latch.wait}; echo answered"
    message = await chat.owner.at(group).send(script, mention=True)
    await eventually((workspace / "begun").exists)
    await chat.stage.delete(message)
    latch.open()
    assert (await chat.sees("answered", where=group)).shown.thread is None


async def test_paths_bold_and_links_arrive_as_the_agent_meant_them(chat):
    url = "https://example.com/__a__/Foo_(bar)"
    [card] = await answer_with(chat, f"**命令：**make pkg/__init__.py [it](/a.py:42) {url}，好")
    page = markdown_parser().render(card)
    assert "<strong>命令：</strong>" in page
    assert "pkg/__init__.py" in page
    assert "it (<code>/a.py:42</code>)" in page
    assert f'<a href="{url}">' in page
