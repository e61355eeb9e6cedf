"""Fails any test in which the Lark simulator gets or sends something that the SDK's models deny."""

import json

import pytest
from aiohttp import web

from bot.testing.lark import LarkSimulator
from bot.testing.lark.push import Push
from tests.harness import lark_models


@pytest.fixture(autouse=True)
def lark_mismatches():
    """What was wrong so far. A test that sends something wrong on purpose clears it."""
    found, routes, envelope = [], LarkSimulator.routes, Push.envelope

    def checked_routes(simulator):
        every = [*routes(simulator), web.route("*", "/open-apis/{unknown:.*}", _not_found)]
        return [
            route if route.path == "/ws/v2" else _checked(route, found.extend) for route in every
        ]

    def checked_envelope(*arguments):
        found.extend(lark_models.of_event(made := envelope(*arguments)))
        return made

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LarkSimulator, "routes", checked_routes)
        patch.setattr(Push, "envelope", checked_envelope)
        yield found
    assert not found, "the traffic with Lark does not fit lark-oapi's models"


def _checked(route, report):
    async def handle(request):
        call, is_form = (request.method, request.path), request.content_type != "application/json"
        if is_form:
            form = (await request.post()).items()
            body = {name: b"" if isinstance(one, web.FileField) else one for name, one in form}
        else:
            body = await request.json()
        report(lark_models.of_request(*call, request.query.items(), body, is_form=is_form))
        response = await route.handler(request)
        if response.content_type == "application/json":
            report(lark_models.of_answer(*call, json.loads(response.body)))
        return response

    return web.route(route.method, route.path, handle)


async def _not_found(request):
    return web.Response(status=404, text="404 page not found")
