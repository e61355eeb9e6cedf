"""Reads a digest, in which the bot answers many messages at once, as the posts that it replaces."""

import re
from collections.abc import Iterator, Mapping

from bench.chaos.history import AGENT, Message, Post, ending_of

_HEADING = "That is the reply to"
_ITEM = re.compile(r"[-•*\s`]*(?P<excerpt>job\d+ \w+|/[^`]*?)`?(?: × (?P<times>\d+))?")


def unfold(digest: Post, jobs: Mapping[str, Message]) -> Iterator[Post]:
    """A message that it only calls queued is still owed its card, and so yields nothing."""
    for number, (reply, excerpt) in enumerate(_replies(digest.text)):
        job = found[0] if (found := re.search(r"job\d+", excerpt)) else ""
        place = jobs[job].place if job in jobs else (digest.place[0], None)
        if excerpt.startswith("job") and "already waiting" not in reply:
            reply = f"{ending_of(reply) or 'Failed'}\n{reply}\n{AGENT}"
        name = f"{digest.id}/{number}"
        yield Post(
            id=name,
            place=place,
            texts=[reply],
            changed_at=digest.changed_at,
            is_folded=True,
            job=job,
        )


def _replies(text: str) -> Iterator[tuple[str, str]]:
    """Each reply is followed by a heading, and a list of the messages that got it."""
    reply, above = "", list[str]()
    for line in filter(str.strip, text.splitlines()):
        if _HEADING in line:
            reply, above = "\n".join(above), []
        elif reply and not above and (item := _ITEM.fullmatch(line)):
            yield from [(reply, item["excerpt"])] * int(item["times"] or 1)
        elif not ("queued" in line or "came at once" in line):
            above.append(line)
