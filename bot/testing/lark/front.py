"""What every API call goes through: tokens, injected faults and the shape of an answer."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from bot.testing.lark import scopes
from bot.testing.lark.tenant import Json, Refusal, Tenant, new_id
from bot.testing.platform import Call, Fault

TOKEN_SECONDS = 7200


@dataclass(frozen=True, slots=True)
class Ask:
    """A request, read in full."""

    path: dict[str, str]
    query: dict[str, str]
    body: Json


Endpoint = Callable[[Ask], Json | web.Response]


class Front:
    def __init__(self, tenant: Tenant) -> None:
        self.tokens: dict[str, float] = {}
        """When each token ends."""
        self.calls: list[str] = []
        """The name of the endpoint of every call that had a good token."""
        self.holds: dict[str, asyncio.Event] = {}
        """Calls to an endpoint that is named here wait for its event."""
        self._tenant = tenant

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/open-apis/auth/v3/tenant_access_token/internal", self._issue_token),
            self.route("GET", "/bot/v3/info", self._bot_info),
            self.route("GET", "/application/v6/scopes", self._list_scopes),
        ]

    def route(self, method: str, path: str, endpoint: Endpoint, *kinds: Call) -> web.RouteDef:
        """An endpoint under /open-apis that takes the faults injected for these kinds of call."""

        async def handle(request: web.Request) -> web.Response:
            try:
                self._check_token(request)
                self.calls.append(name := endpoint.__name__.lstrip("_"))
                self._check_entitlement(name)
                if name in self.holds:
                    await self.holds[name].wait()
                ask = Ask(dict(request.match_info), dict(request.query), await _body(request))
                if "post" in kinds:
                    self._tenant.count_call(name, per_second=50, per_minute=1000)
                fault = self._tenant.stage.lasting_fault(ask) or self._next_fault(kinds, ask)
                # Waiters run only when this handler yields: after the work, even if it hangs.
                self._tenant.stage.changed()
                return await _perform(request, lambda: endpoint(ask), fault)
            except Refusal as refusal:
                return self._refuse(request, refusal)
            except (KeyError, TypeError, ValueError) as error:
                return self._refuse(request, Refusal(230001, f"invalid request, ext={error!r}"))

        return web.route(method, f"/open-apis{path}", handle)

    async def _issue_token(self, request: web.Request) -> web.Response:
        body, tenant = await request.json(), self._tenant
        if refusal := tenant.next_scripted("issue_token"):
            return self._refuse(request, refusal)
        if (body.get("app_id"), body.get("app_secret")) != (tenant.app_id, tenant.app_secret):
            return self._refuse(request, Refusal(10014, "app secret invalid", status=200))
        token = new_id("t")
        self.tokens[token] = tenant.now() + TOKEN_SECONDS
        return web.json_response({"code": 0, "tenant_access_token": token, "expire": TOKEN_SECONDS})

    def _bot_info(self, ask: Ask) -> web.Response:
        bot = {"open_id": self._tenant.bot, "app_name": "Crewline", "activate_status": 2}
        return web.json_response({"code": 0, "msg": "ok", "bot": bot})

    def _list_scopes(self, ask: Ask) -> Json:
        statuses = dict.fromkeys(self._tenant.unapproved_scopes, 2)
        statuses |= dict.fromkeys(self._tenant.scopes, 1)
        return {
            "scopes": [
                {"scope_name": name, "grant_status": status, "scope_type": "tenant"}
                for name, status in sorted(statuses.items())
            ]
        }

    def _check_entitlement(self, endpoint: str) -> None:
        if refusal := self._tenant.next_scripted(endpoint):
            raise refusal
        if self._tenant.is_quota_spent:
            reason = "This month's API call quota has been exceeded"
            raise Refusal(99991403, reason, status=429, listed=False)
        if (needed := scopes.NEEDED.get(endpoint)) and self._tenant.scopes.isdisjoint(needed):
            reason = f"Access denied. One of these scopes is required: [{', '.join(needed)}]"
            raise Refusal(99991672, reason, listed=False)

    def _check_token(self, request: web.Request) -> None:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.tokens.get(token, -1) < self._tenant.now():
            raise Refusal(99991663, "Invalid access token", listed=token not in self.tokens)

    def _next_fault(self, kinds: tuple[Call, ...], ask: Ask) -> Fault | None:
        if ask.body.get("msg_type") == "file":  # An upload ends with the message that shows it.
            kinds = ("upload",)
        return next(filter(None, map(self._tenant.stage.next_fault, kinds)), None)

    def _refuse(self, request: web.Request, refusal: Refusal) -> web.Response:
        if refusal.listed:
            entry = f"{request.method} {request.path}: {refusal.code} {refusal}"
            self._tenant.stage.refusals.append(entry)
            self._tenant.stage.changed()
        headers = {"x-ogw-ratelimit-reset": "1"} if refusal.code == 99991400 else {}
        answer = {"code": refusal.code, "msg": str(refusal)}
        return web.json_response(answer, status=refusal.status, headers=headers)


async def _body(request: web.Request) -> Json:
    if request.content_type == "application/json":
        return dict(await request.json())
    form: Json = dict(await request.post())
    for name, value in form.items():
        if isinstance(value, web.FileField):
            with value.file:
                form[name] = value.file.read()
    return form


async def _perform(
    request: web.Request, work: Callable[[], Json | web.Response], fault: Fault | None
) -> web.Response:
    match fault:
        case "rate_limit":
            raise Refusal(99991400, "request trigger frequency limit", status=429, listed=False)
        case "refuse":
            raise Refusal(230035, "The bot may not do this here", listed=False)
        case "too_large":
            return web.Response(status=413, text="<h1>Too Large</h1>", content_type="text/html")
        case "server_error":
            return web.Response(status=502, text="<h1>Bad Gateway</h1>", content_type="text/html")
    result = work()
    if fault == "hang":
        await asyncio.Event().wait()
    if fault == "lose_answer" and request.transport:
        request.transport.abort()
    if isinstance(result, web.Response):
        return result
    return web.json_response({"code": 0, "msg": "success", "data": result})
