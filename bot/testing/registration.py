"""What setting an app up needs of the simulators: Lark's registration, and Slack's scopes."""

import base64
import gzip
import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qs, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.testing.lark import LarkSimulator
from bot.testing.slack import SlackSimulator

_CODE = "made-up-device-code"


class LarkWithRegistration(LarkSimulator):
    """Its `url` is also where apps are registered, and `url`/lark where a Lark tenant's are."""

    brand = "feishu"
    code_lasts: float = 600
    failing_polls = 0
    """How many of the next polls a gateway answers in Lark's place."""
    _outcome: dict[str, Any] | None = None

    def routes(self) -> Sequence[web.RouteDef]:
        path = "/oauth/v1/app/registration"
        ours = (web.post(route, self._register) for route in (path, f"/lark{path}"))
        return [*super().routes(), *ours]

    def scan(self, link: str, person: str) -> Any:
        """Confirm the app behind a QR code. Returns the scopes and events that it asks for."""
        user = {"open_id": person, "tenant_brand": self.brand}
        app = {"client_id": self.tenant.app_id, "client_secret": self.tenant.app_secret}
        self._outcome = {**app, "user_info": user}
        (addons,) = parse_qs(urlsplit(link).query)["addons"]
        return json.loads(gzip.decompress(base64.urlsafe_b64decode(addons + "==")))

    def decline(self) -> None:
        self._outcome = {"error": "access_denied"}

    async def _register(self, request: web.Request) -> web.Response:
        form = await request.post()
        if form["action"] == "init":
            return web.json_response({"supported_auth_methods": ["client_secret"]})
        if form["action"] == "begin":
            self._outcome, link = None, f"{self.url}/page/launcher?user_code=MADE-UP"
            code = {"device_code": _CODE, "verification_uri_complete": link}
            return web.json_response({**code, "interval": 0.05, "expires_in": self.code_lasts})
        if self.failing_polls:
            self.failing_polls -= 1
            return web.Response(status=502, text="<h1>Bad Gateway</h1>", content_type="text/html")
        answer = self._outcome or {"error": "authorization_pending"}
        if form["device_code"] != _CODE:
            answer = {"error": "invalid_grant"}
        elif "client_id" in answer and self.brand == "lark" and "/lark/" not in request.path:
            answer = {"error": "authorization_pending", "user_info": {"tenant_brand": "lark"}}
        return web.json_response(answer, status=400 if "error" in answer else 200)


class SlackWithScopes(SlackSimulator):
    """It names the app's scopes in each answer's header, as Slack does, but enforces none."""

    scopes: Sequence[str] = ()

    def routes(self) -> Sequence[web.RouteDef]:
        return [
            web.route(route.method, route.path, self._telling(route.handler))
            if route.path.startswith("/api/")
            else route
            for route in super().routes()
        ]

    def install(self, link: str) -> None:
        """Install the app whose manifest is in this link."""
        (manifest,) = parse_qs(urlsplit(link).query)["manifest_json"]
        self.scopes = json.loads(manifest)["oauth_config"]["scopes"]["bot"]

    def _telling(self, handler: Any) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            response: web.StreamResponse = await handler(request)
            response.headers["x-oauth-scopes"] = ",".join(self.scopes)
            return response

        return handle
