import ssl

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from bot.testing.proxy import Proxy
from bot.testing.slack import SlackSimulator
from connectors.card import Card
from connectors.errors import Gone, Refused, TryAgain
from connectors.model import Address, Attachment
from connectors.slack.files import may_see_token


async def fetch(connector, attachment):
    return b"".join([chunk async for chunk in connector.download(attachment)])


@pytest.fixture
async def attachment(slack, listening, recorder, owner, channel):
    await slack.send(owner, channel, "", files=[("../报告 (1)?.pdf", b"%PDF" * 50_000)])
    return recorder.events[0].attachments[0]


async def test_download(connector, attachment):
    assert (attachment.name, attachment.size) == ("../报告 (1)?.pdf", 200_000)
    assert await fetch(connector, attachment) == b"%PDF" * 50_000


async def test_a_file_known_only_by_its_id_is_looked_up(slack, connector):
    file = slack.workspace.file("a.txt", 2, b"hi")
    assert await fetch(connector, Attachment(name="a.txt", ref=file.id)) == b"hi"


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        ("refuse", Refused, "sign-in page"),
        ("rate_limit", TryAgain, "rate"),
        ("server_error", TryAgain, "500"),
        ("lose_answer", TryAgain, "broke"),
    ],
)
async def test_a_failed_download(slack, connector, attachment, fault, error, words):
    slack.fail("download", fault)
    with pytest.raises(error, match=words):
        await fetch(connector, attachment)


async def test_a_deleted_file_is_gone(slack, connector, attachment):
    slack.workspace.files.clear()
    with pytest.raises(Gone):
        await fetch(connector, attachment)


@pytest.mark.parametrize(
    ("url", "may"),
    [
        ("https://files.slack.com/a", True),
        ("https://files.slack.com:443/a", True),
        ("https://slack.test:8443/a", True),
        ("https://slack.test/a", False),
        ("http://files.slack.com/a", False),
        ("https://files.slack.com.example.com/a", False),
        ("https://files.slack.com@example.com/a", False),
    ],
)
def test_who_may_see_the_token(url, may):
    assert may_see_token(URL(url), api_url="https://slack.test:8443/api/") is may


async def test_the_token_stays_at_home(slack, connect):
    tokens = []

    async def serve(request):
        tokens.append((request.path, "Authorization" in request.headers))
        onward = {"/a": "/b", "/b": str(away.make_url("/c")), "/loop": "/loop"}
        if request.path in onward:
            raise web.HTTPFound(onward[request.path])
        return web.Response(text="<p>a real page</p>", content_type="text/html")

    async with RawTestServer(serve) as home, RawTestServer(serve) as away:
        connector = connect(slack, api_url=str(home.make_url("/api/")))
        with pytest.raises(Refused, match="only a link"):
            await fetch(connector, Attachment(name="a", ref=str(away.make_url("/c"))))
        page = Attachment(name="a.html", ref=str(home.make_url("/a")), size=18)
        assert await fetch(connector, page) == b"<p>a real page</p>"
        assert tokens == [("/a", True), ("/b", True), ("/c", False)]
        with pytest.raises(Refused, match="too many"):
            await fetch(connector, Attachment(name="a", ref=str(home.make_url("/loop"))))


async def test_upload(slack, connector, here, owner):
    root = await connector.post(here, Card(text="root"), key="root")
    large = b"x" * 3_000_000
    await connector.upload(
        Address(chat=here.chat, thread=root.id), name="结果.csv", content=large, key="1"
    )
    await connector.upload(Address(chat=owner, to_person=True), name="b", content=b"b", key="2")
    assert [(shown.chat, shown.thread, shown.files) for shown in slack.shown[1:]] == [
        (here.chat, root.id, {"结果.csv": large}),
        (slack.direct_chat(owner), None, {"b": b"b"}),
    ]


@pytest.mark.parametrize("fault", ["lose_answer", "server_error", "rate_limit"])
async def test_an_upload_tried_again_after_a_restart_arrives_once(slack, connect, here, fault):
    slack.fail("upload", fault)
    with pytest.raises(TryAgain):
        await connect(slack).upload(here, name="a", content=b"a", key="k")
    await connect(slack).upload(here, name="a", content=b"a", key="k")
    assert [shown.files for shown in slack.shown] == [{"a": b"a"}]
    assert slack.refusals == []


async def test_an_empty_file_is_refused(connector, here):
    with pytest.raises(Refused, match="empty"):
        await connector.upload(here, name="a", content=b"", key="k")


async def test_everything_goes_through_the_proxy_and_trusts_the_private_ca(
    connect, listen, recorder, tmp_path
):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("slack.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    async with Proxy() as proxy, SlackSimulator(tls=tls, hostname="slack.test") as slack:
        with pytest.raises(TryAgain, match="CERTIFICATE_VERIFY_FAILED"):
            await connect(slack, {"HTTPS_PROXY": proxy.url}).listen(recorder)

        environ = {"HTTPS_PROXY": proxy.url, "SSL_CERT_FILE": str(tmp_path / "ca.pem")}
        connector, owner = connect(slack, environ), slack.person("owner")
        listening = await listen(connector)
        await slack.send(owner, chat := slack.direct_chat(owner), "", files=[("in", b"in")])
        assert await fetch(connector, recorder.events[0].attachments[0]) == b"in"
        await connector.upload(Address(chat=chat), name="out", content=b"out", key="k")
        assert slack.shown[0].files == {"out": b"out"}
        assert set(proxy.tunnels) == {f"slack.test:{slack.port}"}
        await slack.ask_to_reconnect()
        await listening
        await connector.aclose()


@pytest.mark.usefixtures("unlike_slack")  # Its types do not list the mode of a canvas.
async def test_a_canvas_is_read_as_a_page(slack, connector, listening, recorder, owner, channel):
    canvas = slack.workspace.file("Plan", 9000, b"<h1>Plan</h1>")
    canvas.is_canvas = True
    files = [slack.describe(canvas, slack.workspace.users[owner])]
    await slack.send(owner, channel, "", fields={"subtype": "file_share", "files": files})
    [attachment] = recorder.events[0].attachments
    assert (attachment.name, await fetch(connector, attachment)) == ("Plan.html", b"<h1>Plan</h1>")
    slack.withhold("files.info", "files:read")
    with pytest.raises(Refused, match="files:read"):
        await fetch(connector, attachment)
