import pytest
from aiohttp import web

from bot.testing.lark import LarkSimulator
from connectors.errors import Refused, TryAgain, Uncertain
from connectors.model import Address, Attachment


async def read(connector, attachment):
    return b"".join([piece async for piece in connector.download(attachment)])


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("", [("a.json", b'{"code": 1}')]),
        ("look\nhere", [("报告 (1).pdf", b"x" * 300_000), ("a.txt", b"1"), ("a.txt", b"2")]),
    ],
    ids=["alone", "with text"],
)
async def test_files_arrive_in_one_message(lark, connector, heard, ann, dm, text, files):
    await lark.send(ann, dm.chat, text, files=files)
    (message,) = heard.events
    assert message.text == text
    assert [
        (attachment.name, await read(connector, attachment)) for attachment in message.attachments
    ] == files


async def test_a_download_may_fail_and_be_repeated(lark, connector, heard, ann, dm):
    resources = {("image", "img_1"): b"png"}
    await lark.send_content(ann, dm.chat, "image", {"image_key": "img_1"}, resources=resources)
    (image,) = heard.events[0].attachments
    lark.fail("download", "server_error", "lose_answer", "refuse")
    for error in (TryAgain, TryAgain, Refused):
        with pytest.raises(error):
            await read(connector, image)
    lark.advance(3 * 3600)
    assert await read(connector, image) == b"png"


async def test_a_sign_in_page_is_not_taken_for_the_file(connect):
    async def page(request):
        return web.Response(text="<h1>Sign in</h1>", content_type="text/html")

    class Intercepted(LarkSimulator):
        def routes(self):
            return [web.get("/open-apis/im/v1/messages/m/resources/f", page), *super().routes()]

    async with Intercepted() as lark:
        with pytest.raises(Refused, match="web page"):
            await read(connect(lark), Attachment(name="a.pdf", ref="m/file/f"))


async def test_an_upload_arrives_once_under_its_name(lark, connector, heard, ann, dm):
    to = Address(chat=dm.chat, thread=await lark.send(ann, dm.chat, "export it"))
    lark.fail("upload", "lose_answer")
    with pytest.raises(Uncertain):
        await connector.upload(to, name="结果.csv", content=b"1,2", key="k")
    await connector.upload(to, name="结果.csv", content=b"1,2", key="k")
    assert [(post.thread, post.files) for post in lark.shown] == [(to.thread, {"结果.csv": b"1,2"})]


@pytest.mark.parametrize("size", [0, 30 * 2**20 + 1])
async def test_a_file_that_lark_would_refuse_is_not_sent(lark, connector, dm, size):
    with pytest.raises(Refused, match="30 MB"):
        await connector.upload(dm, name="a", content=bytes(size), key="k")
    assert lark.front.calls == []
