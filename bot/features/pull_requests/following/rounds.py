"""Stores events, and makes those that wait into a round, which is one turn of the agent."""

import msgspec

from bot.base.codec import encode
from bot.core.refusals import Refusal
from bot.features.pull_requests.following import briefing, events
from bot.features.pull_requests.following.events import Event
from bot.features.pull_requests.following.halts import halt
from bot.features.pull_requests.following.stages import resume
from bot.features.pull_requests.following.state import Followed, Round
from storage import pull_requests
from storage.tables import new_id
from storage.tables.pull_requests import ForgeEvent


def record(followed: Followed, event: Event, *, acts: bool) -> None:
    """Store an event under all of its keys. One that `acts` then waits for a round."""
    for at, key in enumerate(events.keys_of(event)):
        body = encode(event) if acts and not at else None
        row = ForgeEvent(pull_request_id=followed.row.id, key=key, body=body, at=followed.tx.now)
        followed.tx.db.merge(row)


def advance(followed: Followed) -> None:
    """Begin a round for the events that wait, if nothing else is under way."""
    tx, seen, progress = followed.tx, followed.seen, followed.progress
    if progress.round or progress.is_merging or seen.pull.commit == progress.replaced:
        return
    waiting = []
    for row in pull_requests.waiting_events(tx.db, followed.row.id):
        event: Event = msgspec.json.decode(row.body or b"", type=Event)
        if events.still_holds(event, seen.pull, seen.checks):
            waiting.append((row, event))
        else:
            row.body = None
    if not waiting:
        progress.halt = None
    elif progress.rounds < followed.max_rounds:
        taken, room = list[Event](), briefing.ROOM
        for row, event in waiting:
            if (room := room - briefing.size_of(event)) >= 0 or not taken:
                taken.append(event)
                row.body = None
        progress.rounds, progress.halt = progress.rounds + 1, None
        progress.round = Round(id=new_id(), events=tuple(taken))
        resume(followed, progress.round)
    elif not progress.halt:
        halt(followed, Refusal("pull_capped", rounds=progress.rounds))
