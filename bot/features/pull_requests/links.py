"""Finds the links to pull requests and issues in a message."""

import re
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from bot.config import forge_addresses as addresses
from bot.features.pull_requests.forges.model import Repository
from connectors.network import is_loopback

_LINK = re.compile(
    r"(?:(?P<scheme>https?)://|(?<![\w.@/-])(?=[\w-]+\.))"
    r"(?P<host>(?:[\w.-]{1,253}|\[[\da-f:]{2,45}\])(?::\d{1,5})?)"
    r"/(?P<repository>[\w.-]{1,255}(?:/[\w.-]{1,255}){1,21}?)(?:/-)?"
    r"/(?P<page>pulls?|merge_requests|issues|work_items)/(?P<number>[1-9]\d{0,8})(?![a-z\d])",
    re.ASCII | re.IGNORECASE,
)
_LABEL = re.compile(r"\[[^\[\]]*\](?=\(https?://)|(?<=\w)\|[^<>|]*>")
"""What a link is shown as may look like another address."""


class Link(Struct, frozen=True):
    kind: Literal["pull_request", "issue"]
    host: str
    """In lower case, and with the port if it names one."""
    repository: str
    """Such as `acme/app`. If a forge is served below a folder, that comes first."""
    number: int
    url: str
    """The address without a tab, a query or an anchor."""

    def is_in(self, repository: Repository) -> bool:
        web = urlsplit(addresses.web_url_of(repository.api_url))
        hosts = {_server(web.netloc)}
        # The address of a tunnel or a proxy does not tell where the pages are.
        if is_loopback(web.hostname or "") or web.geturl() == repository.api_url:
            hosts |= {
                host for host, kind in addresses.PUBLIC_HOSTS.items() if kind == repository.kind
            }
        path = f"{web.path}/{repository.name}".lstrip("/")
        return _server(self.host) in hosts and self.repository.lower() == path.lower()


def find(text: str) -> list[Link]:
    """The links in Markdown or plain text, each once and in order."""
    links: dict[tuple[str, str, str, int], Link] = {}
    for found in _LINK.finditer(_LABEL.sub(" ", text).replace("\\_", "_")):
        kind: Literal["pull_request", "issue"]
        kind = "issue" if found["page"].lower() in ("issues", "work_items") else "pull_request"
        host, name, number = found["host"].lower(), found["repository"], int(found["number"])
        url = found[0] if found["scheme"] else f"https://{found[0]}"
        links.setdefault((kind, host, name.lower(), number), Link(kind, host, name, number, url))
    return list(links.values())


def _server(host: str) -> str:
    """One spelling for the names of the same server."""
    host = re.sub(r"^www\.|:(?:80|443)$", "", host.lower())
    return re.sub(r"^(?:127\.0\.0\.1|\[::1\])(?=:|$)", "localhost", host)
