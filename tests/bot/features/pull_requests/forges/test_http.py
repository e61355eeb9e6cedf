"""The HTTP client that all forges share."""

import json
from contextlib import AsyncExitStack

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from bot.features.pull_requests.forges import http
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.etags import ETagCache, Page
from bot.features.pull_requests.forges.http import Api, Rejected
from bot.features.pull_requests.forges.rate_limits import pause_after
from connectors.network import Network

TOKEN = "made-up-token"
DATE = {"Date": "Sun, 09 Sep 2001 02:46:40 GMT"}  # 1,000,003,600


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def api(forge, stack):
    api = Api(forge.api_url, Network({}), f"Bearer {forge.token}")
    stack.push_async_callback(api.close)
    return api


@pytest.fixture
def serve(stack):
    """Starts a server that answers with a function. Returns a client, its address and requests."""

    async def serve(answer):
        async def handle(request):
            requests.append(request)
            return answer(request)

        requests = []
        url = str((await stack.enter_async_context(RawTestServer(handle))).make_url(""))
        api = Api(url, Network({}), f"Bearer {TOKEN}")
        stack.push_async_callback(api.close)
        return api, url, requests

    return serve


async def test_pages_are_followed_and_cost_nothing_while_they_stay_the_same(forge, api):
    async def texts():
        comments = await api.pages(f"/repos/acme/app/issues/{number}/comments")
        return [comment["body"] for comment in comments]

    number, _ = await forge.open_issue("Slow", "")
    expected = [f"Comment {n}" for n in range(100)]
    for text in expected:
        await forge.comment(number, text, on_issue=True)
    assert await texts() == expected
    await forge.comment(number, "Alone on the next page", on_issue=True)
    assert await texts() == [*expected, "Alone on the next page"]
    charged = forge.charged
    assert len(await texts()) == 101
    assert forge.charged == charged
    assert [request.status for request in forge.requests] == [200, 304, 200, 304, 304]


async def test_nothing_is_sent_until_a_limit_is_over(forge, api, pass_time):
    forge.hourly_limit = 1
    await api.get("/user")
    with pytest.raises(Unavailable) as limited:
        await api.get("/user")
    assert 3500 < limited.value.after < 3602
    assert len(forge.requests) == 1

    pass_time(3602)
    forge.hourly_limit = 5000
    forge.fail("GET", "/user", "rate_limit")
    with pytest.raises(Unavailable, match="secondary rate limit") as limited:
        await api.get("/user")
    pass_time(limited.value.after)
    assert (await api.get("/user"))["login"] == "crew-bot"


@pytest.mark.parametrize(
    ("status", "headers", "reason", "seconds"),
    [
        (200, {"X-RateLimit-Remaining": "1", "X-RateLimit-Reset": "1000003700"}, "", 0),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1000003700"}, "", 100),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1000000001"}, "", 1),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": "20", "Retry-After": "5"}, "", 20),
        (503, {"Retry-After": "Sun, 09 Sep 2001 02:47:10 GMT"}, "", 30),
        (429, {"Retry-After": "999999999"}, "", 3660),
        (429, {}, "", 60),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (403, {}, "Resource not accessible", 0),
    ],
)
def test_the_pause_that_an_answer_asks_for(status, headers, reason, seconds):
    assert pause_after(status, DATE | headers, reason) == seconds


@pytest.mark.parametrize(
    ("status", "body", "error", "text"),
    [
        (401, {"message": f"Bad token {TOKEN}"}, NoAccess, r"^Bad token \*\*\*$"),
        (403, {"error": "insufficient_scope"}, NoAccess, "^insufficient_scope$"),
        (404, "<html>", NotFound, "^HTTP 404$"),
        (422, {"message": "Failed", "errors": [{"message": "Why"}]}, Rejected, "^Failed: Why$"),
        (400, {"message": {"title": ["is too long"]}}, Rejected, "^title is too long$"),
        (502, "<html>", Unavailable, "HTTP 502"),
        (200, "<html>", Unavailable, "no JSON"),
        (200, "1" * 2000, ForgeError, "more than"),
    ],
)
async def test_a_failure_says_why(serve, monkeypatch, status, body, error, text):
    monkeypatch.setattr(http, "MAX_BODY", 1000)
    sent = body if isinstance(body, str) else json.dumps(body)
    api, _, _ = await serve(lambda request: web.Response(status=status, text=sent))
    with pytest.raises(error, match=text):
        await api.send("POST", "/things", {})


async def test_an_answer_that_never_comes_has_a_deadline(forge, api, monkeypatch):
    monkeypatch.setattr(http, "DEADLINE", 0.05)
    forge.fail("GET", "/user", "hang")
    with pytest.raises(Unavailable, match="did not answer"):
        await api.get("/user")


async def test_the_token_stays_with_its_origin_and_endless_answers_end(serve):
    def answer(request):
        onward = {"/away": f"{other}/log", "/circle": "/circle", "/renamed": "/method"}
        if request.path in onward:
            return web.Response(status=301, headers={"Location": onward[request.path]})
        if request.path == "/method":
            return web.json_response(request.method)
        page = int(request.query.get("page", 1))
        link = {"Link": f'<{other}/list?page={page + 1}>; rel="next"'}
        return web.json_response([page], headers=link)

    _, other, elsewhere = await serve(lambda request: web.Response(text="début\nmiddle\nend\n"))
    api, _, _ = await serve(answer)
    assert await api.pages("/list", most=3) == [1, 2, 3]
    assert await api.send("POST", "/renamed", {}) == "POST"
    for call, why in [("/away", "redirects to"), ("/circle", "circle"), ("/list", "100 pages")]:
        with pytest.raises(ForgeError, match=why):
            await api.pages(call)
    assert not elsewhere
    assert await api.tail("/away", 15) == "middle\nend\n"
    assert ["Authorization" in request.headers for request in elsewhere] == [False]


def test_the_cache_forgets_the_page_that_was_used_longest_ago():
    cache, page = ETagCache(25_000), Page(bytes(10_000), "tag")
    for name in "abac":
        cache.put(URL(name), page)
    assert [name for name in "abc" if cache.get(URL(name))] == ["a", "c"]
