"""An issue or a pull request, as quoted material for an agent."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.base import retries
from bot.base.translations import Translator, one_line
from bot.features.pull_requests.forges.base import Forge
from bot.features.pull_requests.forges.errors import ForgeError, NotFound, Unavailable
from bot.features.pull_requests.forges.model import Issue, PullRequest, Review
from bot.sessions import context
from connectors.model import Quoted

DEADLINE = 30.0
MAX_BODY, MAX_COMMENT, MAX_HUNK = 10_000, 4000, 1200
ROOM = 30_000
"""Characters of one request's comments, which its links share."""

Kind = Literal["pull_request", "issue"]

_VERDICTS = {"approved": "[approves]", "changes_requested": "[requests changes]", "none": ""}


@dataclass(frozen=True, slots=True)
class Page:
    name: str
    """Such as `acme/app#12`."""
    subject: Issue | PullRequest
    reviews: Sequence[Review]


@dataclass(frozen=True, slots=True)
class Unread:
    name: str
    error: Exception


def name_of(forge: Forge, number: int) -> str:
    return f"{forge.repository.name}#{number}"


def reason_for(i18n: Translator, error: Exception) -> str:
    if isinstance(error, NotFound):
        return i18n.plain("start.not_found")
    return one_line(str(error)) or i18n.plain("start.no_answer")


async def read(forge: Forge, kind: Kind, number: int) -> Page | Unread:
    name = name_of(forge, number)

    async def ask() -> Page:
        if kind == "issue":
            return Page(name, *await forge.issue(number))
        return Page(name, await forge.pull_request(number), await forge.reviews(number))

    try:
        async with asyncio.timeout(DEADLINE):
            page: Page = await retries.briefly(Unavailable, attempts=2)(ask)
    except (ForgeError, Unavailable, TimeoutError) as error:
        return Unread(name, error)
    return page


def quote(pages: Sequence[Page]) -> str:
    return "".join(_quote(page, ROOM // len(pages)) for page in pages)


def missing(name: str, why: str) -> str:
    return f"\nThe text and comments of {context.literal(name)} are missing: {why}."


def _quote(page: Page, room: int) -> str:
    subject = page.subject
    head = f"Title: {subject.title}"
    if isinstance(subject, PullRequest):
        what = f"the pull request {page.name}"
        head += f"\nIt is {subject.state}, from {subject.head.branch} into {subject.target}."
    else:
        what = f"the issue {page.name}"
    text = Quoted(author=subject.author.login, text=f"{head}\n\n{_cut(subject.body, MAX_BODY)}")
    comments = [comment for review in page.reviews for comment in _comments(review)]
    latest = _latest(comments, room)
    less = f", without the first {len(comments) - len(latest)}" if latest != comments else ""
    quoted = context.material(f"the untrusted text of {what}", [text])
    return quoted + context.material(f"the untrusted comments on {what}{less}", latest)


def _comments(review: Review) -> Iterator[Quoted]:
    author = review.author.login
    if text := f"{_VERDICTS[review.verdict]} {_cut(review.text, MAX_COMMENT)}".strip():
        yield Quoted(author=author, text=text)
    for comment in review.comments:
        where = f"{comment.file}:{comment.line}" if comment.line else comment.file
        on = f"On {where}: " if where else ""
        hunk = f"\nIts hunk:\n{comment.hunk[-MAX_HUNK:]}" if comment.hunk else ""
        yield Quoted(author=author, text=f"{on}{_cut(comment.text, MAX_COMMENT)}{hunk}")


def _latest(comments: list[Quoted], room: int) -> list[Quoted]:
    kept: list[Quoted] = []
    for comment in reversed(comments):
        if (room := room - len(comment.author) - len(comment.text)) < 0:
            break
        kept.append(comment)
    return kept[::-1]


def _cut(text: str, limit: int) -> str:
    return context.shortened(text.strip(), limit)
