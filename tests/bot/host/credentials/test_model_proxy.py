"""The reverse proxy between two real servers on loopback. Every key is made up."""

import asyncio
import contextlib
import json
import ssl
import subprocess
import time

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from yarl import URL

from bot.base.echoes import EchoFilter
from bot.host.credentials import model_access, proxy
from bot.host.credentials.model_access import ModelAccess
from bot.host.credentials.renewal import StoredToken, Token
from bot.host.credentials.routes import Route
from bot.host.sessions.asides import unreported
from bot.host.turns.turn import Turn
from bot.link import messages as link
from bot.testing.gateway import eventually
from bot.testing.proxy import Proxy

KEY = "made-up/key-0123456789"


class Ends:
    """A provider that answers with `handle`, and an agent's client with a route to it."""

    def __init__(self, stack):
        self.stack, self.seen = stack, []
        self.handle = self.accept

    async def accept(self, request):
        return web.Response(text="fine")

    async def open(self, key=KEY, *, context=None, environ=None):
        async def provide(request):
            self.seen.append(request)
            return await self.handle(request)

        provider, tools = web.Application(), web.Application()
        provider.router.add_route("*", "/{path:.*}", provide)
        proxy.add_to(tools)
        self.far = TestServer(provider)
        await self.far.start_server(ssl=context)
        self.stack.push_async_callback(self.far.close)
        near = await self.stack.enter_async_context(TestServer(tools))
        self.client = await self.stack.enter_async_context(aiohttp.ClientSession())
        self.route = Route(
            server=str(near.make_url("")),
            provider=str(self.far.make_url("/base/")),
            requests=("POST /v1/*",),
            environ=environ or {},
        )
        self.placeholder = self.route.placeholder(key)
        self.stack.enter_context(proxy.serving([self.route]))

    async def post(self, path="/v1/messages", **headers):
        url = URL(self.route.url + path, encoded=True)
        headers = {"x-api-key": self.placeholder} | headers
        return await self.client.post(url, data=b"{}", headers=headers, allow_redirects=False)


def new_turn():
    agent, workspace = link.AgentSpec("command", (), {}, {}), link.WorkspaceSpec("/")
    return Turn(link.Start("", "", "", "", agent, workspace, "ask"), unreported)


@pytest.fixture
async def ends():
    async with contextlib.AsyncExitStack() as stack:
        yield Ends(stack)


async def test_the_key_is_added_only_where_a_key_belongs_on_one_connection(ends):
    await ends.open()
    ends.route.headers["X-Team"] = "blue"
    for _ in range(2):
        stray = {"x-note": ends.placeholder, "x-team": "red", "Host": "elsewhere.invalid"}
        await ends.post(
            "/v1/messages?beta=true", Authorization=f"Bearer {ends.placeholder}", **stray
        )
    first, second = ends.seen
    assert first.path_qs == "/base/v1/messages?beta=true"
    assert (first.headers["x-api-key"], first.headers["Authorization"]) == (KEY, f"Bearer {KEY}")
    assert (first.headers["x-note"], first.headers.getall("x-team")) == (ends.placeholder, ["blue"])
    assert first.host == f"127.0.0.1:{ends.far.port}"
    assert first.transport is second.transport


async def test_nothing_goes_on_without_the_placeholder_or_outside_the_paths(ends):
    await ends.open()
    paths = "/admin", "/v1/../x", "/v1/%2e%2e/x", "/v1/%252e%252e/x", "/v1/..%5cx", "//v1/x", ""
    assert {(await ends.post(path)).status for path in paths} == {403}
    assert (await ends.post(**{"x-api-key": "other"})).status == 401
    ends.route.name, name = "other", ends.route.name
    assert (await ends.post()).status == 401
    ends.route.name = name
    assert not ends.seen


async def test_a_redirect_is_not_followed_and_an_echo_is_masked(ends):
    async def handle(request):
        if request.path.endswith("moved"):
            raise web.HTTPTemporaryRedirect("/base/v1/there")
        return web.json_response({"error": f"Bad key {KEY}"}, status=403, headers={"X-Got": KEY})

    ends.handle = handle
    await ends.open()
    assert "redirects" in await (await ends.post("/v1/moved")).text()
    assert len(ends.seen) == 1
    answer = await ends.post()
    assert (answer.status, answer.headers["X-Got"]) == (403, "[secret]")
    assert await answer.json() == {"error": "Bad key [secret]"}


@pytest.mark.parametrize("size", [1, 7, 100])
def test_an_echo_is_found_across_pieces_and_spellings(size):
    data = f"made {KEY} {KEY.replace('/', '%2F')} made-up".encode()
    echoes = EchoFilter([KEY, "made"], is_error=False)
    passed = b"".join(echoes.feed(data[at : at + size]) for at in range(0, len(data), size))
    assert passed + echoes.rest() == b"made [secret] [secret] made-up"


async def test_an_answer_streams_and_one_that_breaks_does_not_look_complete(ends):
    is_read = asyncio.Event()

    async def handle(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"data: first\n\n")
        await is_read.wait()
        request.transport.close()
        return response

    ends.handle = handle
    await ends.open()
    answer = await ends.post()
    assert await answer.content.readuntil(b"\n\n") == b"data: first\n\n"
    is_read.set()
    with pytest.raises(aiohttp.ClientPayloadError):
        await answer.read()


async def test_it_goes_through_the_operators_proxy_and_trusts_their_authority(ends, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    make += " -addext subjectAltName=DNS:provider.test"
    subprocess.run(
        [*make.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    async with Proxy() as office:
        environ = {"HTTPS_PROXY": office.url.replace("//", "//me:proxy-password@")}
        await ends.open(context=context, environ=environ)
        ends.route.provider = f"https://provider.test:{ends.far.port}"  # Only the proxy is told.
        refused = await ends.post()
        assert (refused.status, ends.seen) == (502, [])
        assert "proxy-password" not in await refused.text()
        environ["NODE_EXTRA_CA_CERTS"] = str(certificate)
        assert await (await ends.post()).text() == "fine"
        assert office.tunnels == [f"provider.test:{ends.far.port}"] * 2


@pytest.mark.parametrize("lifetime", [-1, 3600], ids=["expired", "refused"])
async def test_sessions_renew_a_token_once_between_them(ends, tmp_path, lifetime):
    file, renewals = tmp_path / "login", []
    file.write_text(json.dumps(["old", time.time() + lifetime]))

    async def refresh():
        renewals.append("once")
        file.write_text(json.dumps(["new", time.time() + 3600]))

    async def handle(request):
        return web.Response(status=200 if request.headers["x-api-key"] == "new" else 401)

    ends.handle = handle
    await ends.open()
    tokens = [StoredToken(file, lambda text: Token(*json.loads(text)), refresh) for _ in range(3)]
    asking = (ends.post(**{"x-api-key": ends.route.placeholder(token)}) for token in tokens)
    assert [answer.status for answer in await asyncio.gather(*asking)] == [200] * 3
    assert renewals == ["once"]


async def test_a_paid_call_needs_a_turn_and_does_not_outlast_it(ends, monkeypatch):
    async def handle(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b'data: {"model": "m", "usage": {"input_tokens": 7}}\n')
        if "endless" in request.headers:
            await asyncio.Event().wait()
        return response

    monkeypatch.setattr(model_access, "GRACE", 0.01)
    ends.handle = handle
    await ends.open()
    access = ends.route.access = ModelAccess()
    assert "No turn is running" in await (await ends.post()).text()
    assert (await ends.post("/v1/messages/count_tokens")).status == 200

    access.expect_turn()
    held = asyncio.create_task(ends.post(endless="yes"))
    assert not (await asyncio.wait([held], timeout=0.1))[0]
    access.open_for(new_turn())
    await (await held).content.readline()
    assert access.close() == (link.Usage("m", 7),)
    with pytest.raises(aiohttp.ClientPayloadError):
        await held.result().read()
    assert (await ends.post()).status == 400
    assert len(ends.seen) == 2


async def test_a_call_waits_while_its_turn_is_parked_or_has_too_many(ends):
    async def handle(request):
        await may_answer.wait()
        return web.Response()

    ends.handle, may_answer = handle, asyncio.Event()
    await ends.open()
    ends.route.access = ModelAccess()
    ends.route.access.open_for(turn := new_turn())
    turn.parking.park()
    calls = asyncio.gather(*(ends.post() for _ in range(model_access.MAX_CALLS + 1)))
    await asyncio.wait([calls], timeout=0.1)
    assert not ends.seen

    turn.parking.resume()
    await eventually(lambda: len(ends.seen) >= model_access.MAX_CALLS)
    await asyncio.wait([calls], timeout=0.1)
    assert len(ends.seen) == model_access.MAX_CALLS
    may_answer.set()
    assert {answer.status for answer in await calls} == {200}
