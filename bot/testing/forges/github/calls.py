"""A request to GitHub's API as a handler sees it, and what the handler gives back."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from yarl import URL

T = TypeVar("T")

REPO = "/repos/{owner}/{repo}"


class GitHubError(Exception):
    def __init__(self, status: int, message: str, detail: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body: dict[str, Any] = {
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
        }
        if detail:
            self.body["errors"] = [{"code": "custom", "message": detail}]


def invalid(detail: str) -> GitHubError:
    return GitHubError(422, "Validation Failed", detail)


def found(thing: T | None) -> T:
    if thing is None:
        raise GitHubError(404, "Not Found")
    return thing


@dataclass(kw_only=True)
class ApiCall:
    """A handler sets `status` and `headers`, and returns the body."""

    by: str
    url: URL
    path: Mapping[str, str]
    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)

    @property
    def repository(self) -> str:
        return f"{self.path['owner']}/{self.path['repo']}"

    def page_of(self, items: Sequence[T]) -> Sequence[T]:
        size = min(int(self.url.query.get("per_page", 30)), 100)
        page = int(self.url.query.get("page", 1))
        last = -(-len(items) // size)
        links = {"prev": page - 1, "first": 1} if page > 1 else {}
        links |= {"next": page + 1, "last": last} if page < last else {}
        if links:
            self.headers["Link"] = ", ".join(
                f'<{self.url.update_query(page=number)}>; rel="{relation}"'
                for relation, number in links.items()
            )
        return items[(page - 1) * size : page * size]


Operations = dict[tuple[str, str], Callable[[ApiCall], Awaitable[Any]]]
"""By method and path, as GitHub's OpenAPI description spells them."""
