"""GitLab's discussions and notes, with the system notes that record pushes and verdicts."""

import hashlib
import re
from collections.abc import Iterator

from bot.testing.forges.gitlab.calls import (
    GitLabCall,
    GitLabError,
    Json,
    Routes,
    found,
    timestamp,
    user,
)
from bot.testing.forges.gitlab.merge_requests import ISSUE, REQUEST, pull_of, ticket_of
from bot.testing.forges.gitlab.projects import Settings, changed_files
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Note, Pull, Ticket, World

_VERDICTS = {"approved": "approved this merge request", "changes_requested": "requested changes"}
_SYSTEM = 10**6
"""The ids of system notes start here."""


class Notes:
    def __init__(self, world: World, settings: Settings) -> None:
        self._world = world
        self._settings = settings
        self._positions: dict[int, Json] = {}

    def routes(self) -> Routes:
        return {
            ("GET", f"{ISSUE}/discussions"): self._discussions,
            ("GET", f"{REQUEST}/discussions"): self._discussions,
            ("POST", f"{REQUEST}/discussions"): self._start,
            ("POST", REQUEST + "/discussions/{discussion}/notes"): self._reply,
            ("POST", f"{REQUEST}/notes"): self._comment,
        }

    async def _discussions(self, call: GitLabCall) -> list[Json]:
        ticket = ticket_of(self._world, call)
        notes = sorted(_all_notes(ticket), key=lambda note: note.at)
        firsts = call.page_of([note for note in notes if not note.reply_to])
        return [await self._discussion(ticket, first, notes) for first in firsts]

    async def _start(self, call: GitLabCall) -> Json:
        pull, text = pull_of(self._world, call), call.required("body").strip()
        if not (given := call.body.get("position")):
            return await self._discussion(pull, self._world.comment(pull, text, call.by), [])
        file, line = given.get("new_path"), given.get("new_line")
        position = await self._position(pull, file, line, given.get("head_sha"))
        if not position or given != {key: value for key, value in position.items() if value}:
            raise GitLabError(400, '400 Bad request - Note {:line_code=>["can\'t be blank"]}')
        note = await self._world.remark(pull, file, line, text, call.by)
        note.commit = given["head_sha"]
        return await self._discussion(pull, note, [])

    async def _reply(self, call: GitLabCall) -> Json:
        pull, wanted = pull_of(self._world, call), call.path["discussion"]
        firsts = {_discussion_id(note): note for note in _all_notes(pull) if not note.reply_to}
        first, text = found(firsts.get(wanted), "Discussion"), call.required("body").strip()
        return self._note(self._world.reply(pull, first, text, call.by))

    async def _comment(self, call: GitLabCall) -> Json:
        pull = pull_of(self._world, call)
        return self._note(self._world.comment(pull, call.required("body").strip(), call.by))

    async def _discussion(self, ticket: Ticket, first: Note, others: list[Note]) -> Json:
        notes = [first, *(note for note in others if note.reply_to == first.id)]
        is_lone = len(notes) == 1 and not first.file
        extra: Json = {"type": None if is_lone else "DiscussionNote", "resolvable": not is_lone}
        if first.file and isinstance(ticket, Pull):
            if first.id not in self._positions:
                position = await self._position(ticket, first.file, first.line, first.commit)
                self._positions[first.id] = position or {"new_path": first.file}
            extra |= {"type": "DiffNote", "position": self._positions[first.id]}
        shown = [self._note(note) | extra for note in notes]
        return {"id": _discussion_id(first), "individual_note": is_lone, "notes": shown}

    def _note(self, note: Note) -> Json:
        return {
            "id": note.id,
            "body": note.text,
            "author": user(note.by),
            "created_at": timestamp(note.at),
            "system": note.id >= _SYSTEM,
            "internal": note.id in self._settings.internal_notes,
        }

    async def _position(self, pull: Pull, file: str, line: int, head: str) -> Json | None:
        """A line that is unchanged has a number on both sides, and GitLab insists on both."""
        base = await self._world.hosting.git(REPOSITORY, "merge-base", pull.base, head)
        for changed in await changed_files(self._world, f"{base}..{head}"):
            if changed["new_path"] == file and line in (lines := _old_lines(changed["diff"])):
                ends = {"base_sha": base, "start_sha": pull.base, "head_sha": head}
                paths = {"old_path": changed["old_path"], "new_path": file}
                numbers = {"old_line": lines[line], "new_line": line}
                return {"position_type": "text", **ends, **paths, **numbers}
        return None


def _old_lines(diff: str) -> dict[int, int | None]:
    """For each line of the new file that the diff shows, its number in the old one."""
    lines: dict[int, int | None] = {}
    for old, new, body in re.findall(r"(?m)^@@ -(\d+)\S* \+(\d+).*\n((?:[-+ \\].*\n)*)", diff):
        signs = [text[0] for text in body.splitlines()]
        olds = [index for index, sign in enumerate(signs) if sign in " -"]
        news = [index for index, sign in enumerate(signs) if sign in " +"]
        for number, index in enumerate(news, int(new)):
            lines[number] = int(old) + olds.index(index) if index in olds else None
    return lines


def _all_notes(ticket: Ticket) -> Iterator[Note]:
    """A review is no object here: its summary is a note, and its verdict a system note."""
    yield Note(id=_SYSTEM, by=ticket.by, text="changed the description", at=ticket.created)
    reviews = ticket.reviews if isinstance(ticket, Pull) else []
    unsent = {review.id for review in reviews if review.state == "pending"}
    yield from (note for note in ticket.notes if note.review not in unsent)
    for review in (review for review in reviews if review.id not in unsent):
        if review.text:
            yield Note(id=review.id, by=review.by, text=review.text, at=review.at)
        if verdict := _VERDICTS.get(review.verdict):
            yield Note(id=_SYSTEM + review.id, by=review.by, text=verdict, at=review.at)


def _discussion_id(first: Note) -> str:
    return hashlib.sha1(str(first.id).encode()).hexdigest()
