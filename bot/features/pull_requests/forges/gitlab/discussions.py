"""Reads discussions as reviews, and posts a review as discussions.

GitLab's API has no review. Submitting one publishes its notes one after the other, and adds a
system note for the verdict. So what one person has posted within moments counts as one review.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from bot.features.pull_requests.forges.errors import ForgeError, NotFound
from bot.features.pull_requests.forges.gitlab import diffs, parsing
from bot.features.pull_requests.forges.http import Api
from bot.features.pull_requests.forges.model import Author, Comment, Remark, Review

REVIEW_GAP = 3.0
"""The most seconds between two notes of one review."""

_Verdict = Literal["approved", "changes_requested", "none"]
_VERDICTS: dict[str, _Verdict] = {
    "approved this merge request": "approved",
    "unapproved this merge request": "none",
    "requested changes": "changes_requested",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class _Note:
    id: int
    thread: str
    author: Author
    at: float
    text: str
    position: dict[str, Any]
    """Empty unless its thread is on the diff."""
    role: Literal["text", "comment", "verdict"]
    """What it is to its review. This stays the same when someone answers it."""

    @property
    def file(self) -> str:
        return str(self.position.get("new_path") or self.position.get("old_path") or "")

    @property
    def span(self) -> tuple[str, str]:
        return self.position.get("base_sha") or "", self.position.get("head_sha") or ""


async def of_issue(api: Api, path: str) -> list[Review]:
    return [
        Review(id=str(note.id), author=note.author, at=note.at, text=note.text)
        for note in await _notes(api, path)
    ]


async def of_merge_request(api: Api, project: str, path: str) -> list[Review]:
    notes = await _notes(api, path)
    verdicts, hunks = await _verdicts(api, path, notes), await _hunks(api, project, notes)
    notes = [note for note in notes if note.role != "verdict" or note.id in verdicts]
    return [_review(batch, verdicts, hunks) for batch in _batches(notes)]


async def post_remarks(
    api: Api, project: str, path: str, commit: str, remarks: Sequence[Remark], *, by: str
) -> None:
    """Post those that are not there yet, so that an attempt that broke off can be repeated."""
    versions = await api.pages(f"{path}/versions")
    if not (version := next((it for it in versions if it["head_commit_sha"] == commit), None)):
        raise ForgeError(f"The commit {commit[:8]} was never the head of this merge request.")
    span = {f"{end}_sha": version[f"{end}_commit_sha"] for end in ("base", "start", "head")}
    files = await diffs.between(api, project, span["base_sha"], commit)
    posted = Counter((it.file, it.text) for it in await _notes(api, path) if it.author.login == by)
    for remark in remarks:
        if posted[remark.file, remark.text.strip()]:
            posted[remark.file, remark.text.strip()] -= 1
            continue
        line = diffs.find_line(files.get(remark.file), new=remark.line)
        position = span | {"position_type": "text", "new_path": remark.file}
        position |= {"old_path": line.old_path if line else remark.file, "new_line": remark.line}
        position |= {"old_line": line.old} if line and line.old else {}
        await api.send("POST", f"{path}/discussions", {"body": remark.text, "position": position})


async def _notes(api: Api, path: str) -> list[_Note]:
    discussions = await api.pages(f"{path}/discussions")
    notes = (note for discussion in discussions for note in _notes_in(discussion))
    return sorted(notes, key=lambda note: (note.at, note.id))


def _notes_in(discussion: Any) -> Iterator[_Note]:
    """Internal notes are left out, since the agent's answer to one would be public."""
    notes = discussion.get("notes") or []
    for note in notes:
        text, position = (note.get("body") or "").strip(), notes[0].get("position") or {}
        is_system = note.get("system")
        if (
            note.get("internal")
            or note.get("confidential")
            or (is_system and text not in _VERDICTS)
        ):
            continue
        is_comment = position or note is not notes[0]
        yield _Note(
            id=note["id"],
            thread=discussion["id"],
            author=parsing.author(note.get("author")),
            at=datetime.fromisoformat(note["created_at"]).timestamp(),
            text=text,
            position=position,
            role="verdict" if is_system else "comment" if is_comment else "text",
        )


async def _verdicts(api: Api, path: str, notes: Sequence[_Note]) -> dict[int, _Verdict]:
    """Each person's last verdict, by its note. A push may have taken an approval away."""
    last = {note.author.login: note for note in notes if note.role == "verdict"}
    verdicts = {note.id: _VERDICTS[note.text] for note in last.values()}
    if "approved" in verdicts.values():
        with suppress(NotFound):
            approvals = (await api.get(f"{path}/approvals")).get("approved_by") or ()
            for login in last.keys() - {parsing.author(it["user"]).login for it in approvals}:
                if verdicts[last[login].id] == "approved":
                    verdicts[last[login].id] = "none"
    return verdicts


async def _hunks(api: Api, project: str, notes: Sequence[_Note]) -> dict[int, str]:
    hunks = {}
    for span in {note.span for note in notes if all(note.span)}:
        with suppress(ForgeError):  # A comment is worth reading without its hunk.
            files = await diffs.between(api, project, *span)
            for note in (note for note in notes if note.span == span):
                new, old = note.position.get("new_line"), note.position.get("old_line")
                if line := diffs.find_line(files.get(note.file), new=new, old=old):
                    hunks[note.id] = line.hunk
    return hunks


def _batches(notes: Sequence[_Note]) -> list[list[_Note]]:
    batches: list[list[_Note]] = []
    latest: dict[str, list[_Note]] = {}
    for note in notes:
        batch = latest.get(note.author.login)
        is_second = batch and note.role != "comment" and any(it.role == note.role for it in batch)
        if not batch or is_second or note.at - batch[-1].at > REVIEW_GAP:
            batches.append(batch := [])
            latest[note.author.login] = batch
        batch.append(note)
    return batches


def _review(batch: list[_Note], verdicts: dict[int, _Verdict], hunks: dict[int, str]) -> Review:
    summary = next((note for note in batch if note.role == "text"), None)
    comments = (
        Comment(
            id=str(note.id),
            thread=note.thread,
            text=note.text,
            file=note.file,
            line=note.position.get("new_line") or note.position.get("old_line") or 0,
            hunk=hunks.get(note.id, ""),
        )
        for note in batch
        if note.role == "comment"
    )
    return Review(
        id=str((summary or batch[0]).id),
        author=batch[0].author,
        at=batch[0].at,
        text=summary.text if summary else "",
        verdict=next((verdicts[note.id] for note in batch if note.id in verdicts), "none"),
        comments=tuple(comments),
    )
