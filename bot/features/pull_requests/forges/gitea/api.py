"""Gitea's REST API, and the paths of one repository in it."""

from typing import Any
from urllib.parse import quote

from bot.features.pull_requests.forges.errors import ForgeError
from bot.features.pull_requests.forges.http import MAX_PAGES, Api
from bot.features.pull_requests.forges.model import Repository
from connectors.network import Network

PREFIX = "/api/v1"
PAGE_SIZE = 50


class GiteaApi(Api):
    def __init__(self, repository: Repository, token: str, network: Network) -> None:
        self.site = repository.api_url.removesuffix(PREFIX)
        """The address of its pages and of git."""
        self.name = repository.name
        self.repo = repo_path(repository.name)
        super().__init__(self.site, network, f"token {token}", page_size=("limit", PAGE_SIZE))

    async def unlinked_pages(self, path: str, *, key: str = "") -> list[Any]:
        """All of a list whose pages do not link to the next one.

        A short page need not be the last: a server has its own limit, and hides some items.
        """
        items: dict[int, Any] = {}
        for page in range(1, MAX_PAGES + 1):
            body = await self.get(path, {"limit": PAGE_SIZE, "page": page})
            found = {item["id"]: item for item in (body.get(key) if key else body) or ()}
            if found.keys() <= items.keys():
                return [*items.values()]
            items |= found
        raise ForgeError(f"{self.site} has more than {MAX_PAGES} pages for {path}.")


def repo_path(name: str) -> str:
    return f"{PREFIX}/repos/{quote(name)}"
