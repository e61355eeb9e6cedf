"""Who we are on GitHub: the owner of a token, or an app whose tokens last an hour."""

import asyncio
import time
from datetime import datetime

from bot.config.forges import GitHubApp
from bot.features.pull_requests.forges.errors import NoAccess, NotFound
from bot.features.pull_requests.forges.http import Api
from bot.features.pull_requests.forges.model import Repository
from connectors.network import Network

HEADERS = {"Accept": "application/vnd.github+json"}
RENEW_BEFORE = 600
"""Seconds that a token still has when it is handed out, which is enough for a long push."""


class Installation:
    """An app, as it is installed on a repository."""

    def __init__(self, repository: Repository, app: GitHubApp, network: Network) -> None:
        self._name = repository.name
        self._app = app
        self._api = Api(repository.api_url, network, self._jwt, headers=HEADERS)
        self._lock = asyncio.Lock()
        self._token, self._renew_at = "", 0.0

    async def close(self) -> None:
        await self._api.close()

    async def login(self) -> str:
        return f"{(await self._api.get('/app'))['slug']}[bot]"

    async def token(self) -> str:
        async with self._lock:
            if time.time() >= self._renew_at:
                await self._renew()
            return self._token

    def forget_token(self) -> None:
        self._renew_at = 0

    async def _renew(self) -> None:
        try:
            number = self._app.installation
            number = number or (await self._api.get(f"/repos/{self._name}/installation"))["id"]
            issued = await self._api.send("POST", f"/app/installations/{number}/access_tokens")
        except NotFound:
            raise NoAccess(f"The GitHub App is not installed on {self._name}.") from None
        self._token = issued["token"]
        self._renew_at = datetime.fromisoformat(issued["expires_at"]).timestamp() - RENEW_BEFORE

    async def _jwt(self) -> str:
        import jwt

        # GitHub allows ten minutes. The margins are for a clock that is a little wrong.
        now = int(time.time())
        claims = {"iss": self._app.id, "iat": now - 60, "exp": now + 480}
        key = self._app.private_key.get_secret_value()
        try:
            return f"Bearer {jwt.encode(claims, key, 'RS256')}"
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            why = "`forge.app.private_key` is not the text of the app's .pem file."
            raise NoAccess(why) from None
