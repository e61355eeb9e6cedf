"""The answers that a forge may confirm with a 304, instead of sending them again."""

from collections import OrderedDict
from dataclasses import dataclass

from yarl import URL

MAX_BYTES = 32 * 1024 * 1024
_OVERHEAD = 1024


@dataclass(frozen=True, slots=True)
class Page:
    body: bytes
    etag: str = ""
    next: URL | None = None
    is_confirmed: bool = False
    """The body comes from the cache."""


class ETagCache:
    """Forgets the page that was used longest ago."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._pages = OrderedDict[URL, Page]()
        self._room = max_bytes

    def get(self, url: URL) -> Page | None:
        return self._pages.get(url)

    def put(self, url: URL, page: Page) -> None:
        self._drop(url)
        if page.etag:
            self._pages[url] = page
            self._room -= len(page.body) + _OVERHEAD
        while self._room < 0:
            self._drop(next(iter(self._pages)))

    def _drop(self, url: URL) -> None:
        if page := self._pages.pop(url, None):
            self._room += len(page.body) + _OVERHEAD
