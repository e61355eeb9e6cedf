"""Finds the commit that last changed a line.

It runs no filter or other program of a repository's, since an agent may have written its settings.
"""

import asyncio
import difflib
import os
from collections.abc import Sequence
from contextlib import suppress

from bot.base.codec import valid_text
from bot.host.receipts import lines
from bot.host.receipts.lines import Line
from bot.host.remote import origin
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.workspaces.bases import FETCH_DEADLINE
from bot.link.messages import MAX_NAMED, Failed
from bot.link.publishing import GitLogin
from bot.link.receipts import Commit, Squash, Traced, Untraced, turns_named_in

MAX_FILE = 5_000_000
MAX_NEIGHBOURS = 200
MAX_EXACT = 2000
"""If two versions of a file differ over more lines, frequent lines do not start a match."""
DISTINCTIVE = 12
"""Characters from which a line is not taken to be another's equal by chance."""


async def in_checkout(git: Git, file: str, line: int) -> Traced | Untraced:
    """Trace a line of a file as it is on the disk. `file` is named from the repository's top."""
    try:
        data = await asyncio.to_thread(git.site.read, file, limit=MAX_FILE)
    except (FileNotFoundError, PermissionError):
        return Untraced("no_file")
    except OSError:
        return Untraced("not_text")
    if problem := _problem_with(text := os.fsdecode(data), line):
        return problem
    now = _rows(text)
    committed = _rows(await _content(git, "HEAD", file) or "")
    places = await asyncio.to_thread(counterparts, now, committed)
    if line in places:
        return await _blame(git, "HEAD", file, places[line])
    new = [_line(file, now, number) for number in range(1, len(now) + 1) if number not in places]
    return _traced(_line(file, now, line), line, None, new)


async def at_commit(git: Git, commit: str, file: str, line: int) -> Traced | Untraced:
    if (text := await _content(git, commit, file)) is None:
        return Untraced("no_file")
    return _problem_with(text, line) or await _blame(git, commit, file, line)


async def before_squash(git: Git, squash: Squash, login: GitLogin | None = None) -> Traced | None:
    """Trace a line of a squashed commit in the commits that it was made of, if they can be had."""
    if await git.ask("cat-file", "-e", "--end-of-options", f"{squash.head}^{{commit}}") is None:
        with suppress(Failed, TimeoutError):
            main = await remotes.main_of(git)
            async with asyncio.timeout(FETCH_DEADLINE), origin.reach(git, main, login) as remote:
                await remote.fetch((await remote.list_refs(squash.ref)).refs.values())
    merged, original = [await _content(git, it, squash.file) for it in (squash.commit, squash.head)]
    places = await asyncio.to_thread(counterparts, _rows(merged or ""), _rows(original or ""))
    if squash.line not in places:
        return None
    return await _blame(git, squash.head, squash.file, places[squash.line])


async def files_ending_in(git: Git, commit: str, name: str) -> list[str]:
    listing = await git.ask("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit) or ""
    return [file for file in listing.split("\0") if file.endswith(f"/{name}")][:MAX_NAMED]


def counterparts(ours: Sequence[str], theirs: Sequence[str]) -> dict[int, int]:
    """For each line that another version of the file has too, its number there."""
    start = _common_start(ours, theirs)
    end = _common_start(ours[start:][::-1], theirs[start:][::-1])
    one, other = (rows[start : len(rows) - end] for rows in (ours, theirs))
    matcher = difflib.SequenceMatcher(None, one, other, autojunk=len(other) > MAX_EXACT)
    blocks = [(start + a, start + b, size) for a, b, size in matcher.get_matching_blocks()]
    blocks += (0, 0, start), (len(ours) - end, len(theirs) - end, end)
    return {a + step + 1: b + step + 1 for a, b, size in blocks for step in range(size)}


def _common_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))


async def _blame(git: Git, start: str, file: str, number: int) -> Traced:
    options = "--porcelain", "--no-textconv", f"-L{number},{number}"
    heading, *rest = (await git("blame", *options, start, "--", file)).split("\n")
    commit, number = heading.split()[0], int(heading.split()[1])
    facts = {key: value for key, _, value in (row.partition(" ") for row in rest)}
    file = lines.unquoted(facts["filename"])
    message = (await git("cat-file", "commit", commit)).partition("\n\n")[2]
    found = Commit(
        commit,
        valid_text(facts["author"])[:200],
        valid_text(facts["summary"])[:200],
        int(facts["author-time"]),
        int(facts["committer-time"]),
        turns_named_in(message),
    )
    patch = await git("diff-tree", "--root", *lines.PATCH, commit, "--", f":(literal){file}")
    added = [line for line in lines.changes_in(patch) if not line.is_removed]
    if (text := await _content(git, commit, file)) is None:
        raise Failed("git", "git cat-file")
    return _traced(_line(file, _rows(text), number), number, found, added)


def _traced(line: Line, number: int, commit: Commit | None, added: Sequence[Line]) -> Traced:
    sample = added[:: len(added) // MAX_NEIGHBOURS + 1]
    return Traced(
        file=valid_text(line.file),
        line=number,
        commit=commit,
        digest=line.digest,
        digest_in_context=line.digest_in_context,
        is_distinctive=len(line.text.strip()) >= DISTINCTIVE,
        neighbours=tuple(other.digest_in_context for other in sample),
    )


async def _content(git: Git, commit: str, file: str) -> str | None:
    """A file's text, ending in one newline whether or not the file does."""
    text = await git.ask("cat-file", "blob", "--end-of-options", f"{commit}:{file}")
    return text and f"{text}\n"


def _problem_with(text: str, line: int) -> Untraced | None:
    if "\0" in text[:8000] or len(text) > MAX_FILE:
        return Untraced("not_text")
    return None if line <= (count := len(_rows(text))) else Untraced("no_line", str(count))


def _rows(text: str) -> list[str]:
    rows = text.removesuffix("\n").split("\n") if text else []
    return [row.removesuffix("\r") for row in rows]


def _line(file: str, rows: Sequence[str], number: int) -> Line:
    return Line(file, rows[number - 1], rows[number - 2] if number > 1 else "")
