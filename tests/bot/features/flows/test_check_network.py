from aiohttp import web
from aiohttp.test_utils import RawTestServer


async def test_a_check_gets_the_list_and_its_card_names_a_refused_host(chat, repository, maker):
    async def greet(_):
        return web.Response()

    async with RawTestServer(greet) as server:
        maker.sandbox()
        maker.section["network"] = [f"127.0.0.1:{server.port}"]
        repository.section["check"] = f"curl -sf 127.0.0.1:{server.port} && curl -sf other.test"
        repository.branch("one", new="new")
        card = await (await chat.member.say("/merge one")).until("The check failed")
    assert "The sandbox refused other.test:80" in card
