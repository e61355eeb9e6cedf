"""The SDK's app registration, sent through our session so that the proxy and the CA apply."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from connectors.errors import ConnectorError
from connectors.guide import SetupError
from connectors.lark import failures, sdk
from connectors.lark.api import CALL_SECONDS
from connectors.lark.payload import Json, parse, part, string
from connectors.network import Network

URLS = ("https://accounts.feishu.cn", "https://accounts.larksuite.com")
"""A registration starts at the first address, and moves to the last when a Lark tenant scans."""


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

        async def post(form: Mapping[str, str]) -> Json:
            url = flow._base_url + registration._ENDPOINT
            with failures.translated():
                async with asyncio.timeout(CALL_SECONDS), session.post(url, data=form) as response:
                    if answer := parse(await response.read()):
                        return answer
            raise failures.from_page(response.status)

        flow._post = post
        try:
            result = await flow.run()
        except registration.AppAccessDeniedError:
            raise SetupError("The request was declined, so no app was created.") from None
        except registration.AppExpiredError:
            raise SetupError("The code expired before anyone confirmed it.") from None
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
