"""The proxy between servers of the test's own, with a resolver that knows only loopback."""

import asyncio
import contextlib
import socket
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.host.network.dialer import Dialer
from bot.host.network.policy import Policy
from bot.host.network.proxy import Proxy
from bot.host.network.upstream import ProxySettings
from bot.link.destinations import Destination


@pytest.fixture
async def rig(monkeypatch):
    looked_up, refused, requests, environ, tasks = [], [], [], {}, []

    def resolve(host, port, *_, **__):
        looked_up.append(host)
        if host.startswith("outside."):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", port))]

    async def echo(request):
        requests.append(request)
        return web.Response(body=await request.content.read())

    async def on_refusal(refusal):
        refused.append((refusal.destination.partition(":")[0], refusal.cause))

    async def accept():
        while True:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            proxy = Proxy(Dialer(lambda: policy, ProxySettings(environ)), on_refusal)
            tasks.append(asyncio.create_task(proxy.serve(connection)))

    async def ask(text):
        reader, writer = await asyncio.open_connection(*listener.getsockname())
        with contextlib.closing(writer):
            writer.write(text.replace("PORT", str(port)).replace("\n", "\r\n").encode())
            return (await reader.read()).decode()

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    async with RawTestServer(echo) as server:
        port = server.port
        wildcard = Destination("*.wild.test", port)
        policy = Policy(named=[Destination("named.test", port)], public=[wildcard])
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setblocking(False)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            tasks.append(asyncio.create_task(accept()))
            yield SimpleNamespace(**locals())
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


async def test_a_named_host_is_resolved_once_and_reached_both_ways(rig):
    async def pieces():
        for _ in range(20):
            yield b"x" * 50_000

    url = f"http://Named.test:{rig.port}/a?b=c"
    async with aiohttp.ClientSession(proxy=rig.url) as http:
        for body in (b"x" * 1_000_000, pieces()):
            async with http.post(url, data=body) as answer:
                assert await answer.read() == b"x" * 1_000_000
    assert rig.requests[0].raw_path == "/a?b=c"
    early = "POST / HTTP/1.1\nHost: a\nConnection: close\nContent-Length: 5\n\nearly"
    answer = await rig.ask(f"CONNECT named.test.:PORT HTTP/1.0\n\n{early}")
    assert answer.startswith("HTTP/1.1 200 OK")
    assert answer.endswith("early")
    assert rig.looked_up == ["named.test"] * 3


async def test_a_refusal_says_why_and_an_unlisted_name_is_never_looked_up(rig):
    for target, why in [
        ("CONNECT other.test:PORT", "not on the network list"),
        ("GET http://named.test:PORT@second.test:PORT/", "not on the network list"),
        ("CONNECT a.wild.test:PORT", "address of the bot's machine"),
        ("GET http://[::ffff:127.0.0.1]:PORT/", "loopback or link-local"),
    ]:
        answer = await rig.ask(f"{target} HTTP/1.1\nHost: named.test:PORT\n\n")
        assert answer.startswith("HTTP/1.1 403 The sandbox refused")
        assert answer.count(why) == 2
    assert rig.refused == [
        *(("other.test", "unlisted"), ("second.test", "unlisted")),
        *(("a.wild.test", "local"), ("127.0.0.1", "closed")),
    ]
    assert (rig.looked_up, rig.requests) == (["a.wild.test"], [])


async def test_a_bad_request_is_refused_and_reported_nowhere(rig):
    targets = "CONNECT named.test", "CONNECT *.wild.test:PORT", "CONNECT .wild.test:PORT", "GET /"
    targets += tuple(f"CONNECT {it}:PORT" for it in ("127.1", "2130706433", "0x7f000001", "0"))
    heads = [f"{it} HTTP/1.1\nHost: a\n\n" for it in (*targets, "CONNECT <@here>:1", "hello")]
    for head in (*heads, "GET http://named.test:PORT/ HTTP/1.1\nLong: " + "a" * 200_000):
        assert (await rig.ask(head)).startswith("HTTP/1.1 400 ")
    assert rig.refused == rig.looked_up == []
    answer = await rig.ask("CONNECT outside.wild.test:PORT HTTP/1.0\n\n")
    assert answer.startswith("HTTP/1.1 502 ")
    assert "not known" in answer


async def test_the_operators_proxy_gets_its_login_and_only_the_request_that_was_checked(rig):
    rig.environ["ALL_PROXY"] = f"http://me:p%40ss@127.0.0.1:{rig.port}"
    first = "GET http://outside.wild.test:PORT/a HTTP/1.1\nHost: other.test\n\n"
    answer = await rig.ask(f"{first}GET http://other.test/ HTTP/1.1\nHost: other.test\n\n")
    assert answer.count("HTTP/1.1 200") == 1
    [request] = rig.requests
    assert request.raw_path == f"http://outside.wild.test:{rig.port}/a"
    assert request.headers["Host"] == f"outside.wild.test:{rig.port}"
    assert request.headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
    assert " 403 " in await rig.ask("CONNECT inside.wild.test:PORT HTTP/1.0\n\n")
    rig.environ["ALL_PROXY"] = f"socks5://me:secret@127.0.0.1:{rig.port}"
    answer = await rig.ask(first)
    assert "not an HTTP proxy" in answer
    assert "secret" not in answer
