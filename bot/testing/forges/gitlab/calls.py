"""A request to GitLab's API as a handler sees it, and the objects that many answers share."""

import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from yarl import URL

T = TypeVar("T")
Json = dict[str, Any]

PROJECT = "/projects/{project}"


class GitLabError(Exception):
    def __init__(self, status: int, message: Any) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


def found(thing: T | None, what: str = "") -> T:
    if thing is None:
        raise GitLabError(404, f"404 {what} Not Found" if what else "404 Not found")
    return thing


def id_of(name: str) -> int:
    """The id of an account or a project."""
    return zlib.crc32(name.encode())


def user(login: str) -> Json:
    return {"id": id_of(login), "username": login, "name": login.title(), "state": "active"}


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass(kw_only=True)
class GitLabCall:
    """A handler sets `status` and `headers`, and returns the body. A text is sent as it is."""

    by: str
    url: URL
    path: Mapping[str, str]
    body: Json
    project: str = ""
    """The name of the project in the path."""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    def required(self, key: str) -> Any:
        if not (value := self.body.get(key)):
            raise GitLabError(400, f"{key} is missing")
        return value

    def page_of(self, items: Sequence[T]) -> Sequence[T]:
        size = min(int(self.url.query.get("per_page", 20)), 100)
        page, last = int(self.url.query.get("page", 1)), max(-(-len(items) // size), 1)
        links = {"first": 1, "last": last} | ({"next": page + 1} if page < last else {})
        self.headers |= {
            "X-Page": str(page),
            "X-Per-Page": str(size),
            "X-Next-Page": str(links.get("next", "")),
            "X-Total": str(len(items)),
            "X-Total-Pages": str(last),
            "Link": ", ".join(
                f'<{self.url.update_query(page=number)}>; rel="{relation}"'
                for relation, number in links.items()
            ),
        }
        return items[(page - 1) * size : page * size]


Routes = dict[tuple[str, str], Callable[[GitLabCall], Awaitable[Any]]]
