"""The SDK's app registration, sent through our session so that the proxy and the CA apply."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from connectors.errors import ConnectorError, TryAgain
from connectors.guide import SetupError
from connectors.lark import failures, sdk
from connectors.lark.api import CALL_SECONDS
from connectors.lark.payload import Json, parse, part, string
from connectors.network import Network

URLS = ("https://accounts.feishu.cn", "https://accounts.larksuite.com")
"""A registration starts at the first address, and moves to the last when a Lark tenant scans."""
_ATTEMPTS, _PAUSE = 3, 0.5
_KNOWN_ERRORS = (
    "slow_down",
    "access_denied",
    "expired_token",
    "invalid_grant",
    "invalid_request",
    "invalid_client",
    "unauthorized_client",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Registered:
    app_id: str
    app_secret: str = field(repr=False)
    owner: str | None
    is_lark: bool


async def register(
    network: Network, urls: Sequence[str], addons: Mapping[str, Any], show: Callable[[str], None]
) -> Registered:
    registration, statuses = await sdk.load("scene.registration"), list[str]()
    urls = [url.rstrip("/") for url in urls or URLS]
    flow = registration._AsyncFlow(
        on_qr_code=lambda code: show(code["url"]),
        on_status_change=lambda change: statuses.append(change["status"]),
        source="crewline",
        domain=urls[0],
        lark_domain=urls[-1],
        app_preset={"name": "Crewline"},
        addons=addons,
    )
    async with network.session() as session:
        flow._post = post = _Poster(session, lambda: flow._base_url + registration._ENDPOINT)
        try:
            result = await flow.run()
        except registration.AppAccessDeniedError:
            raise SetupError("The request was declined, so no app was created.") from None
        except registration.AppExpiredError:
            raise SetupError(
                f"The code expired before anyone confirmed it.{post.trouble}"
            ) from None
        except (registration.RegisterAppError, ConnectorError, KeyError) as error:
            raise SetupError(
                f"The registration failed: {error}\n"
                "Try again, or create the app in the developer console and give its id and secret."
            ) from None
    person = part(result, "user_info")
    return Registered(
        app_id=result["client_id"],
        app_secret=result["client_secret"],
        owner=string(person, "open_id") or None,
        is_lark=string(person, "tenant_brand") == "lark" or "domain_switched" in statuses,
    )


class _Poster:
    """Sends the registration's requests, and gets them past Lark's passing faults."""

    def __init__(self, session: aiohttp.ClientSession, url: Callable[[], str]) -> None:
        self.trouble = ""
        self._session = session
        self._url = url

    async def __call__(self, form: Mapping[str, str]) -> Json:
        if form["action"] == "poll":
            return await self._poll(form)
        for _ in range(_ATTEMPTS - 1):
            with suppress(TryAgain):
                return await self._send(form)
            await asyncio.sleep(_PAUSE)
        return await self._send(form)

    async def _poll(self, form: Mapping[str, str]) -> Json:
        """Whatever is not a known error counts as a wait, which ends when the code expires."""
        try:
            answer, self.trouble = await self._send(form), ""
        except TryAgain as error:
            answer, self.trouble = {}, f" The last attempt to ask Lark failed: {error}"
        is_known = answer.get("error") in _KNOWN_ERRORS
        return answer if is_known else answer | {"error": "authorization_pending"}

    async def _send(self, form: Mapping[str, str]) -> Json:
        with failures.translated():
            async with (
                asyncio.timeout(CALL_SECONDS),
                self._session.post(self._url(), data=form) as response,
            ):
                answer = parse(await response.read())
        if not answer or response.status >= 500 or (answer.get("code") and "error" not in answer):
            raise failures.from_page(response.status)
        return answer
